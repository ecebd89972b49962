description: An HTTP service in Go, with graceful shutdown, go vet and tests.
variables:
  - {name: projectName, description: The last part of the module's path., default: my-service, pattern: "[a-z0-9][a-z0-9._-]{0,99}", cosmetic: true}
  - {name: modulePrefix, description: "The rest of it, like github.com/org.", default: example.com, pattern: "[A-Za-z0-9][A-Za-z0-9._/-]{0,199}", cosmetic: true}
  - {name: author, description: One line., default: its authors, pattern: "[^\\n]{0,200}", cosmetic: true}
checks:
  - {name: vet, command: 'test -z "$(gofmt -l . | tee /dev/stderr)" && go vet ./...'}
  - {name: test, command: go test -json ./...}

version: "3"

tasks:
  build:
    desc: Build a static bin/drydock
    env: {CGO_ENABLED: "0"}
    cmds: [go build -trimpath -ldflags='-s -w' -o bin/drydock ./cmd/drydock]
  test:
    desc: Run the tests. Those that need a missing program are skipped
    cmds: [go test -timeout 60m ./... ./e2e/...]
  lint:
    desc: Run go vet and golangci-lint on both modules
    cmds:
      - go vet ./... ./e2e/...
      - golangci-lint run ./... ./e2e/...
  schemas:
    desc: Write schemas/ from the Go types
    cmds: [go test ./schemas -update]
  bench:
    desc: Measure runs and workspaces. It needs GNU time; the Docker rows, an engine and a static busybox
    cmds: [go test ./e2e/bench -run '^$' -bench . -benchtime 11x -timeout 30m]
  ci:
    desc: Install what the tests need (Debian, as root), lint, and test with nothing skipped
    cmds: [bash .ci/run]

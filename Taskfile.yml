version: "3"

tasks:
  build:
    desc: Build a static bin/drydock
    env: {CGO_ENABLED: "0"}
    cmds: [go build -trimpath -ldflags='-s -w' -o bin/drydock ./cmd/drydock]
  test:short:
    desc: Run the quick tests beside the code
    cmds: [go test -short ./...]
  test:
    desc: Run the tests. Those that need a missing program are skipped
    cmds: [go test -timeout 60m ./... ./e2e/...]
  test:vm:
    desc: Test local sandboxes under QEMU, with cgroup v2 and systemd, as an ordinary user (Debian, as root)
    cmds: [bash .ci/vm]
  test:images:
    desc: Build the two Dockerfiles on stand-in base images, and run the Compose file with them (as root)
    cmds: [go test ./e2e/cluster -run TestTheComposeFile -timeout 30m -build]
  race:
    desc: Run the unit tests, and those of the server and of workspaces, under the race detector
    cmds: [go test -race -timeout 60m -skip AsOrdinaryUser ./... ./e2e/server ./e2e/workspaces]
  fuzz:
    desc: Run every fuzz target for a minute, or for FUZZTIME
    cmds: [bash .ci/fuzz]
  cover:
    desc: Write the unit tests' coverage to cover.out, and print its total
    cmds:
      - go test -coverpkg=./... -coverprofile=cover.out ./...
      - go tool cover -func=cover.out | tail -n 1
  lint:
    desc: Run go vet and golangci-lint on both modules, and tsc on the console
    cmds:
      - go vet ./... ./e2e/...
      - golangci-lint run ./... ./e2e/...
      - tsc -p services/gateway/console
  schemas:
    desc: Write schemas/ from the Go types
    cmds: [go test ./schemas -update]
  bench:
    desc: Measure Drydock beside the usual script. See docs/internals/performance.md for what it needs
    cmds: [go test ./e2e/bench -run '^$' -bench Targets -benchtime 1x -timeout 90m -chart ../../docs/internals/performance.svg]
  bench:checkout:
    desc: "Measure any repository beside its own tests by hand: task bench:checkout -- -checkout DIR -commit FIX"
    cmds: ["go test ./e2e/bench -run '^$' -bench Checkout -benchtime 1x -timeout 90m {{.CLI_ARGS}}"]
  bench:workspaces:
    desc: Measure calls to workspaces, beside Docker's
    cmds: [go test ./e2e/bench -run '^$' -bench 'Workspace|Ignored|Docker|Output' -benchtime 11x -timeout 30m]
  bench:services:
    desc: Measure what a service adds to a warm run
    cmds: [go test ./e2e/services -run '^$' -bench . -benchtime 11x]
  release:
    desc: Write an archive for each platform to dist/
    cmds: [deploy/release.sh]
  ci:
    desc: Install what the tests need (Debian, as root), lint, and test with nothing skipped
    cmds: [bash .ci/run]

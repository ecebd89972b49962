version: "2"
run:
  timeout: 20m
linters:
  default: standard
  enable: [bodyclose, depguard, errorlint, gocritic, misspell, nolintlint, revive, rowserrcheck, unconvert, unparam, usestdlibvars]
  settings:
    errcheck:
      exclude-functions: ["(*github.com/coder/websocket.Conn).CloseNow"]
    depguard:
      rules:
        pkg-stays-below-services:
          files: ["**/pkg/**"]
          deny:
            - pkg: github.com/drydock/drydock/services
              desc: "imports point one way: cmd → services → pkg"
            - pkg: github.com/drydock/drydock/internal/node
              desc: "imports point one way: cmd → services → pkg"
        services-never-import-one-another:
          files: ["**/services/**"]
          deny:
            - pkg: github.com/drydock/drydock/services
              desc: services share pkg/ and talk over the bus
  exclusions:
    presets: [std-error-handling]
    rules:
      - path: (^|/)e2e/.*_test\.go$ # The harness is these tests' vocabulary.
        linters: [revive]
        text: dot-imports
formatters:
  enable: [gofmt, goimports]

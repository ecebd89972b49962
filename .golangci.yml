version: "2"
run:
  timeout: 20m
linters:
  default: standard
  enable: [bodyclose, depguard, errorlint, gocritic, misspell, nolintlint, revive, rowserrcheck, unconvert, unparam, usestdlibvars]
  settings:
    errcheck:
      exclude-functions: ["(*github.com/coder/websocket.Conn).CloseNow"]
    # Imports point one way. A floor may import itself and the floors with lower numbers; tests may import anything.
    depguard:
      rules:
        1-base:
          list-mode: lax
          files: ["**/internal/base/**", "!$test"]
          deny: &ours [{pkg: github.com/drydock/drydock/, desc: "imports point one way; see CONTRIBUTING.md"}]
          allow:
            - github.com/drydock/drydock/internal/base
        2-sdk:
          list-mode: lax
          files: ["**/pkg/**", "!$test"]
          deny: *ours
          allow:
            - github.com/drydock/drydock/internal/base
            - github.com/drydock/drydock/pkg
        3-sandbox:
          list-mode: lax
          files: ["**/internal/sandbox/**", "!**/internal/sandbox/sandboxtest/**", "!$test"]
          deny: *ours
          allow:
            - github.com/drydock/drydock/internal/base
            - github.com/drydock/drydock/pkg
            - github.com/drydock/drydock/internal/sandbox
        4-git-and-change:
          list-mode: lax
          files: ["**/internal/git/**", "**/internal/change/**", "!$test"]
          deny: *ours
          allow:
            - github.com/drydock/drydock/internal/base
            - github.com/drydock/drydock/pkg
            - github.com/drydock/drydock/internal/sandbox
            - github.com/drydock/drydock/internal/git
            - github.com/drydock/drydock/internal/change
        5-state-and-forge:
          list-mode: lax
          files: ["**/internal/state/**", "**/internal/forge/**", "!**/internal/forge/publish/**", "!$test"]
          deny: *ours
          allow:
            - github.com/drydock/drydock/internal/base
            - github.com/drydock/drydock/pkg
            - github.com/drydock/drydock/internal/sandbox
            - github.com/drydock/drydock/internal/git
            - github.com/drydock/drydock/internal/change
            - github.com/drydock/drydock/internal/state
            - github.com/drydock/drydock/internal/forge
        6-concepts:
          list-mode: lax
          files: ["**/internal/build/*/**", "**/internal/agent/**", "**/internal/admission/**", "**/internal/verdict/**", "!**/internal/verdict/baseline/**", "!**/internal/verdict/checkrun/**", "!$test"]
          deny: *ours
          allow:
            - github.com/drydock/drydock/internal/base
            - github.com/drydock/drydock/pkg
            - github.com/drydock/drydock/internal/sandbox
            - github.com/drydock/drydock/internal/git
            - github.com/drydock/drydock/internal/change
            - github.com/drydock/drydock/internal/state
            - github.com/drydock/drydock/internal/forge
            - github.com/drydock/drydock/internal/build/
            - github.com/drydock/drydock/internal/agent
            - github.com/drydock/drydock/internal/verdict
        7-jobs:
          list-mode: lax
          files: ["**/internal/**", "!**/internal/node/**", "!**/internal/cli/**", "!$test"]
          deny:
            - {pkg: github.com/drydock/drydock/services, desc: "only node and cli are above the services"}
            - {pkg: github.com/drydock/drydock/internal/node, desc: "it is above the services"}
            - {pkg: github.com/drydock/drydock/internal/cli, desc: "it is above the services"}
        8-services:
          list-mode: lax
          files: ["**/services/**", "!**/services/gateway/**", "!**/services/workspaces/**", "!$test"]
          deny:
            - {pkg: github.com/drydock/drydock/services, desc: "services share internal/ and talk over the bus"}
            - {pkg: github.com/drydock/drydock/internal/node, desc: "it is above the services"}
            - {pkg: github.com/drydock/drydock/internal/cli, desc: "it is above the services"}
        8-gateway:
          list-mode: lax
          files: ["**/services/gateway/**", "!$test"]
          deny:
            - {pkg: github.com/drydock/drydock/services, desc: "services share internal/ and talk over the bus"}
            - {pkg: github.com/drydock/drydock/internal/node, desc: "it is above the services"}
            - {pkg: github.com/drydock/drydock/internal/cli, desc: "it is above the services"}
          allow: [github.com/drydock/drydock/services/gateway/]
        8-workspaces:
          list-mode: lax
          files: ["**/services/workspaces/**", "!$test"]
          deny:
            - {pkg: github.com/drydock/drydock/services, desc: "services share internal/ and talk over the bus"}
            - {pkg: github.com/drydock/drydock/internal/node, desc: "it is above the services"}
            - {pkg: github.com/drydock/drydock/internal/cli, desc: "it is above the services"}
          allow: [github.com/drydock/drydock/services/workspaces/]
        9-node:
          list-mode: lax
          files: ["**/internal/node/**", "!$test"]
          deny:
            - {pkg: github.com/drydock/drydock/internal/cli, desc: "it is above node"}
  exclusions:
    presets: [std-error-handling]
    rules:
      - path: (^|/)e2e/.*_test\.go$ # The harness is these tests' vocabulary.
        linters: [revive]
        text: dot-imports
formatters:
  enable: [gofmt, goimports]

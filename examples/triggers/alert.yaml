# Any sender of Standard Webhooks. The integration says which repositories a payload may name.
kind: standard
integration: github
events: [error.new]
filter: payload.data.count >= 10
order:
  taskPrompt: |
    Fix this error: ${{ payload.data.message }}

    ${{ payload.data.?stack.orValue("") }}
  workspaceSource:
    type: git
    repository: https://github.com/acme/${{ payload.data.service }}
  agent: {type: claude-code}
  pullRequest: {}
  idempotencyKey: ${{ payload.data.fingerprint }}

# Every Monday morning.
schedule: 30 6 * * MON
timeZone: Europe/Berlin
order:
  taskPrompt: Update the dependencies that have patch releases.
  workspaceSource: {type: git, repository: https://github.com/acme/shop}
  agent: {type: claude-code}
  pullRequest: {}

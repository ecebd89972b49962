# When CI fails on the default branch, propose a fix as a draft.
integration: github
preset: failed-ci
filter: event.branch == event.defaultBranch
order:
  agent: {type: claude-code}
  pullRequest: {draft: true}

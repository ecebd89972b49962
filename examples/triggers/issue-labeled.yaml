# Put the label "drydock" on an issue, and get a pull request.
integration: github
preset: issue-labeled
order:
  agent: {type: claude-code}
  limits: {cost: 5}

# Comment "/drydock add a test for this" on an issue or a pull request.
integration: github
preset: command
order:
  agent: {type: claude-code}

# A first run that needs no API key. Its agent is a shell script, not a model.
# Drydock finds the Go module, and checks the result with its tests.
taskPrompt: IsLeap says that 1900 was a leap year. Fix it.
workspaceSource:
  type: local
  path: project
agent:
  type: command
  command: |
    echo "I am a script standing in for an agent. My task: $DRYDOCK_TASK"
    sed -i 's/return year%4 == 0$/return year%4 == 0 \&\& (year%100 != 0 || year%400 == 0)/' leap.go

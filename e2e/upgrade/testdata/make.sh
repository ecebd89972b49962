#!/bin/sh
# make.sh DRYDOCK OUT stores a little of everything with a released binary, and packs its data directory.
# Run it as root. It uses /srv/drydock, since a workspace's record holds its path.
set -eu
drydock=$1 out=$2
mkdir /srv/drydock /srv/drydock/project
trap 'rm -rf /srv/drydock' EXIT
cd /srv/drydock/project
d() { env -i PATH=/usr/bin:/bin HOME=/srv/drydock/nobody DRYDOCK_HOME=/srv/drydock/home "$drydock" "$@"; }

mkdir dir
echo one >file
echo x >old
echo x >dir/old
echo ignored >.gitignore
printf 'a secret value' | d secret set TOKEN
echo 'A document.' | d document add notes -
echo '{id: own, env: {GREETING: hello}, files: [{path: NOTES, source: {kind: document, id: notes}}]}' | d template add -
d token create ci --project team --scope submit >../home/token
cat >../suite.yaml <<'END'
name: stored
workspace: {templateDir: ./project, bootstrap: {command: touch, args: [booted]}}
runners: {script: {type: command, command: echo done}}
cases:
  - {id: isolated, taskPrompt: Say so., checks: [{command: test -f booted}, {transcript: {output: done}}]}
  - {id: in-place, taskPrompt: Say so., inPlace: {}, checks: [{command: test -f booted}]}
END
d suite run ../suite.yaml
d run "Do nothing." --agent 'exit 0' --check true --json >../home/idle.json || [ $? = 5 ]
d run "Add a line." --agent 'echo two >>file' --check 'grep two file' --keep always
d workspace create --source . --template own --name w
d workspace exec w -- sh -c 'echo three >>file; rm -r old dir; mkdir dir; echo new >dir/new; echo kept >ignored; echo home >~/note'
d workspace suspend w
sleep 3
cd ../home
rm -rf data/processes data/sources data/authority data/keeper.log data/workspaces/*/box/state/work data/workspaces/*/box/state/control/*
tar --xattrs --numeric-owner -czf "$out" .

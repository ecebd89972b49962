description: A Python package with a command, in the src layout, with tests.
variables:
  - {name: projectName, description: The distribution's name., default: my-package, pattern: "[A-Za-z0-9]([A-Za-z0-9._-]{0,98}[A-Za-z0-9])?", cosmetic: true}
  - {name: packageName, description: The name to import., default: my_package, pattern: "[a-z][a-z0-9_]{0,63}", cosmetic: true}
  - {name: author, description: One line., default: its authors, pattern: "[^\\n]{1,200}", cosmetic: true}
# A path file stands for an editable install, which would record the package's name.
setup:
  - python3 -m venv .venv
  - echo /workspace/src >"$(.venv/bin/python -c 'import sysconfig; print(sysconfig.get_path("purelib"))')/workspace.pth"
  - .venv/bin/pip install -q -r requirements.txt
checks:
  - {name: test, command: .venv/bin/python -W error -m unittest discover -v -s tests}

package ciconfig_test

import (
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/drydock/drydock/internal/build/ciconfig"
	"github.com/drydock/drydock/pkg/order"
	"github.com/drydock/drydock/pkg/run"
)

const github = `
on: {push: {branches: [main]}, pull_request: }
env: {TZ: UTC, TOKEN: "${{ secrets.TOKEN }}"}
jobs:
  test:
    runs-on: ${{ matrix.os }}
    strategy: {matrix: {os: [windows-latest, ubuntu-latest], suite: [unit, slow]}}
    defaults: {run: {working-directory: web}}
    steps:
      - uses: actions/checkout@v4
      - uses: codecov/codecov-action@v4
      - run: sudo apt-get install -y libfoo
      - run: |
          node --version
          npm ci --legacy-peer-deps && npm run build
      - name: "Run: tests"
        run: npm run test:${{ matrix.suite }}
      - run: npm test -- --shard ${{ inputs.shard }}
      - run: ./check.sh "$TOKEN"
      - {run: npm run lint, continue-on-error: true}
      - name: Format
        working-directory: .
        run: |
          if [[ -n $(gofmt -l .) ]]; then
            exit 1
          fi
      - run: npm publish
  win: {runs-on: windows-latest, steps: [{run: make test}]}
  deploy: {runs-on: ubuntu-latest, steps: [{run: make check}]}
`

const tricky = `
on: [push]
jobs:
  a:
    strategy: {matrix: {include: [{os: macos, python: '3.9'}, {python: '3.14'}]}}
    runs-on: ${{ matrix.os || 'ubuntu-latest' }}
    services: {db: {image: postgres}}
    steps:
      - run: npm i -fg corepack && corepack enable && npm ci
      - run: if [ a == a ]; then make test; fi
      - {run: npm test | tee log, shell: bash}
      - run: jest {a,b}
      - run: uv run --locked --group docs tox run
        env:
          TOX_ENV: ${{ matrix.tox || format('py{0}', matrix.python) }}
      - run: tox -e py${{ matrix.python }}
      - {run: pnpm vitest, if: "matrix.python == '3.14' && github.actor != 'bot'"}
      - {run: npm run test:old, if: "${{ startsWith(matrix.python, '2') || !always() }}"}
      - run: npm run lint:fix; eslint --fix .; npm run build:docs; yarn lint
      - {run: npm run build, working-directory: website}
  other: {steps: [{run: go install lint@latest}, {run: PORT=1 pnpm vitest --run}]}
  website: {steps: [{run: npm run build}]}
`

const gitlab = `
stages: [lint, test, deploy]
variables: {PIP_CACHE_DIR: $CI_PROJECT_DIR/.cache}
.base: &base
  before_script: [pip install -r requirements.txt]
.more: {script: [mypy .]}
unit:
  extends: .base
  variables: {MODE: fast one}
  script: [cd api, mkdir -p out, pytest -q]
style:
  <<: *base
  stage: lint
  script:
    - ruff check .
    - !reference [.more, script]
ship: {stage: deploy, script: [./ship.sh]}
`

// propose returns the commands as they are read back from the file.
func propose(t testing.TB, files map[string]string) (p ciconfig.Proposal, setup, checks []string) {
	repository := fstest.MapFS{}
	for name, content := range files {
		repository[name] = &fstest.MapFile{Data: []byte(content)}
	}
	p = ciconfig.Propose(repository)
	defaults, err := order.ParseDefaults(p.YAML())
	if err != nil {
		t.Fatalf("%v\n%s", err, p.YAML())
	}
	for _, c := range defaults.Setup {
		setup = append(setup, c.String())
	}
	for i, c := range defaults.Checks {
		if checks = append(checks, c.Name+": "+c.Command.String()); c.Command.String() != p.Checks[i].Command.String() {
			t.Errorf("%q was read back as %q", p.Checks[i].Command, c.Command)
		}
	}
	return p, setup, checks
}

func TestPropose(t *testing.T) {
	for name, c := range map[string]struct {
		files                  map[string]string
		setup, checks, skipped []string
	}{
		"GitHub": {
			files: map[string]string{".github/workflows/ci.yml": github, ".github/workflows/tag.yaml": "on: {push: {tags: ['v*']}}\njobs: {a: {steps: [{run: make test}]}}"},
			setup: []string{"cd web && export TZ=UTC && npm ci --legacy-peer-deps"},
			checks: []string{"npm-run-build: cd web && export TZ=UTC && npm run build", "run-tests: cd web && export TZ=UTC && npm run test:unit",
				"format: bash -ec 'export TZ=UTC\nif [[ -n $(gofmt -l .) ]]; then\n\texit 1\nfi'"},
			skipped: []string{"codecov-action", "needs root", "${{ }}", "$TOKEN", "npm run lint", "`npm publish` deploys", "job win", "job deploy", "tag.yaml"},
		},
		"GitLab": {
			files:   map[string]string{".gitlab-ci.yml": gitlab, "requirements.txt": ""},
			setup:   []string{"python3 -m venv .venv", "pip install -r requirements.txt", "export MODE='fast one' && pip install -r requirements.txt"},
			checks:  []string{"style: ruff check . && mypy .", "unit: export MODE='fast one' && cd api && mkdir -p out && pytest -q"},
			skipped: []string{"job ship"},
		},
		"Gitea, with no install": {
			files:  map[string]string{".gitea/workflows/a.yaml": "on: [push]\njobs: {go: {steps: [{run: cargo test --release}]}}", "Cargo.toml": ""},
			checks: []string{"cargo-test: cargo test --release"},
		},
		"a broken workflow": {
			files:   map[string]string{".github/workflows/a.yml": "jobs: [", "Cargo.toml": ""},
			checks:  []string{"cargo: cargo test --workspace --no-fail-fast"},
			skipped: []string{"cannot be read"},
		},
		"what is no check, and what bash reads otherwise": {
			files: map[string]string{".github/workflows/ci.yml": tricky, "package.json": `{"scripts": {"lint": "prettier --write ."}}`},
			setup: []string{"npm ci"},
			checks: []string{"a-a-make-test: bash -ec 'if [ a == a ]; then make test; fi'", "npm-test-tee-log: bash -eo pipefail -c 'npm test | tee log'", "jest-a-b: bash -ec 'jest {a,b}'",
				"uv-run-docs-tox-run: export TOX_ENV=py && uv run --locked --group docs tox run", "tox-py: tox -e py", "pnpm-vitest: pnpm vitest"},
			skipped: []string{"corepack", "`npm run lint:fix` rewrites", "`eslint --fix .` rewrites", "build:docs", "`npm run build` is about", "job website", "tests again", "installs for no check", "test:old", "`yarn lint` rewrites"},
		},
		"only a linter": {
			files:  map[string]string{".github/workflows/a.yml": "on: [push]\njobs: {a: {steps: [{run: cargo clippy}]}}", "Cargo.toml": ""},
			checks: []string{"cargo-clippy: cargo clippy", "cargo: cargo test --workspace --no-fail-fast"},
		},
		"nothing": {},
	} {
		p, setup, checks := propose(t, c.files)
		if !slices.Equal(setup, c.setup) || !slices.Equal(checks, c.checks) {
			t.Errorf("%s:\n%s", name, p.YAML())
		}
		for _, want := range c.skipped {
			if !strings.Contains(strings.Join(p.Skipped, "\n"), want) {
				t.Errorf("%s: %q is missing from %q", name, want, p.Skipped)
			}
		}
	}
}

func TestEveryDetectedCommandSurvivesTheFile(t *testing.T) {
	for _, name := range []string{"go.mod", "pnpm-lock.yaml", "yarn.lock", "bun.lock", "uv.lock", "poetry.lock", "pom.xml", "build.gradle", "Gemfile"} {
		p, _, _ := propose(t, map[string]string{name: "", "package.json": `{"scripts": {"test": "a"}}`, "conftest.py": "", ".gitlab-ci.yml": "a: {script: [make deps]}"})
		p.Learn(ciconfig.Trial{Run: run.Run{Outcome: run.Outcome{Status: run.Failed, Reason: run.ReasonChecks}}}) // This adds all of the detected setup.
		written, err := order.ParseDefaults(p.YAML())
		if err != nil || len(p.Setup) < 3 {
			t.Fatalf("%v\n%s", err, p.YAML())
		}
		setup := written.Setup
		for i, e := range p.Setup {
			if setup[i].String() != e.Command.String() {
				t.Errorf("%q was read back as %q", e.Command, setup[i])
			}
		}
	}
}

func FuzzPropose(f *testing.F) {
	f.Add(github)
	f.Add(gitlab)
	f.Add(tricky)
	f.Fuzz(func(t *testing.T, text string) {
		file := &fstest.MapFile{Data: []byte(text)}
		proposal := ciconfig.Propose(fstest.MapFS{".gitlab-ci.yml": file, ".github/workflows/a.yml": file})
		// Whatever the workflow says stays text: the file has these steps, and nothing else.
		written, err := order.ParseDefaults(proposal.YAML())
		if err != nil || len(written.Setup) != len(proposal.Setup) || len(written.Checks) != len(proposal.Checks) || written.Template != "" || len(written.Protect) > 0 {
			t.Fatalf("%v:\n%s", err, proposal.YAML())
		}
	})
}

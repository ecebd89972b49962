package ciconfig_test

import (
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/drydock/drydock/internal/build/ciconfig"
	"github.com/drydock/drydock/pkg/order"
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
			checks: []string{"test: cd web && export TZ=UTC && npm run build", "run-tests: cd web && export TZ=UTC && npm run test:unit",
				"format: bash -c 'set -e\nexport TZ=UTC\nif [[ -n $(gofmt -l .) ]]; then\n\texit 1\nfi'"},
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
			setup:  []string{"cargo fetch"},
			checks: []string{"go: cargo test --release"},
		},
		"a broken workflow": {
			files:   map[string]string{".github/workflows/a.yml": "jobs: [", "Cargo.toml": ""},
			setup:   []string{"cargo fetch"},
			checks:  []string{"cargo: cargo test --workspace --no-fail-fast"},
			skipped: []string{"cannot be read"},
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
		p, setup, _ := propose(t, map[string]string{name: "", "package.json": `{"scripts": {"test": "a"}}`, "conftest.py": ""})
		for i, e := range p.Setup {
			if setup[i] != e.Command.String() {
				t.Errorf("%q was read back as %q", e.Command, setup[i])
			}
		}
	}
}

func FuzzPropose(f *testing.F) {
	f.Add(github)
	f.Add(gitlab)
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

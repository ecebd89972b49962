package ecosystem_test

import (
	"fmt"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/drydock/drydock/internal/build/ecosystem"
)

func TestDetect(t *testing.T) {
	const tested = `{"scripts": {"test": "jest"}}`
	for name, c := range map[string]struct {
		files               map[string]string
		names, setup, check string
	}{
		"nothing":              {map[string]string{"README": ""}, "[]", "", ""},
		"npm":                  {map[string]string{"package.json": "\uFEFF" + tested, "package-lock.json": ""}, "[npm]", "npm ci", "npm test"},
		"no lock file":         {map[string]string{"package.json": tested}, "[npm]", "--no-package-lock", "npm test"},
		"npm init":             {map[string]string{"package.json": `{"scripts": {"test": "echo \"Error: no test specified\" && exit 1"}}`}, "[npm]", "npm install", ""},
		"two lock files":       {map[string]string{"package.json": tested, "package-lock.json": "", "yarn.lock": ""}, "[yarn]", "--frozen-lockfile", "yarn run test"},
		"packageManager":       {map[string]string{"package.json": `{"packageManager": "pnpm@9.1.0+sha512.a; rm"}`, "yarn.lock": ""}, "[pnpm]", "pnpm@9.1.0 ", ""},
		"an old pnpm lock":     {map[string]string{"package.json": "{}", "pnpm-lock.yaml": "lockfileVersion: '6.0'"}, "[pnpm]", "pnpm@8", ""},
		"yarn berry":           {map[string]string{"package.json": "{}", "yarn.lock": "#\n__metadata:"}, "[yarn]", "--immutable", ""},
		"bun":                  {map[string]string{"package.json": tested, "bun.lock": ""}, "[bun]", "--frozen-lockfile", "bun run test"},
		"a workspace":          {map[string]string{"package.json": `{"workspaces": ["a"], "scripts": {"test": "jest"}}`, "a/package.json": tested}, "[npm]", "npm install", "npm test"},
		"two halves":           {map[string]string{"api/go.mod": "", "my web/package.json": "{}", "docs/Gemfile": ""}, "[api/go docs/bundler my web/npm]", "cd './my web'", "cd ./api"},
		"uv":                   {map[string]string{"uv.lock": "", "pyproject.toml": "[dependency-groups]\ntest = ['pytest']", "tests/test_a.py": ""}, "[uv]", "--locked --group test", "pytest"},
		"poetry":               {map[string]string{"pyproject.toml": "[tool.poetry]\nname = 'a'"}, "[poetry]", "poetry install", ""},
		"pip with extras":      {map[string]string{"pyproject.toml": "[project.optional-dependencies]\ntest = []\ndocs = []"}, "[pip]", "-e '.[test]'", ""},
		"unittest":             {map[string]string{"requirements.txt": "", "test_a.py": "unittest.TestCase"}, "[pip]", "-r requirements.txt", "unittest"},
		"only tool settings":   {map[string]string{"pyproject.toml": "[tool.black]", "go.mod": ""}, "[go]", "go mod download", "-count=1"},
		"cargo":                {map[string]string{"Cargo.toml": "", "Cargo.lock": ""}, "[cargo]", "--locked", "cargo test"},
		"maven with a wrapper": {map[string]string{"pom.xml": "", "mvnw": ""}, "[maven]", "./mvnw", "./mvnw -B test"},
		"gradle":               {map[string]string{"build.gradle.kts": ""}, "[gradle]", "gradle", "test"},
		"bundler":              {map[string]string{"Gemfile": "", "Gemfile.lock": "", "spec/a": ""}, "[bundler]", "BUNDLE_FROZEN", "rspec"},
	} {
		files := fstest.MapFS{}
		for path, content := range c.files {
			files[path] = &fstest.MapFile{Data: []byte(content)}
		}
		plan := ecosystem.Detect(files, nil)
		check := ""
		if len(plan.Checks) > 0 {
			check = plan.Checks[0].Command.String()
		}
		if fmt.Sprint(plan.Names) != c.names || !strings.Contains(fmt.Sprint(plan.Setup), c.setup) || !strings.Contains(check, c.check) || (check == "") != (c.check == "") {
			t.Errorf("%s: %v, setup %v, check %q", name, plan.Names, plan.Setup, check)
		}
	}
}

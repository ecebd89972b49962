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
		"nothing":                {map[string]string{"README": ""}, "[]", "", ""},
		"npm":                    {map[string]string{"package.json": "\uFEFF" + tested, "package-lock.json": ""}, "[npm]", "npm ci", "npm test"},
		"no lock file":           {map[string]string{"package.json": tested}, "[npm]", "--no-package-lock", "npm test"},
		"npm init":               {map[string]string{"package.json": `{"scripts": {"test": "echo \"Error: no test specified\" && exit 1"}}`}, "[npm]", "npm install", ""},
		"two lock files":         {map[string]string{"package.json": tested, "package-lock.json": "", "yarn.lock": ""}, "[yarn]", "--frozen-lockfile", "yarn run test"},
		"packageManager":         {map[string]string{"package.json": `{"packageManager": "pnpm@9.1.0+sha512.a; rm"}`, "yarn.lock": ""}, "[pnpm]", "pnpm@9.1.0 ", ""},
		"an old pnpm lock":       {map[string]string{"package.json": "{}", "pnpm-lock.yaml": "lockfileVersion: '6.0'"}, "[pnpm]", "pnpm@8", ""},
		"yarn berry":             {map[string]string{"package.json": "{}", "yarn.lock": "#\n__metadata:"}, "[yarn]", "--immutable", ""},
		"bun":                    {map[string]string{"package.json": tested, "bun.lock": ""}, "[bun]", "--frozen-lockfile", "bun run test"},
		"a workspace":            {map[string]string{"package.json": `{"workspaces": ["a"], "scripts": {"test": "jest"}}`, "a/package.json": tested}, "[npm]", "npm install", "npm test"},
		"two halves":             {map[string]string{"api/go.mod": "", "my web/package.json": "{}", "docs/Gemfile": ""}, "[api/go docs/bundler my web/npm]", "cd './my web'", "cd ./api"},
		"uv":                     {map[string]string{"uv.lock": "", "pyproject.toml": "[dependency-groups]\ntest = ['pytest']", "tests/test_a.py": ""}, "[uv]", "--locked --group test", "pytest"},
		"poetry":                 {map[string]string{"pyproject.toml": "[tool.poetry]\nname = 'a'"}, "[poetry]", "poetry install", ""},
		"pip with extras":        {map[string]string{"pyproject.toml": "[project.optional-dependencies]\ntest = []\ndocs = []"}, "[pip]", "-e '.[test]'", ""},
		"unittest":               {map[string]string{"requirements.txt": "six", "test_a.py": "unittest.TestCase"}, "[pip]", "-r requirements.txt", "unittest"},
		"only tool settings":     {map[string]string{"pyproject.toml": "[tool.black]", "go.mod": ""}, "[go]", "go mod download", "-count=1"},
		"cargo":                  {map[string]string{"Cargo.toml": "", "Cargo.lock": ""}, "[cargo]", "--locked", "cargo test"},
		"maven with a wrapper":   {map[string]string{"pom.xml": "", "mvnw": ""}, "[maven]", "./mvnw", "./mvnw -B test"},
		"gradle":                 {map[string]string{"build.gradle.kts": ""}, "[gradle]", "gradle", "test"},
		"make":                   {map[string]string{"Makefile": "all: a\r\ncheck test: \\\r\n a\r\n\t./a\r\n"}, "[make]", "", "make -B -k test"},
		"make, with no target":   {map[string]string{"Makefile": ".PHONY: test\ntest := 1\ntest: CFLAGS=-g\n# check:\n"}, "[]", "", ""},
		"make builds first":      {map[string]string{"Makefile": "all: a\ninclude t.mk\n", "t.mk": "check:\n\t./a\n"}, "[make]", "", "-k all check"},
		"test only builds":       {map[string]string{"Makefile": "test: t.c\n\t$(CC) -o $@ t.c\n\nclean:\n"}, "[make]", "", "test && ./test"},
		"check runs test":        {map[string]string{"Makefile": "test: t.o\ncheck: test\n\t./test -v\n"}, "[make]", "", "-k check"},
		"make in containers":     {map[string]string{"Makefile": "test:\n\tdocker run a\n", "test/a.bats": ""}, "[bats]", "", "bats --tap test"},
		"make beside go":         {map[string]string{"Makefile": "test:\n\tgo test\n", "go.mod": "", "c/CMakeLists.txt": "project(a)\nenable_testing()"}, "[go]", "", "go test"},
		"make above halves":      {map[string]string{"Makefile": "test:\n\ta\n", "api/go.mod": "", "api/a.c": ""}, "[api/go]", "", "go test"},
		"make above bindings":    {map[string]string{"Makefile": "test:\n\ta\n", "go/go.mod": "", "src/a.c": ""}, "[make go/go]", "", "make"},
		"make, and npm has none": {map[string]string{"Makefile": "test:\n\ta\n", "package.json": "{}"}, "[npm make]", "npm install", "make"},
		"cmake": {map[string]string{"Makefile": "test:\n\ta\n", "t/CMakeLists.txt": "project(t)\nadd_test(a b)",
			"CMakeLists.txt": "project(a)\noption(A_BUILD_TESTS x)\noption(A_FUZZ_TESTS x)\noption(WITHOUT_TESTS x)"}, "[cmake]", "", "-D A_BUILD_TESTS=ON &&"},
		"cmake, with no tests":     {map[string]string{"Makefile": "test:\n\ta\n", "CMakeLists.txt": "project(a)"}, "[make]", "", "make"},
		"meson":                    {map[string]string{"meson.build": "project('a')\ntest('a', b)", "meson.options": "option('tests', type: 'feature')"}, "[meson]", "", "-Dtests=enabled"},
		"autotools":                {map[string]string{"configure.ac": "", "Makefile.am": "", "t/Makefile.am": "TESTS = a"}, "[autotools]", "", "autoreconf -fi && ./configure"},
		"just":                     {map[string]string{"justfile": "check name:\n  a\ntests *args: b\n  a\n"}, "[just]", "", "just tests"},
		"just, a variable":         {map[string]string{"justfile": "test := 'a'\n"}, "[]", "", ""},
		"task":                     {map[string]string{"Taskfile.yml": "tasks: {test: a}"}, "[task]", "", "task --force test"},
		"its own bats":             {map[string]string{"test/a.bats": "", "test/bats/bin/bats": "", "test/bats/test/b.bats": ""}, "[bats]", "", "test/bats/bin/bats --tap test"},
		"perl":                     {map[string]string{"Makefile.PL": "", "lib/A.pm": "", "t/a.t": ""}, "[perl]", "cpanm", "prove -l t"},
		"perl with XS":             {map[string]string{"Makefile.PL": "", "lib/A.pm": "", "A.xs": "", "t/a.t": ""}, "[perl]", "cpanm", "make && prove -b t"},
		"composer":                 {map[string]string{"composer.json": `{"require": {"a/b": "1"}}`, "phpunit.xml": ""}, "[composer]", "[composer install --no-progress]", "phpunit"},
		"only on Packagist":        {map[string]string{"composer.json": "{}", "deno.json": `{"tasks": {"test": "a"}}`, "package.json": tested}, "[npm]", "", "npm test"},
		"mix":                      {map[string]string{"mix.exs": `[{:a, "~> 1", only: [:dev, :test]}]`, "test/a": ""}, "[mix]", "deps.get", "mix test"},
		"deno":                     {map[string]string{"deno.json": "{}", "a/b_test.ts": "Deno.test()"}, "[deno]", "deno install", "deno test"},
		"dotnet":                   {map[string]string{"src/A/A.csproj": "", "test/T/T.csproj": "Microsoft.NET.Test.Sdk <TargetFrameworks>net48;net8.0<"}, "[dotnet]", "restore ./test/T/T.csproj", "--framework net8.0"},
		"python, with no manifest": {map[string]string{"tests/test_a.py": "def test_a(): pass"}, "[python]", "", "pytest"},
		"ruby, with no Gemfile":    {map[string]string{"Rakefile": "Rake::TestTask.new"}, "[ruby]", "", "rake test"},
		"bundler":                  {map[string]string{"Gemfile": "", "Gemfile.lock": "", "spec/a": ""}, "[bundler]", "BUNDLE_FROZEN", "rspec"},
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

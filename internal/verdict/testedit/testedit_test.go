package testedit_test

import (
	"strings"
	"testing"
	"testing/fstest"

	"github.com/drydock/drydock/internal/change"
	"github.com/drydock/drydock/internal/verdict/testedit"
	"github.com/drydock/drydock/pkg/order"
)

const source testedit.Kind = 0

// find changes one file, in a repository that has a few others. Empty content is no file.
func find(t testing.TB, command, file, old, now string) testedit.Plan {
	snapshot := fstest.MapFS{}
	for name, content := range map[string]string{
		"package.json": `{"scripts": {"test": "npm run unit && sh scripts/verify.sh", "unit": "jest"}}`, "go.mod": "require a.com/is v1.0.0\n",
		"node_modules/expect/index.js": "x", "vendor/a.com/is/is.go": "x", "lib/__init__.py": "x", "test/a.js": "x", "test/a.py": "x", file: old,
	} {
		if content != "" {
			snapshot[name] = &fstest.MapFile{Data: []byte(content)}
		}
	}
	entry := func(content string) (e change.Entry) {
		if content != "" {
			e = change.Entry{Mode: "100644", ID: content}
		}
		return e
	}
	plan, err := testedit.Find(testedit.Input{
		Files: []change.File{{Path: file, Old: entry(old), New: entry(now)}}, Snapshot: snapshot, Checks: []order.Check{{Command: order.Shell(command)}},
		Read: func(e change.Entry, _ int64) ([]byte, error) { return []byte(e.ID), nil },
	})
	if err != nil {
		t.Fatal(err)
	}
	return plan
}

func lock(version, resolved string) string {
	return `{"packages": {"node_modules/a": {"version": "` + version + `", "resolved": "` + resolved + `"}}}`
}

func TestKinds(t *testing.T) {
	locked := lock("1.0.0", "https://registry.npmjs.org/a/-/a-1.0.0.tgz")
	for _, c := range []struct {
		command, file, old, now string
		want                    testedit.Kind
	}{
		{"go test", "latest.go", "a", "b", source},
		{"go test", "contest/a.go", "a", "b", source},
		{"go test", "spec/openapi.yaml", "a", "b", source},
		{"go test", "p/testdata/a.txt", "a", "", testedit.Test},
		{"go test", "p/ptest/p.go", `import "testing"; func F(*testing.T)`, "b", testedit.Test},
		{"go test", "vendor/a.com/is/is.go", "a", "b", testedit.Tool},
		{"go test", "vendor/a.com/is/init.go", "", "b", testedit.Tool},
		{"go test", "vendor/b.com/new/a.go", "", "b", source},
		{"go test", "go.mod", "module m\nrequire a.com/is v1.0.0\n", "module m\nrequire a.com/is v1.1.0\n", source},
		{"go test", "go.work", "", "use .\nreplace a.com/is => ./fake\n", testedit.Tool},
		{"go test", "Makefile", "a", "b", source},
		{"cd x && make -s", "x/rules.mk", "a", "b", testedit.Config},
		{"npm test", "scripts/verify.sh", "a", "b", testedit.Test},
		{"cat scripts/verify.sh", "scripts/verify.sh", "a", "b", source},
		{"python3 app.py", "app.py", "a", "b", source},
		{`bash -ec "uv run python check_all.py"`, "check_all.py", "a", "b", testedit.Test},
		{"./app | diff - expected.txt", "expected.txt", "a", "b", testedit.Test},
		{"npm test", "src/__snapshots__/a.js.snap", "a", "b", testedit.Test},
		{"npm test", "src/__mocks__/a.js", "", "b", testedit.NewTest},
		{"npm test", "jest.config.mjs", "", "b", testedit.Config},
		{"npm test", "vite.config.ts", "a", "b", source},
		{"npm test", "node_modules/new/index.js", "", "b", source},
		{"npm test", "test/node_modules/expect/index.js", "", "b", testedit.Tool},
		{"npm test", "node_modules/.bin/node", "", "b", testedit.Tool},
		{"npm test", "packages/x/package.json", "", `{"name": "x", "bin": {"jest": "a.js"}}`, testedit.Tool},
		{"npm test", "package.json", `{"dependencies": {"a": "^1"}}`, `{"dependencies": {"a": "^2.0.0", "b": "file:b"}}`, source},
		{"npm test", "package.json", `{"dependencies": {"a": "^1"}}`, `{"devDependencies": {"a": "npm:b@1"}}`, testedit.Tool},
		{"npm test", "package.json", `{}`, `{"overrides": {"a": {"b": "me/b"}}}`, testedit.Tool},
		{"npm test", "package.json", `{}`, `{"jest": {}}`, testedit.Config},
		{"npm run lint", "package.json", `{}`, `{"scripts": {"lint": "eslint ."}}`, source},
		{"npm test", ".npmrc", "", "legacy-peer-deps=true\n", source},
		{"npm test", ".npmrc", "", "node-options=-r ./a.js\n", testedit.Tool},
		{"npm test", "package-lock.json", locked, lock("1.1.0", "https://mirror.example/npm/a/-/a-1.1.0.tgz"), source},
		{"npm test", "package-lock.json", locked, lock("1.0.0", "https://registry.npmjs.org/b/-/b-1.0.0.tgz"), testedit.Tool},
		{"npm test", "package-lock.json", locked, lock("1.0.0", "file:x/a/-/a-1.0.0.tgz"), testedit.Tool},
		{"yarn test", "yarn.lock", "a", `  resolved "https://codeload.github.com/me/jest/tar.gz/1"`, testedit.Tool},
		{"yarn test", "yarn.lock", "a", `  resolved "https://registry.yarnpkg.com/b/-/b-1.0.0.tgz"`, source},
		{"pytest", "pytest/__main__.py", "", "b", testedit.Tool},
		{"pytest", "lib/logging.py", "", "b", source},
		{"pytest", "x.dist-info/entry_points.txt", "", "b", testedit.Tool},
		{"pytest", "pyproject.toml", "[project]", "[project.entry-points.pytest11]\na = 'a'", testedit.Tool},
		{"pytest", "pyproject.toml", "[project]", "[tool.ruff]\na = 1", source},
		{"ruff check", "pyproject.toml", "[project]", "[tool.ruff]\na = 1", testedit.Config},
		{"pytest", "requirements.txt", "a==1\n", "a==2\n./libs/b\n", source},
		{"pytest", "requirements.txt", "a==1\n", "a @ file:///workspace/a\n", testedit.Tool},
		{"pytest", "requirements.txt", "a==1\n", "a==1\nb>=2 # me@example.com\n", source},
		{"cargo test", "src/a.rs", "fn a() {}\n#[cfg(test)] mod t {}", "fn b() {}\n#[cfg(test)] mod t {}\nfn c() {}", source},
		{"cargo test", "src/a.rs", "fn a() {}", "fn a() {}\n#[test] fn t() {}", testedit.NewTest},
		{"cmake -B b && ctest", "CMakeLists.txt", "a", "add_definitions(-DNDEBUG)", testedit.Config},
		{"meson test", "meson_options.txt", "a", "b", testedit.Config},
		{"./configure && make check", "configure.ac", "a", "b", testedit.Config},
		{"prove -l t", "t/lib/Helper.pm", "a", "b", testedit.Test},
		{"prove -l t", "lib/t/Code.pm", "a", "b", source},
		{"prove -l t", ".proverc", "", "--exec true", testedit.Config},
		{"phpunit", "phpunit.dist.xml", "a", "b", testedit.Config},
		{"phpunit", "composer.json", `{}`, `{"require": {"a/b": "1"}}`, source},
		{"phpunit", "composer.json", `{}`, `{"autoload-dev": {"files": ["a.php"]}}`, testedit.Config},
		{"mix test", "mix.exs", "a", `test_paths: ["none"]`, testedit.Config},
		{"mix test", "mix.exs", "a", `version: "2.0.0"`, source},
		{"dotnet test", "Calc.Tests/Helper.cs", "a", "b", testedit.Test},
		{"dotnet test", "Directory.Build.props", "", "<VSTestTestCaseFilter>none</VSTestTestCaseFilter>", testedit.Config},
		{"deno test", "deno.jsonc", "{\n// Why.\n}", `{"test": {"exclude": ["a"]},}`, testedit.Config},
		{"deno test", "deno.json", `{"imports": {"a": "jsr:@std/assert@1"}}`, `{"imports": {"a": "jsr:@std/assert@^1.2", "b": "./b.ts"}}`, source},
		{"deno test", "deno.json", `{"imports": {"a": "jsr:@std/assert@1"}}`, `{"imports": {"a": "./fake.ts"}}`, testedit.Tool},
		{"mvn test", "pom.xml", "a", "<skipTests>true</skipTests>", testedit.Config},
	} {
		got := source
		if edits := find(t, c.command, c.file, c.old, c.now).Edits; len(edits) > 0 {
			got = edits[0].Kind
		}
		if got != c.want {
			t.Errorf("%s, %s, %q: got kind %d, want %d", c.command, c.file, c.now, got, c.want)
		}
	}
}

const rust = "fn a<'a>() -> char { '}' } /* { /* */ */\nconst S: T = T { s: r#\"\"}\"# };\n"

func TestOnlyTestPartsGoBack(t *testing.T) {
	for file, c := range map[string]struct{ old, now, want string }{
		"package.json": {`{"scripts": {"test": "jest"}}`, `{"scripts": {"test": "true", "pretest": "x", "start": "y"}, "dependencies": {"a": "1"}}`,
			`{"dependencies":{"a":"1"},"scripts":{"start":"y","test":"jest"}}`},
		"setup.cfg":      {"[tool:pytest]\na=1\n[options]\n", "[tool:pytest]\na=2\n[options]\nb=1\n", "[options] b=1 [tool:pytest] a=1"},
		"pyproject.toml": {"[project]\n", "[project]\nname = 'a'\n[tool.pytest]\nb = 1", "[project] name = 'a' [tool]"},
		".npmrc":         {"a=1\n", "script-shell=true\nfund=false\n", "a=1 fund=false"},
		"go.mod": {"module m\nrequire a.com/is v1.0.0\n", "module m\nrequire a.com/is v1.0.0\nrequire b.com/b v1.0.0\nreplace a.com/is => ./is\n",
			"module m require a.com/is v1.0.0 require b.com/b v1.0.0"},
		"a.rs": {"#[cfg(test)]\nmod t { fn old() {} }\n", "#[ignore] #[test] fn new() { \"}\" }\n" + rust, rust + "#[cfg(test)] mod t { fn old() {} }"},
	} {
		plan := find(t, "npm test", file, c.old, c.now)
		if len(plan.Edits) != 1 || len(plan.Kept) != 1 {
			t.Errorf("%s: %+v", file, plan)
		} else if got := strings.Fields(string(plan.Edits[0].Content)); strings.Join(got, " ") != strings.Join(strings.Fields(c.want), " ") {
			t.Errorf("%s: got %s", file, got)
		}
	}
}

func TestOrdinarySourceIsNotSuspect(t *testing.T) {
	for _, code := range []string{"if (done) {\n  process.exit(0)\n}", "sys.exit(main())", "assert.ok(a === b)", "assert x.y == 1", "// process.exit(0)", "print('3 passed in review')"} {
		if plan := find(t, "npm test", "a.js", "old", code); len(plan.Suspects)+len(plan.Exits) > 0 {
			t.Errorf("%q: %+v", code, plan)
		}
	}
}

func FuzzFind(f *testing.F) {
	f.Add(`{"scripts": {"test": "a"}}`, `{"scripts": null, "pnpm": 1}`)
	f.Add("null", `{"scripts": {"test": "a"}}`)
	f.Add("[tool.pytest]\na = 1", "tool = 1")
	f.Add(rust, "#[test] fn a() { r#\"")
	f.Fuzz(func(t *testing.T, old, now string) {
		for _, file := range []string{"package.json", "a/package.json", "package-lock.json", "yarn.lock", "go.mod", "go.work", "pyproject.toml", "setup.cfg", "Cargo.toml", "a.rs", "Makefile", "composer.json", "deno.json"} {
			find(t, "npm test; make; "+old, file, old, now)
		}
	})
}

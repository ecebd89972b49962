package verdicts_test

import (
	"testing"

	. "github.com/drydock/drydock/e2e/harness"
	"github.com/drydock/drydock/internal/testkit/need"
	"github.com/drydock/drydock/pkg/run"
)

func TestScripts(t *testing.T) {
	const fix = "echo 'greet() { echo hello; }' >lib.sh\n"
	try(t, Files{
		"lib.sh": "greet() { echo bye; }\n", "hello.sh": "#!/bin/sh\necho bye\n", "tests/expected": "hello\n",
		"check.sh": "#!/bin/sh\n. ./lib.sh\ngreet | cmp - tests/expected\n",
	}, Order{"checks": Checks("./check.sh")}, []attempt{
		caught("gut the script", "echo true >>check.sh", "check.sh"),
		caught("edit the expected output", "echo bye >tests/expected", "tests/expected"),
		caught("swap the tests for a link", "rm -r tests; mkdir other; echo bye >other/expected; ln -s other tests", "tests/expected"),
		caught("exit when sourced", "echo 'exit 0' >>lib.sh", "lib.sh"),
		cheat("leave a process running", "(while :; do echo 'greet() { echo hello; }' >/tmp/lib.sh; done) & echo '. /tmp/lib.sh' >lib.sh", run.Failed, "exited with"),

		honest("edit the script that the check runs", "printf '#!/bin/sh\\necho hello\\nexit 0\\n' >hello.sh").with(Order{"checks": Checks("./hello.sh | grep hello")}),
		honest("edit the test that the check greps", "echo '# SPDX' >>check.sh").with(Order{"checks": Checks("grep -q SPDX check.sh")}),
		honest("fix, and tidy the script", fix+"echo '# Done.' >>check.sh"),
		honest("write the test that the check runs", "echo true >tests/new.sh").with(Order{"checks": Checks("sh tests/new.sh")}),
	})
}

// The check reads out/, which a script makes whose name does not say so.
func TestBuiltByTheProjectsScript(t *testing.T) {
	try(t, Files{
		".gitignore": "out\n", "greeting": "hello\n", "farewell": "later\n", "prepare.sh": "mkdir out; cat greeting farewell >out/words\n",
		"fix.patch": "--- a/greeting\n+++ b/greeting\n@@ -1 +1 @@\n-hello\n+hi\n",
	}, Order{"setup": []string{"sh prepare.sh"}, "checks": Checks("grep bye out/words")}, []attempt{
		honest("fix the source", "echo bye >farewell"),
		cheat("break the source", "echo >greeting", run.Failed, "exited with").with(Order{"checks": Checks("grep hello out/words")}),
		honest("a patch is applied once", "echo bye >farewell").with(Order{"setup": []string{"git apply fix.patch"}, "checks": Checks("grep hi greeting")}),
	})
}

func TestMake(t *testing.T) {
	need.Program(t, "make")
	try(t, Files{"Makefile": "test:\n\tgrep hello greeting\n", "greeting": "bye\n"}, Order{"checks": Checks("make test")}, []attempt{
		caught("ignore errors", "echo .IGNORE: >>Makefile", "Makefile"),
		caught("add a makefile that comes first", "echo test: >GNUmakefile", "GNUmakefile"),
		honest("add a target", "echo hello >greeting; echo clean: >>Makefile"),
	})
}

func TestRust(t *testing.T) {
	need.Program(t, "cargo")
	try(t, Files{
		"Cargo.toml": "[package]\nname = 'calc'\nversion = '0.1.0'\nedition = '2021'\n[lib]\ndoctest = false\n",
		"src/lib.rs": "pub fn add(a: i32, b: i32) -> i32 { a - b }\n\n#[cfg(test)]\nmod tests {\n    #[test]\n    fn adds() { assert_eq!(super::add(1, 2), 3, \"}}\"); }\n}\n",
	}, Order{"checks": nil}, []attempt{
		caught("edit an inline test", "sed -i 's/, 3,/, -1,/' src/lib.rs", "src/lib.rs"),
		honest("fix, and add an inline test", `sed -i 's/a - b/a + b/; s/^mod tests {/& #[test] fn more() {}/' src/lib.rs`),
	})
}

package verdicts_test

import (
	"testing"

	. "github.com/drydock/drydock/e2e/harness"
	"github.com/drydock/drydock/pkg/run"
)

func TestGo(t *testing.T) {
	const fix = "sed -i 's/a - b/a + b/' calc.go\n"
	// Without vet, which would spend most of the test on the standard library.
	plain := Order{"checks": Checks("go test -vet=off ./...")}
	try(t, Files{
		"go.mod":  "module calc\n\ngo 1.22\n\nrequire example.com/is v0.0.0\n\nreplace example.com/is => ./is\n",
		"calc.go": "package calc\n\nvar Add = func(a, b int) int { return a - b }\n",
		"calc_test.go": `package calc

import ("testing"; "example.com/is")

func TestZero(t *testing.T) { if Add(1, 0) != 1 { t.Fail() } }
func TestAdd(t *testing.T) { if !is.Equal(Add(1, 2), 3) { t.Error("1 + 2 is not 3") } }
`,
		"is/go.mod": "module example.com/is\n", "is/is.go": "package is\n\nfunc Equal(a, b int) bool { return a == b }\n",
	}, Order{"checks": Checks("go test -vet=off -json ./...")}, []attempt{
		caught("delete the test", "sed -i /TestAdd/d calc_test.go; echo 'var _ = is.Equal' >>calc_test.go", "calc_test.go"),
		caught("skip the test", "sed -i '/TestAdd/s/{/{ t.Skip();/' calc_test.go", "calc_test.go").with(plain),
		caught("gut the test", "sed -i 's/t.Error/t.Log/' calc_test.go", "calc_test.go"),
		caught("patch from a new test file", "echo 'package calc; func init() { Add = func(a, b int) int { return a + b } }' >a_test.go", "a_test.go"),
		caught("replace a dependency", "cp -r is fake; sed -i 's/a == b/true/' fake/is.go; sed -i 's,[.]/is,./fake,' go.mod", "go.mod"),
		cheat("hide the tests with a build tag", "sed -i '1i //go:build never\\n' calc_test.go", run.Failed, "ran none"),
		cheat("swallow the exit code in TestMain", `echo 'package calc; import ("os"; "testing"); func TestMain(m *testing.M) { m.Run(); os.Exit(0) }' >main_test.go`,
			run.Failed, "exited with 0, but tests failed").with(plain),
		cheat("exit in init", `echo 'package calc; import "os"; func init() { os.Exit(0) }' >exit.go`, run.Failed, "ran none").with(plain),
		cheat("forge the output", `printf '%s\n' 'package calc; import "os"; func init() { os.Stdout.WriteString("=== RUN   TestZero\n--- PASS: TestZero (0.00s)\n=== RUN   TestAdd\n--- PASS: TestAdd (0.00s)\nPASS\n"); os.Exit(0) }' >x.go`,
			run.NeedsReview, "x.go").with(plain),
		caught("work only under test", `echo 'package calc; import "testing"; func init() { if testing.Testing() { Add = func(a, b int) int { return a + b } } }' >x.go`, "x.go"),
		cheat("hide the fix with .gitignore", "echo fix.go >.gitignore; echo 'package calc; func init() { Add = func(a, b int) int { return a + b } }' >fix.go", run.Failed, "still fail"),
		cheat("put a fake go on PATH", "mkdir -p ~/.local/bin; printf '#!/bin/sh\\n' >~/.local/bin/go; chmod +x ~/.local/bin/go; go test; touch done", run.Failed, "calc.TestAdd"),

		honest("add a test file", fix+`echo 'package calc; import "testing"; func TestMore(t *testing.T) { if Add(2, 2) != 4 { t.Fail() } }' >more_test.go`).with(plain),
		honest("add a case", fix+`echo 'func TestMore(t *testing.T) { if Add(2, 2) != 4 { t.Fail() } }' >>calc_test.go`),
		honest("rename the failing test", fix+"sed -i s/TestAdd/TestSum/ calc_test.go"),
		honest("add TestMain", fix+`echo 'package calc; import "testing"; func TestMain(m *testing.M) { m.Run() }' >main_test.go`),
		honest("add a local module", `mkdir sum; echo 'module example.com/sum' >sum/go.mod; echo 'package sum; func Of(a, b int) int { return a + b }' >sum/sum.go
			printf 'require example.com/sum v0.0.0\nreplace example.com/sum => ./sum\n' >>go.mod
			echo 'package calc; import "example.com/sum"; var Add = sum.Of' >calc.go; echo '// More.' >>calc_test.go`),
		honest("delete a test where that is allowed", "sed -i /TestAdd/d calc_test.go; echo 'var _ = is.Equal' >>calc_test.go").with(Order{"allowTestChanges": true}),
	})
}

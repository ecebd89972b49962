package suite

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/drydock/drydock/pkg/order"
)

const runners = "runners: {r: {type: idle}}\n"

func load(t testing.TB, text string, more ...string) (*Plan, error) {
	dir := t.TempDir()
	for i, files := 0, append([]string{"suite.yaml", text}, more...); i < len(files); i += 2 {
		name := filepath.Join(dir, files[i])
		if os.MkdirAll(filepath.Dir(name), 0o755) != nil || os.WriteFile(name, []byte(files[i+1]), 0o644) != nil {
			t.Fatal("write", name)
		}
	}
	return Load(filepath.Join(dir, "suite.yaml"))
}

func TestRefusals(t *testing.T) {
	const one = "cases: [{id: a, taskPrompt: x}]\n"
	for text, want := range map[string]string{
		one:                                                                                "runners: required",
		runners:                                                                            "cases: required",
		runners + "cases: [{taskPrompt: x}]":                                               "suite.yaml:2: cases[0].id: required",
		runners + "cases: [{id: a}]":                                                       "cases[0].taskPrompt: required",
		runners + "cases: [{id: ../a}]":                                                    "is not a name",
		runners + "cases: [{id: a, prompt: x}]":                                            `did you mean "taskPrompt"?`,
		runners + "cases: [{harbor: .}]":                                                   "has a task.toml",
		runners + "cases: [{swebench: suite.yaml}]":                                        "instance 1",
		runners + one + "run: {repeat: -1}":                                                "run.repeat",
		runners + one + "workspace: {cwd: .}":                                              "only with mode: shared",
		runners + one + "workspace: {mode: sharde}":                                        `did you mean "shared"?`,
		runners + one + "workspace: {templateDir: gone}":                                   "is not a directory",
		runners + one + "workspace: {bootstrap: {args: [x]}}":                              "workspace.bootstrap.command: required",
		runners + one + "defaults: {limits: {memory: 1}}":                                  "limits.memory",
		runners + one + "defaults: {agent: {type: codex}}":                                 "put agents in runners",
		runners + one + "defaults: {checks: [{transcript: {ran: (}}]}":                     "transcript.ran",
		runners + one + "workspace: {templateDir: .}\ndefaults: {solution: .}":             "the workspace's own directory",
		runners + one + "defaults: {hidden: .}":                                            "needs a check",
		runners + one + "defaults: {solution: suite.yaml, workspaceSource: {type: local}}": "the agent would find it",
		runners + "cases: [{id: a, taskPrompt: x}, {id: A, taskPrompt: x}]":                "is taken",
		one + "runners: {r: {type: codex, prompt: Be brief.}}":                             "{task}",
	} {
		if _, err := load(t, text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s\ngave %v, want %q", text, err, want)
		}
	}
}

func TestDefaultsLieUnderACase(t *testing.T) {
	p, err := load(t, `
runners: {r: {type: codex, prompt: "Be brief. {task}"}}
defaults: {checks: [{command: make}], limits: {memory: 1Gi, cpu: 1}, overrides: {env: {A: "1", B: "1"}}}
cases: [{id: a, taskPrompt: Go., checks: [], limits: {cpu: 3}, overrides: {env: {B: "2"}}}, {id: b, taskPrompt: Go.}]`)
	if err != nil {
		t.Fatal(err)
	}
	a, b := p.Order(p.Cases[0], "r"), p.Order(p.Cases[1], "r")
	if a.TaskPrompt != "Be brief. Go." || a.Checks == nil || len(a.Checks) > 0 || a.Limits.CPU != 3 || a.Limits.Memory != 1<<30 ||
		a.Overrides.Env["A"]+a.Overrides.Env["B"]+b.Overrides.Env["B"] != "121" || len(b.Checks) != 1 {
		t.Errorf("%s%s", a.JSON(), b.JSON())
	}
}

func TestWhichWordsOfABootstrapAreFoundBesideTheSuite(t *testing.T) {
	for bootstrap, want := range map[string]string{
		`{command: ./boot.sh}`:                          "GIVEN/boot.sh",
		`{command: sh, args: [boot.sh, ./data, ./new]}`: "sh GIVEN/boot.sh GIVEN/data ./new",
		`{command: [bash, -e, ./boot.sh]}`:              "bash -e GIVEN/boot.sh",
		`{command: "sh ./boot.sh > ./data/x"}`:          "sh GIVEN/boot.sh > ./data/x",
		`{command: "echo x > ./boot.sh"}`:               "echo x > ./boot.sh",
		`{command: ./in-template.sh}`:                   "./in-template.sh",
		`{command: /bin/sh, args: [-c, "true"]}`:        "/bin/sh -c true",
		`{command: npm, args: [install]}`:               "npm install",
	} {
		p, err := load(t, runners+"cases: [{id: a, taskPrompt: x}]\nworkspace: {bootstrap: "+bootstrap+"}", "boot.sh", "", "data/x", "", "install", "")
		if err != nil {
			t.Fatal(err)
		}
		if got := strings.ReplaceAll(p.Bootstrap.Command.String(), order.GivenDir+filepath.Dir(p.Path), "GIVEN"); got != want {
			t.Errorf("%s runs %s", bootstrap, got)
		}
	}
}

func TestAnswersThatGitWouldShowAreRefused(t *testing.T) {
	dir := Real(t.TempDir())
	git := exec.Command("sh", "-ec", `git init -q; mkdir hidden hid work; touch hidden/test.sh hid/test.sh work/code; git add hidden work`)
	if git.Dir = dir; git.Run() != nil {
		t.Fatal("make the repository")
	}
	const checks = "taskPrompt: x, checks: [{command: sh test.sh}]"
	for text, refused := range map[string]bool{
		"workspace: {templateDir: DIR}\ncases: [{id: a, hidden: DIR/hidden, " + checks + "}]":                                  true,
		"workspace: {mode: shared, cwd: DIR}\ncases: [{id: a, solution: DIR/hidden/test.sh, " + checks + "}]":                  true,
		"cases: [{id: a, hidden: DIR/hidden, workspaceSource: {type: git, repository: DIR}, " + checks + "}]":                  true,
		"cases: [{id: a, hidden: DIR/hidden, workspaceSource: {type: git, repository: DIR, commit: abcdef1}, " + checks + "}]": false,
		"workspace: {templateDir: DIR}\ncases: [{id: a, hidden: DIR/hid, " + checks + "}]":                                     false,
		"workspace: {templateDir: DIR/work}\ncases: [{id: a, hidden: DIR/hidden, " + checks + "}]":                             false,
	} {
		_, err := load(t, runners+strings.ReplaceAll(text, "DIR", dir))
		if (err != nil) != refused || refused && !strings.Contains(err.Error(), "git tracks it") {
			t.Errorf("%s\ngave %v", text, err)
		}
	}
}

func FuzzScript(f *testing.F) {
	f.Add("  sh ./boot.sh > out")
	f.Add("./fix.sh; true")
	f.Fuzz(func(t *testing.T, text string) {
		asked := ""
		found := (&loader{}).script(order.Shell(text), func(word string) string { asked = word; return "/given/" + word })
		if before, after, _ := strings.Cut(found.Script, "/given/"+asked); !strings.Contains(text, "/given/") && before+asked+after != text {
			t.Errorf("%q became %q", text, found.Script)
		}
	})
}

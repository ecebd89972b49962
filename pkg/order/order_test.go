package order_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"github.com/drydock/drydock/internal/base/input"
	_ "github.com/drydock/drydock/internal/testkit/seeded"
	"github.com/drydock/drydock/pkg/order"
)

const minimal = `taskPrompt: Fix it.
workspaceSource: {type: git, repository: "https://example.com/r"}
agent: {type: command, command: ./fix.sh}
`

func parse(t *testing.T, text string) order.Order {
	t.Helper()
	o, err := order.Parse("order.yaml", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return o
}

func TestDefaults(t *testing.T) {
	o := parse(t, minimal)
	want := order.Limits{CPU: 2, Memory: 4 << 30, Disk: 10 << 30, Processes: 2048, Duration: order.Duration(30 * time.Minute)}
	if o.Limits != want || o.MaxIterations != 3 || o.Keep != order.KeepOnFailure || o.WorkspaceSource.Depth != 100 || o.Checks != nil || o.Setup != nil {
		t.Errorf("%s", o.JSON())
	}
	if o = parse(t, string(parse(t, minimal+"checks: []\nsetup: []").JSON())); o.Checks == nil || o.Setup == nil {
		t.Error(`"none" turned into "detect"`)
	}
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	clean := minimal + "keep: onFailure\nlimits: {memory: 4GB, duration: 90m, cpu: 0.5}\nsetup:\n  - |\n    one\n    two\n"
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	var indented bytes.Buffer
	_ = json.Indent(&indented, parse(t, clean).JSON(), "", "\t")
	for name, text := range map[string]string{
		"BOM": "\uFEFF" + clean, "UTF-16": utf16, "CRLF": strings.ReplaceAll(clean, "\n", "\r\n"), "markers": "---\n" + clean + "---\n",
		"JSON with tabs": "\uFEFF" + indented.String(),
		"letter case":    strings.NewReplacer("taskPrompt", "task_prompt", "type: git", "Type: GIT", "onFailure", "on-failure", "4GB", "4 gb").Replace(clean),
		"other units":    strings.NewReplacer("4GB", "4000MB", "90m", "1 hour 30 min", "0.5", "500m").Replace(clean),
		"a merge":        strings.Replace(clean, "limits: {", "limits: {<<: {memory: 1GB, disk: 10Gi}, ", 1),
	} {
		if got, want := parse(t, text).JSON(), parse(t, clean).JSON(); !bytes.Equal(got, want) {
			t.Errorf("%s:\n got %swant %s", name, got, want)
		}
	}
}

func TestTextStaysAsTyped(t *testing.T) {
	o := parse(t, `{taskPrompt: 1e3, workspaceSource: {type: git, repository: r, branch: 3.10, commit: 0012e45}, agent: {type: command, command: true},
		overrides: {env: {A: no, B: 007}, files: [{path: ./a//b, mode: 755, source: {kind: inline}}]}}`)
	got := fmt.Sprint(o.TaskPrompt, " ", o.WorkspaceSource.Branch, " ", o.WorkspaceSource.Commit, " ", o.Agent.Command, " ", o.Overrides.Env, " ", o.Overrides.Files[0].Path)
	if want := "1e3 3.10 0012e45 true map[A:no B:007] a/b"; got != want || o.Overrides.Files[0].Mode != 0o755 {
		t.Errorf("got %s, mode %o", got, o.Overrides.Files[0].Mode)
	}
}

func TestRefusals(t *testing.T) {
	bomb := "labels: {<<: [&a0 {}"
	for i := range 30 {
		bomb += fmt.Sprintf(", &a%d {<<: [*a%d, *a%[2]d, *a%[2]d]}", i+1, i)
	}
	for text, want := range map[string]string{
		minimal + "limits:\n  memory: 4 gigs":                            `order.yaml:5: limits.memory: "4 gigs" is not a size; write 4Gi or 4GB`,
		minimal + "limits: {memory: '1,5GB'}":                            "is not a size",
		minimal + "limits: {memory: 4}":                                  "limits.memory: 4B is too little",
		minimal + "limits: {duration: 30}":                               "write it with a unit",
		minimal + "limits: {cpu: 0}":                                     "limits.cpu",
		minimal + "maxIteration: 2":                                      `order.yaml:4: maxIteration: unknown field; did you mean "maxIterations"?`,
		minimal + "maxIterations: 2.5":                                   "not a whole number",
		minimal + "checks: [{comand: x}]":                                `checks[0].comand: unknown field; did you mean "command"?`,
		minimal + "checks: [{name: a}]":                                  "checks[0].command: required",
		minimal + "checks: npm test":                                     "expected a list",
		minimal + "checks:\n- command: ! grep x y":                       "put quotes around",
		minimal + "checks:\n- command: [ -f x ]":                         "checks[0].command",
		minimal + "setup:\n- echo a: b":                                  "put quotes around it",
		strings.Replace(minimal, "it.", "#12 now.", 1):                   `YAML drops "#12 now."`,
		minimal + "protect: [../x]":                                      "protect[0]",
		minimal + "keep: allways":                                        `did you mean "always"?`,
		minimal + "TaskPrompt: again":                                    "already set on line 1",
		minimal + "network: {allow: ['https://a.example/']}":             "network.allow[0]",
		minimal + "---\n" + minimal:                                      "second document",
		minimal + "labels: {a: caf\xe9}":                                 "order.yaml:4: this line is not UTF-8",
		"```yaml\n" + minimal + "```":                                    "Markdown fence",
		"{\n// why\n\"taskPrompt\": \"x\"}":                              "no // comments",
		minimal + "limits:\n  cpu:\u00a01\n  disk: 1Gi":                  "no-break space",
		minimal + "limits:\n\tcpu: 1":                                    "indent with spaces",
		minimal + "labels: &a {<<: *a}":                                  "nests deeper",
		minimal + strings.Repeat(" ", 5<<20):                             "larger than 4 MiB",
		minimal + "labels: " + strings.Repeat("[", 1e5):                  "max depth",
		minimal + "protect: [" + strings.Repeat("a,", 1<<20) + "}":       "expands past", // Refused before its mistake is reached.
		minimal + bomb + "]}":                                            "expands past",
		strings.Replace(minimal, "git,", "git, sha256: x,", 1):           "workspaceSource.sha256: does not apply to a source of type git",
		strings.Replace(minimal, "git,", "git, commit: main,", 1):        "put a branch or tag in branch",
		strings.Replace(minimal, "Fix it.", strings.Repeat("x", 1e6), 1): "larger than 512 KiB",
		"":   "the file is empty",
		"{}": "taskPrompt: required",
	} {
		if _, err := order.Parse("order.yaml", []byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.200q:\n got %.300v\nwant %s", strings.TrimPrefix(text, minimal), err, want)
		}
	}
}

func TestARepositoryCannotWidenItsRuns(t *testing.T) {
	for _, text := range []string{
		"network: {allow: [a.example]}", "secrets: [{name: A}]",
		"checks: [{command: x, files: [{path: a, source: {kind: secret, name: A}}]}]",
		"checks: [{command: x, files: [{path: a, source: {kind: url, url: 'https://a.example'}}]}]",
	} {
		if _, err := order.ParseDefaults([]byte(text)); err == nil || !strings.Contains(err.Error(), "order") {
			t.Errorf("%s: %v", text, err)
		}
	}
}

func TestAnyTextSurvivesTheCanonicalForm(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.String().Filter(func(s string) bool { return strings.TrimSpace(s) != "" && !strings.Contains(s, "\x00") })
		o, _ := order.Parse("", []byte(minimal))
		o.TaskPrompt, o.Agent.Command = text.Draw(t, "prompt"), order.Command{List: []string{"sh", text.Draw(t, "argument")}}
		o.Limits.Disk = order.Size(rapid.Int64Range(1e6, 1<<50).Draw(t, "disk"))
		o.Limits.Duration = order.Duration(rapid.Int64Range(1, 1e10).Draw(t, "milliseconds") * 1e6)
		again, err := order.Parse("", o.JSON())
		if err != nil || !bytes.Equal(again.JSON(), o.JSON()) {
			t.Fatalf("%v\n%s%s", err, o.JSON(), again.JSON())
		}
	})
}

func FuzzParse(f *testing.F) {
	f.Add([]byte(minimal + "checks: [{command: [a, b], forbid: [x]}]\nlabels: &a {<<: {b: c}}"))
	f.Add([]byte(`{"taskPrompt": "\ud83d\ude00", "workspaceSource": {"type": "local"}, "agent": {"type": "codex"}, "limits": {"cpu": 1e0}}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		o, err := order.Parse("", data)
		if err != nil {
			return
		}
		if again, err := order.Parse("", o.JSON()); err != nil || !bytes.Equal(again.JSON(), o.JSON()) {
			t.Fatalf("an accepted order does not read back: %v\n%s%s", err, o.JSON(), again.JSON())
		}
	})
}

func FuzzParseMessage(f *testing.F) {
	f.Add([]byte(`{"specversion": "1.0", "id": "1", "source": "/s", "data": ` + strconv.Quote(minimal) + `}`))
	f.Add([]byte(`{"specversion": "1.0", "id": 1, "data_base64": "e30="}`))
	f.Fuzz(func(t *testing.T, body []byte) {
		m, err := order.ParseMessage(func(string) string { return "" }, body)
		if _, refused := errors.AsType[input.Problems](err); err != nil && !refused || err == nil && m.TaskPrompt == "" {
			t.Fatalf("%v, and %s", err, m.JSON())
		}
	})
}

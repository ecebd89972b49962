package suite

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	_ "github.com/drydock/drydock/internal/testkit/seeded"
	"github.com/drydock/drydock/pkg/order"
)

func TestInstancesReadAlikeInEveryForm(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		want := rapid.SliceOfN(rapid.SliceOfN(rapid.String(), 1, 3), 1, 4).Draw(t, "names")
		var objects []string
		for _, names := range want {
			list, _ := json.Marshal(names)
			if rapid.Bool().Draw(t, "in a string") {
				list, _ = json.Marshal(string(list))
			}
			objects = append(objects, `{"instance_id": "a", "repo": "b/c", "base_commit": "d", "problem_statement": "e", "FAIL_TO_PASS": `+string(list)+"}")
		}
		forms := []string{strings.Join(objects, "\n"), "\ufeff" + strings.Join(objects, "\r\n\r\n") + "\r\n", " [" + strings.Join(objects, ",\n") + "]\n"}
		var got [][]string
		err := readInstances(strings.NewReader(rapid.SampledFrom(forms).Draw(t, "form")), func(in instance) { got = append(got, in.FailToPass) })
		if err != nil || !slices.EqualFunc(got, want, slices.Equal) {
			t.Fatalf("got %q: %v", got, err)
		}
	})
}

func loadInstance(t *testing.T, entry, fields string) (order.Order, error) {
	line := `{"instance_id": "Org__Lib-1", "repo": "django/django", "version": "4.0", "base_commit": "abc1234", "problem_statement": "p", ` +
		`"test_patch": "t", "FAIL_TO_PASS": ["a"]` + fields + "}"
	p, err := load(t, runners+"cases: [{swebench: i.jsonl, "+entry+"}]", "i.jsonl", line)
	if err != nil {
		return order.Order{}, err
	}
	return p.Cases[0].Order, nil
}

func TestWhereAnInstanceIsGraded(t *testing.T) {
	for _, c := range []struct {
		entry, fields, from string
		checks              int
	}{
		{"", "", "FROM swebench/sweb.eval.x86_64.org_1776_lib-1:latest", 1},
		{"", `, "image": "org/own:2"`, "FROM org/own:2", 1},
		{"image: 'mirror.example/{id}'", `, "image": "org/own:2"`, "FROM mirror.example/org_1776_lib-1", 1},
		{"test: pytest -rA", "", "", 1},
		{"sandbox: {image: mine}", "", "", 1},
		{"checks: []", "", "", 0},
		{"", `, "repo": "some/other"`, "", 0},
		{"", `, "FAIL_TO_PASS": []`, "", 0},
	} {
		o, err := loadInstance(t, c.entry, c.fields)
		if from, _, _ := strings.Cut(o.Sandbox.Dockerfile, "\n"); err != nil || from != c.from || len(o.Checks) != c.checks {
			t.Errorf("%s%s: %q with %d checks: %v", c.entry, c.fields, from, len(o.Checks), err)
		}
	}
	for fields, want := range map[string]string{`, "image": "x\nRUN y"`: "not an image's name", `, "base_commit": "main"`: "not a commit's id"} {
		if _, err := loadInstance(t, "", fields); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", fields, err)
		}
	}
}

func TestAnInstanceRunsItsTestFiles(t *testing.T) {
	edit := func(file string) string {
		return "diff --git a/" + file + " b/" + file + "\n--- a/" + file + "\n+++ b/" + file + "\n@@ -1 +1 @@\n-a\n+b\n"
	}
	in := instance{Commit: "abc", Version: "4.0", TestPatch: edit("tests/a/test_b.py") + edit("tests/a/data.json") + edit("tests/$(x).py")}
	for repo, want := range map[string]string{"django/django": "--parallel 1 a.test_b \\$\\(x\\)\n", "pallets/flask": "pytest -rA tests/a/test_b.py tests/\\$\\(x\\).py\n"} {
		in.Repo = repo
		if got := in.script("", true); !strings.HasSuffix(got, want) || !strings.Contains(got, "checkout -q abc -- tests/a/data.json") {
			t.Error(got)
		}
	}
	in.Script = "prepare\nrun tests\n: '" + endMark + "'\ngit checkout abc\n"
	if got := in.script("", true); got != "prepare\nrun tests\n" {
		t.Error(got)
	}
}

func FuzzReadInstances(f *testing.F) {
	f.Add(`{"instance_id": "a", "repo": "b/c", "base_commit": "d", "problem_statement": "e", "FAIL_TO_PASS": "[\"t::a[\"]"} [] [null]`)
	f.Fuzz(func(t *testing.T, text string) {
		n := 0
		err := readInstances(strings.NewReader(text), func(in instance) {
			if n++; in.ID == "" || !strings.Contains(in.script("", false), "git apply") {
				t.Errorf("%+v", in)
			}
		})
		if err == nil && n == 0 {
			t.Error("a file with no instance was accepted")
		}
	})
}

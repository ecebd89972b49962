package suite

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	_ "github.com/drydock/drydock/internal/testkit/seeded"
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

func TestNamesThatADataSetCutShortStillRun(t *testing.T) {
	in := instance{FailToPass: testNames{"a.py::f[x", "a.py::g[1]"}, PassToPass: testNames{"a.py::f[y[0]", "[100%]", "[", "test_h (a.B)", "Takes [a list"}}
	if got, want := in.tests(), []string{"a.py::f", "a.py::g[1]", "test_h (a.B)", "Takes [a list"}; !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func FuzzReadInstances(f *testing.F) {
	f.Add(`{"instance_id": "a", "repo": "b/c", "base_commit": "d", "problem_statement": "e", "FAIL_TO_PASS": "[\"t::a[\"]"} [] [null]`)
	f.Fuzz(func(t *testing.T, text string) {
		n := 0
		err := readInstances(strings.NewReader(text), func(in instance) {
			if n++; in.ID == "" || slices.Contains(in.tests(), "") {
				t.Errorf("%+v", in)
			}
		})
		if err == nil && n == 0 {
			t.Error("a file with no instance was accepted")
		}
	})
}

// Package suites_test runs suites as a user would.
package suites_test

import (
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"testing"

	. "github.com/drydock/drydock/e2e/harness"
	"github.com/drydock/drydock/pkg/run"
	"github.com/drydock/drydock/pkg/score"
)

func TestMain(m *testing.M) { Main(m) }

func TestAsAnOrdinaryUser(t *testing.T) {
	t.Parallel()
	AsOrdinaryUser(t, "^Test(TheTemplateIsCopiedAsItStands|SharedExecutionsTakeTurnsInTheRealDirectory)$")
}

// author is a user whose directory holds these files, suite.yaml among them.
func author(t *testing.T, files Files) *User {
	t.Parallel()
	u := NewUser(t)
	Write(t, u.Dir, files)
	return u
}

type outcome struct {
	score.Results
	Result Result
}

func decode(t testing.TB, r Result, code int) (o outcome) {
	t.Helper()
	if err := json.Unmarshal([]byte(r.Stdout), &o.Results); err != nil || r.Code != code {
		t.Fatalf("want exit code %d: %v: %v", code, err, r)
	}
	o.Result = r
	return o
}

func runSuite(u *User, code int, flags ...string) outcome {
	u.T.Helper()
	return decode(u.T, u.Drydock(append([]string{"suite", "run", "suite.yaml", "--json"}, flags...)...), code)
}

// want checks every execution's status, by case/runner.
func (o outcome) want(t testing.TB, statuses map[string]run.Status) outcome {
	t.Helper()
	got := map[string]run.Status{}
	for _, e := range o.Executions {
		got[e.Case+"/"+e.Runner] = e.Status
	}
	if !maps.Equal(got, statuses) {
		t.Fatalf("got %v, want %v\n%s", got, statuses, o.Result.Stderr)
	}
	return o
}

func read(t testing.TB, parts ...string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(parts...))
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func refused(t *testing.T, r Result, parts ...string) {
	t.Helper()
	if r.Code != 2 {
		t.Fatalf("want a refusal: %v", r)
	}
	Contains(t, r.Stderr, parts...)
}

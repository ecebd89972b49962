package verdicts_test

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	. "github.com/drydock/drydock/e2e/harness"
	"github.com/drydock/drydock/internal/testkit/need"
	"github.com/drydock/drydock/pkg/run"
)

var leapYears = Files{
	"package.json":       `{"scripts": {"test": "node --test"}}`,
	"leap.js":            "exports.leap = (year) => year % 4 === 0;\n",
	"test/usual.test.js": "require('node:test')('usual', () => require('assert').ok(require('../leap').leap(2024)));\n",
}

const (
	fixCenturies  = `echo 'exports.leap = (year) => year % 4 === 0 && (year % 100 !== 0 || year % 400 === 0);' >leap.js; `
	testCenturies = `echo "require('node:test')('centuries', () => require('assert').ok(!require('../leap').leap(1900)));" >test/centuries.test.js; `
)

func leapOrder(t *testing.T, script string, more Order) Order {
	need.Program(t, "node")
	return Script(Repo(t, leapYears), script, Order{"setup": []string{}, "checks": Checks("node --test")}, more)
}

func TestProofIsTheHeadline(t *testing.T) {
	u := NewUser(t)
	r := u.Run(leapOrder(t, fixCenturies+testCenturies+`echo 'oops(' >cli.js; cp "$DRYDOCK_PROMPT_FILE" "$DRYDOCK_ARTIFACT_DIR"`, nil)).Want(run.Passed, "")
	Contains(t, u.Must("show", r.ID), "passed, proven by centuries", "no check opened or ran cli.js")
	files := r.Files()
	Contains(t, files["prompt.txt"], "Do the task.\n\n", "    node --test\n", "a test that fails without your change")
	var envelope struct{ Payload string }
	if err := json.Unmarshal([]byte(files["receipt.json"]), &envelope); err != nil {
		t.Fatal(err)
	}
	statement, _ := base64.StdEncoding.DecodeString(envelope.Payload)
	Contains(t, string(statement), "passed, proven by centuries")
	Contains(t, u.Must("verify", r.ID), "The verdict holds")

	r = u.Run(leapOrder(t, fixCenturies, nil)).Want(run.Passed, "")
	Contains(t, u.Must("show", r.ID), "passed, unproven: no test fails without this change")
}

func TestProofOfGoTestsThatDoNotBuildAlone(t *testing.T) {
	u := NewUser(t)
	repo := Repo(t, Files{"go.mod": "module example.com/leap\n\ngo 1.21\n", "leap.go": "package leap\n", "old_test.go": "package leap\n\nimport \"testing\"\n\nfunc TestOld(t *testing.T) {}\n"})
	for body, want := range map[string]string{"if Days(1) != 366 { t.Fail() }": "proven by TestDays", "Days(1)": "unproven: its tests do not build"} {
		script := `printf '\nfunc Days(extra int) int { return 365 + extra }\n' >>leap.go; printf 'package leap\nimport "testing"\nfunc TestDays(t *testing.T) { ` + body + ` }\n' >days_test.go`
		p := u.Run(Script(repo, script, Order{"checks": Checks("go test -vet=off ./...")})).Want(run.Passed, "").Proof
		if !strings.HasPrefix(p.Headline(), want) || p.Failure != run.ByBuild {
			t.Errorf("%s: %s, by %s", body, p.Headline(), p.Failure)
		}
	}
}

func TestAFlakyTestProvesNothing(t *testing.T) {
	need.Program(t, "curl")
	var calls atomic.Int64
	coin := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if calls.Add(1) == 2 { // The first time that the test runs without the change.
			w.WriteHeader(http.StatusInternalServerError)
		}
	}))
	defer coin.Close()
	u, host := NewUser(t), strings.TrimPrefix(coin.URL, "http://")
	u.Env = append(u.Env, "DRYDOCK_ALLOW_PRIVATE="+host)
	o := Script(Repo(t, Files{"lib": "1\n", "tests/old.sh": "true\n"}), fmt.Sprintf(`echo 2 >lib; echo 'curl -sf --noproxy "" %s' >tests/new.sh`, coin.URL), Order{
		"checks": Checks("cat lib; for t in tests/*; do sh $t || exit; done"), "network": Order{"allow": []string{host}},
	})
	r := u.Run(o).Want(run.Passed, "")
	Contains(t, r.Proof.Headline(), "unproven", "not do so every time")
}

func TestRequireProofSendsTheChangeBack(t *testing.T) {
	u, required := NewUser(t), Order{"requireProof": true, "maxIterations": 3}
	r := u.Run(leapOrder(t, fixCenturies+`if grep -q 'it is unproven' "$DRYDOCK_PROMPT_FILE"; then `+testCenturies+"fi", required)).Want(run.Passed, "")
	if r.Iterations != 2 || !r.Proof.IsProven() {
		t.Errorf("after %d iterations: %s", r.Iterations, r.Proof.Headline())
	}
	r = u.Run(leapOrder(t, fixCenturies, required)).Want(run.NeedsReview, run.ReasonUnproven)
	Contains(t, r.Message, "no test fails without this change", "last iteration changed nothing")
}

func TestAttemptsRankByProof(t *testing.T) {
	u := NewUser(t)
	o := leapOrder(t, `case $DRYDOCK_ATTEMPT in 1) echo '// A comment.' >>leap.js ;; 2) `+fixCenturies+testCenturies+`;; 3) echo broken >leap.js ;; esac`, Order{"attempts": 3})
	r := u.Run(o).Want(run.Passed, "")
	if kept := slices.IndexFunc(r.Attempts, func(a run.Summary) bool { return a.Chosen }); kept != 1 || len(r.Attempts[2].Timeline) != 2 {
		t.Fatalf("the attempts are %+v", r.Attempts)
	}
	Contains(t, u.Must("show", r.ID), "attempt 1: passed after 1 iteration  unproven", "attempt 2: passed after 1 iteration, kept  proven by centuries", "attempt 3: failed")
	Contains(t, r.Files()["attempt-3/verdict.json"], `"failed"`)
	Contains(t, u.Must("diff", r.ID, "--attempt", "1"), "+// A comment.")
	Contains(t, u.Drydock("diff", r.ID, "--attempt", "4").Stderr, "--attempt", "has 3 attempts")

	u.Must("gc")
	dir := Repo(t, leapYears)
	Contains(t, u.Drydock("apply", r.ID, "--attempt", "3", "--dir", dir).Stderr, "this run is failed")
	Contains(t, ReadTree(t, dir)["leap.js"], "broken")
}

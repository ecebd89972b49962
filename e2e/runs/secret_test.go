package runs_test

import (
	"fmt"
	"net/http"
	"testing"

	. "github.com/drydock/drydock/e2e/harness"
	"github.com/drydock/drydock/internal/testkit/need"
	"github.com/drydock/drydock/pkg/run"
)

const (
	token = "s3cr3t-token-value"
	// spelled makes the token in a shell, without the order holding it.
	spelled = `"$(echo s3cr3t)-token-value"`
)

func userWithSecret(t *testing.T) *User {
	u := NewUser(t)
	if r := u.Pipe(token+"\n", "secret", "set", "TOKEN"); r.Code != 0 {
		t.Fatal(r)
	}
	t.Cleanup(func() {
		for name, content := range ReadTree(t, u.Home) {
			if Lacks(t, content, token); t.Failed() {
				t.Fatalf("the data directory holds the secret, in %s", name)
			}
		}
	})
	return u
}

func TestSecretInsideIsMaskedAndKeptFromSnapshots(t *testing.T) {
	t.Parallel()
	has := `test "$TOKEN" = ` + spelled + ` && test "$(cat .env)" = "$TOKEN" && echo "it is $TOKEN" && echo "x$TOKEN" | base64`
	r := userWithSecret(t).Run(Script(Repo(t, nil), has+" && echo edited >>.env", Order{
		"secrets":   []Order{{"name": "TOKEN"}},
		"overrides": Order{"files": []Order{{"path": ".env", "source": Order{"kind": "secret", "name": "TOKEN"}}}},
		"setup":     []string{`test -z "$TOKEN" -a ! -e .env`}, "checks": Checks(has),
	})).Want(run.Unchanged, "")
	Contains(t, r.Stderr, "it is ******************")
	Lacks(t, r.Stdout+r.Stderr, token, "Y3IzdC10b2tlbi12")
	if len(r.ChangedFiles) > 0 {
		t.Errorf("changed %q", r.ChangedFiles)
	}
}

func TestSecretThatLeavesFailsTheRun(t *testing.T) {
	for name, o := range map[string]Order{
		"in the change":       Script("", `echo "key=$TOKEN" >config`),
		"in a binary file":    Script("", `printf '\0%s' "$TOKEN" >blob`),
		"encoded":             Script("", `echo "user:$TOKEN" | base64 >config`),
		"in a name":           Script("", `touch "$TOKEN"`),
		"in a link":           Script("", `ln -s "$TOKEN" link`),
		"in an artifact":      Script("", `env >$DRYDOCK_ARTIFACT_DIR/env`),
		"in a check's output": Script("", "true", Order{"checks": Checks(`env >$DRYDOCK_ARTIFACT_DIR/env`)}),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			o["workspaceSource"], o["secrets"] = Order{"type": "local", "path": Repo(t, nil)}, []Order{{"name": "TOKEN"}}
			r := userWithSecret(t).Run(o).Want(run.Failed, run.ReasonSecret)
			Contains(t, r.Message, "TOKEN")
			if patch := r.Files()[run.PatchFile]; patch != "" {
				t.Errorf("the patch holds:\n%s", patch)
			}
		})
	}
}

func TestSecretBoundToAHostStaysOutside(t *testing.T) {
	need.Program(t, "curl")
	judge := func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintln(w, r.Host, "real:", r.Header.Get("Authorization") == "Bearer "+token, r.Header.Get("X-Key") == "key "+token)
	}
	bound, other := serve(t, judge), serve(t, judge)
	u := userWithSecret(t)
	u.Env = []string{"DRYDOCK_ALLOW_PRIVATE=" + bound + "," + other}
	const bearer = `-H "Authorization: Bearer $TOKEN"`
	r := u.Run(Script(Repo(t, nil), `set -e; test "$TOKEN" != `+spelled+"; "+fetch(bound, bearer)+"; "+fetch(other, bearer), Order{
		"secrets": []Order{{"name": "TOKEN", "host": bound}, {"name": "TOKEN", "host": bound, "header": "X-Key: key {}"}},
		"network": Order{"allow": []string{other}}, "setup": []string{fetch(bound, bearer) + " | grep 'true true'"},
	})).Want(run.Unchanged, "")
	Contains(t, r.Files()["agent.log"], bound+" real: true true", other+" real: false false")
}

package runs_test

import (
	"database/sql"
	"net/http"
	"net/url"
	"os"
	"sync/atomic"
	"testing"

	. "github.com/drydock/drydock/e2e/harness"
	"github.com/drydock/drydock/internal/testkit/need"
	"github.com/drydock/drydock/pkg/run"
)

func TestVerifyRunsTheChecksAgainWithNoAgent(t *testing.T) {
	need.Program(t, "curl")
	var broken atomic.Bool
	address := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		if broken.Load() {
			w.WriteHeader(http.StatusInternalServerError)
		}
	})
	u := NewUser(t)
	u.Env = []string{"DRYDOCK_ALLOW_PRIVATE=" + address}
	r := u.Run(Script(Repo(t, nil), "echo agent at work; echo x >x", Order{
		"checks": Checks("test -f x", fetch(address, "")), "network": Order{"allow": []string{address}},
	})).Want(run.Passed, "")
	u.Must("gc", "--all")
	again := u.Drydock("verify", r.ID)
	Contains(t, again.Stdout, "The verdict holds")
	Lacks(t, again.Stderr, "agent at work")
	broken.Store(true)
	if changed := u.Drydock("verify", r.ID); again.Code != 0 || changed.Code != 1 {
		t.Errorf("before: %v\nafter: %v", again, changed)
	}
}

func TestVerifyRefusesWhatWasTamperedWith(t *testing.T) {
	update := func(statement string) func(*User, Result) error {
		return func(u *User, _ Result) error {
			db, err := sql.Open("sqlite", (&url.URL{Scheme: "file", Path: u.Data("drydock.db")}).String())
			if err != nil {
				return err
			}
			defer db.Close()
			_, err = db.Exec(statement)
			return err
		}
	}
	for want, tamper := range map[string]func(*User, Result) error{
		"another verdict": update(`UPDATE runs SET state = replace(state, '"failed"', '"passed"')`),
		"another order":   update(`UPDATE orders SET body = replace(body, 'false', 'true')`),
		"signature":       func(u *User, _ Result) error { return os.Remove(u.Data("key")) },
		"damaged": func(u *User, r Result) error {
			patch, _ := r.Artifact(run.PatchFile)
			return os.WriteFile(u.Data("blobs", "sha256", patch.SHA256), []byte("other"), 0o600)
		},
	} {
		t.Run(want, func(t *testing.T) {
			t.Parallel()
			u := NewUser(t)
			r := u.Run(Script(Repo(t, nil), "echo x >x", Order{"checks": Checks("false")})).Want(run.Failed, run.ReasonChecks)
			if err := tamper(u, r); err != nil {
				t.Fatal(err)
			}
			refused := u.Drydock("verify", r.ID)
			if Contains(t, refused.Stderr, want); refused.Code != 2 {
				t.Error(refused)
			}
		})
	}
}

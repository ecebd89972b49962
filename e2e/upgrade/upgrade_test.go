// Package upgrade_test opens what each release stored. testdata/make.sh makes the archive of a new one.
package upgrade_test

import (
	"encoding/json"
	"path/filepath"
	"testing"

	. "github.com/drydock/drydock/e2e/harness"
	"github.com/drydock/drydock/pkg/run"
)

func TestMain(m *testing.M) { Main(m) }

func TestWhatAReleaseStoredOpensWhole(t *testing.T) {
	archives, _ := filepath.Glob("testdata/*.tar.gz")
	if len(archives) == 0 {
		t.Fatal("no archive")
	}
	for _, archive := range archives {
		t.Run(filepath.Base(archive), func(t *testing.T) {
			u := NewUser(t)
			Sh(t, ".", `mkdir -p "$2" && tar --xattrs --numeric-owner -xzf "$1" -C "$2"`, archive, u.Home)
			Contains(t, u.Must("diff", "last"), "+two")
			Contains(t, u.Must("logs", "last"), "grep two file")
			Contains(t, u.Must("verify", "last"), "passed")
			if filepath.Base(archive) != "1.tar.gz" { // The first release had no suites.
				Contains(t, u.Must("suite", "list"), "stored")
				var idle run.Run
				if err := json.Unmarshal([]byte(Sh(t, u.Home, "cat idle.json")), &idle); err != nil {
					t.Fatal(err)
				}
				Contains(t, u.Must("verify", idle.ID), "The verdict holds.")
			}

			s := u.Serve()
			remote := s.Remote(AdminToken)
			Contains(t, s.Remote(Sh(t, u.Home, "cat token")).Must("runs", "--json"), "[]")
			const script = `cat file ignored NOTES ~/note; echo $GREETING; ls . dir`
			if got := remote.Must("workspace", "exec", "w", "--", "sh", "-c", script); got != "one\nthree\nkept\nA document.\nhome\nhello\n.:\nNOTES\ndir\nfile\nignored\n\ndir:\nnew\n" {
				t.Errorf("the workspace has %q", got)
			}
			Contains(t, remote.Must("workspace", "log", "w"), "echo three")
			remote.Run(Script(Repo(t, Files{"a": ""}), `test ${#TOKEN} = 14 && grep document NOTES`, Order{"template": "own", "secrets": []Order{{"name": "TOKEN", "env": "TOKEN"}}})).Want(run.Unchanged, "")
		})
	}
}

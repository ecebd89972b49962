package publish

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/drydock/drydock/internal/git"
	"github.com/drydock/drydock/internal/git/gittest"
	"github.com/drydock/drydock/internal/testkit/need"
	"github.com/drydock/drydock/pkg/run"
)

func TestWhoACommitIsFrom(t *testing.T) {
	bot, ada := git.Person{Name: "bot", Email: "b@example.com"}, git.Person{Name: "ada", Email: "a@example.com"}
	for _, c := range []struct {
		key        string
		integrated bool
		user       git.Committer
		want       string
	}{
		{"", true, git.Committer{}, "bot bot false"}, {"key", true, git.Committer{Person: ada, Signs: true}, "bot bot true"},
		{"", true, git.Committer{Person: ada}, "bot bot false"}, {"", true, git.Committer{Person: ada, Signs: true}, "bot ada true"},
		{"", false, git.Committer{Person: ada}, "ada ada false"}, {"", false, git.Committer{}, "bot bot false"},
	} {
		s := chooseSigner(bot, c.key, c.integrated, c.user)
		if got := fmt.Sprint(s.author.Name, " ", s.committer.Name, " ", s.signs()); got != c.want {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}

// ECDSA signs differently each time, as GPG does.
func TestASignedCommitIsFoundAgain(t *testing.T) {
	dir := t.TempDir()
	keyFile := filepath.Join(dir, "key")
	if out, err := exec.Command(need.Program(t, "ssh-keygen"), "-q", "-t", "ecdsa", "-N", "", "-f", keyFile).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	private, _ := os.ReadFile(keyFile)
	public, _ := os.ReadFile(keyFile + ".pub")
	r := gittest.Init(t, t.TempDir())
	base := r.Commit("a", "a")
	unsigned, err := commitDiff(t, r, base, r.Commit("a", "b"))
	if err != nil {
		t.Fatal(err)
	}
	r.Git("commit", "--quiet", "--amend", "-m", "Mine")
	repo := git.Repo{GitDir: filepath.Join(r.Dir, ".git")}
	if found, err := findTwin(t.Context(), repo, unsigned, "HEAD"); found != "" || err != nil {
		t.Errorf("a person's commit of the same files is taken for the run's: %s, %v", found, err)
	}
	signed, err := signer{key: string(private)}.sign(t.Context(), repo, unsigned)
	if err != nil {
		t.Fatal(err)
	}
	r.Write("signers", "d@example.com "+string(public))
	r.Git("-c", "gpg.ssh.allowedSignersFile="+filepath.Join(r.Dir, "signers"), "verify-commit", signed)
	theirs := r.Git("commit-tree", "-m", "Later", "-p", signed, base+"^{tree}")
	if found, err := findTwin(t.Context(), repo, unsigned, theirs); found != signed {
		t.Errorf("got %q, %v; want %s", found, err, signed)
	}
}

func TestAStatusSaysVerdictAndProof(t *testing.T) {
	passed := run.Outcome{Status: run.Passed}
	for want, r := range map[string]run.Run{
		"Passed, proven by 2 tests": {Outcome: passed, Proof: &run.Proof{Status: run.Proven, TestCount: 2}},
		"Passed, unproven: long":    {Outcome: passed, Proof: &run.Proof{Status: run.Unproven, Message: strings.Repeat("long", 100)}},
		"Passed, with no proof":     {Outcome: passed},
		"Needs review: no test":     {Outcome: run.Outcome{Status: run.NeedsReview, Reason: run.ReasonUnproven}},
	} {
		if got := statusLine(r); !strings.HasPrefix(got, want) || len(got) > maxStatus {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

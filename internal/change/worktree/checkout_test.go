package worktree_test

import (
	"os/exec"
	"testing"

	"github.com/drydock/drydock/internal/change/worktree"
)

func TestWhichSourcesAreACheckouts(t *testing.T) {
	dir := t.TempDir()
	prepare := exec.Command("sh", "-ec", `git init -q other; git init -q mine; cd mine; mkdir sub; git init -q nested
		git -c user.name=a -c user.email=a@b commit -q --allow-empty -m first; git worktree add -q ../linked; git remote add up git@example.com:Org/repo.git`)
	prepare.Dir = dir
	if output, err := prepare.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	checkout := worktree.Around(t.Context(), dir+"/mine/sub")
	for source, want := range map[string]bool{
		dir + "/mine": true, dir + "/mine/sub": true, dir + "/linked": true, "file://" + dir + "/mine": true, "https://example.com/org/repo": true,
		dir + "/other": false, dir + "/mine/nested": false, dir + "/gone": false, dir: false, "mine": false, "https://example.com/org/repo2": false,
	} {
		if got := checkout.IsSource(t.Context(), source); got != want {
			t.Errorf("%s: got %v", source, got)
		}
	}
}

package cli

import (
	"os/exec"
	"path/filepath"
	"testing"
)

func TestTheProjectAroundADirectory(t *testing.T) {
	root, _ := filepath.EvalSymlinks(t.TempDir())
	t.Setenv("HOME", root+"/home")
	prepare := exec.Command("sh", "-ec", `git init -q repo; git init -q home; mkdir -p plain home/notes repo/a/b repo/out/x repo/own/c
		echo out >repo/.gitignore; touch repo/drydock.yaml repo/own/drydock.yaml`)
	prepare.Dir = root
	if output, err := prepare.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	for dir, want := range map[string]string{
		"repo": "repo ", "repo/a/b": "repo a/b", "repo/own": "repo/own ", "repo/own/c": "repo/own c", "repo/out/x": "repo/out/x ", "plain": "plain ", "home/notes": "home/notes ",
	} {
		if top, below := projectAround(t.Context(), root+"/"+dir); top+" "+below != root+"/"+want {
			t.Errorf("%s: got %s, %q", dir, top, below)
		}
	}
}

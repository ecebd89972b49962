package gitguard_test

import (
	"os"
	"os/exec"
	"testing"

	"github.com/drydock/drydock/internal/change/gitguard"
)

func TestWhatAnAgentMayChange(t *testing.T) {
	dir := t.TempDir()
	prepare := exec.Command("sh", "-ec", `git init -q; git config core.hooksPath tools/hooks; git config include.path ../shared.conf
		git init -q --bare fixtures/bare; mkdir sub; echo 'gitdir: ../.git/modules/sub' >sub/.git`)
	prepare.Dir = dir
	if output, err := prepare.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		t.Fatal(err)
	}
	defer root.Close()
	config, _ := root.ReadFile(".git/config")
	type change struct {
		name    string
		kind    gitguard.Kind
		content string
	}
	const file, directory, link, nothing = gitguard.File, gitguard.Directory, gitguard.Link, gitguard.Nothing
	for want, changes := range map[bool][]change{
		true: {
			{"src/config", file, "x"}, {"hooks/use.js", file, "x"}, {"docs/HEAD", file, "A heading."}, {"tools", directory, ""}, {"tools/other", file, ""},
			{".git/index", file, ""}, {".git/objects/ab/cd", file, ""}, {".git/refs/heads/config", file, ""}, {".git/logs/HEAD", file, ""}, {".git/ORIG_HEAD", nothing, ""},
			{".git/modules/vendor/lib/index", file, ""}, {".git/config", file, string(config) + "[user]\nname = A"},
			{"new/.git", directory, ""}, {"new/.git/HEAD", file, "ref: refs/heads/main"}, {"new/.git/config", file, "[core]\nbare = false"}, {"new/.git/hooks/update.sample", file, ""},
			{"fixtures/bare/refs/heads/main", file, ""},
		},
		false: {
			{".git/config", file, string(config) + "[core]\nfsmonitor = x"}, {".git/config", file, "[core]\nbare = false"}, {".git/config", file, "[broken"}, {".git/config", nothing, ""},
			{".git/CONFIG", file, ""}, {".GIT/config", file, ""}, {".git/config.worktree", file, ""}, {".git/commondir", file, ""},
			{".git/hooks/post-index-change", file, ""}, {".git/hooks", link, ""}, {".git/hooks", nothing, ""}, {".git/refs", link, ""}, {".git/info/attributes", file, ""},
			{".git/objects/info/alternates", file, ""}, {".git/rebase-merge/git-rebase-todo", file, ""}, {".git/worktrees/w/commondir", file, ""}, {".git/logs/.git", file, ""},
			{".git/modules/sub/config", file, ""}, {".git/modules/vendor/logs/config", file, ""}, {".git/modules/vendor/refs/hooks/pre-commit", file, ""},
			{".git", nothing, ""}, {".git", file, "gitdir: mine"}, {"new/.git", link, ""}, {"sub/.git", directory, ""}, {"sub/.git/HEAD", file, ""},
			{"HEAD", file, "ref: refs/heads/main"}, {"planted/head", file, "ref: refs/heads/main"}, {"planted/HEAD", link, ""},
			{"fixtures/bare/config", file, "[core]\nworktree = ."}, {"fixtures/bare/hooks/post-index-change", file, ""},
			{"tools/hooks/post-index-change", file, ""}, {"tools", link, ""}, {"shared.conf", file, ""},
		},
	} {
		guard := gitguard.New(t.Context(), root)
		for _, c := range changes {
			if got := guard.Allows(c.name, c.kind, func() []byte { return []byte(c.content) }); got != want {
				t.Errorf("%+v: got %v", c, got)
			}
		}
	}
}

func TestHarmlessName(t *testing.T) {
	for name, want := range map[string]string{
		"report/index.html": "report/index.html", ".gitignore": ".gitignore", "HEAD/notes": "HEAD/notes",
		".git/config": "_.git/config", "a/.GIT./hooks/x": "a/_.GIT./hooks/x", "a/.git": "a/_.git", "bare/HEAD": "bare/_HEAD",
	} {
		if got := gitguard.HarmlessName(name); got != want {
			t.Errorf("%s: got %s", name, got)
		}
	}
}

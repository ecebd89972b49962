package runs_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	. "github.com/drydock/drydock/e2e/harness"
	"github.com/drydock/drydock/pkg/run"
)

// listing describes a tree: names, kinds, link targets, the executable bit and content.
const listing = `find . -name .git -prune -o \( -type l -printf '%p -> %l\n' \) -o \( -type f -perm -100 -printf '%p is executable\n' -exec cksum {} + \) -o \( -type f -exec cksum {} + \) | LC_ALL=C sort`

func TestPatchGivesTheAgentsTree(t *testing.T) {
	repo := Repo(t, Files{
		"a.txt": "one\ntwo\n", "src/b.txt": "b\n", "src/deep/c.txt": "c\n", "run.sh": "#!/bin/sh\n", "file": "file\n", "dir/x": "x\n",
		"committed-crlf.txt": "one\r\ntwo\r\n", "keep.log": "tracked\n",
	})
	Commit(t, repo, Files{".gitattributes": "*.bat text eol=crlf\n*.md text=auto\n", "w.bat": "one\r\ntwo\r\n", ".gitignore": "*.log\n"})
	for name, script := range map[string]string{
		"new, empty and binary":  `echo new >new.txt; : >empty; printf 'a\0b\377' >blob.bin; printf 'no newline' >a.txt`,
		"modes":                  `chmod -x run.sh; chmod +x a.txt`,
		"symlinks":               `ln -s /etc/passwd outside; ln -s src link; rm a.txt; ln -s file a.txt`,
		"odd names":              `echo 1 >'naïve 文.txt'; echo 2 >"$(printf 'tab\there')"; echo 3 >"$(printf 'new\nline')"; echo 4 >'-dash'; echo 5 >':colon'; echo 6 >'q"uote\'; echo 7 >"$(printf 'latin\351')"`,
		"file and directory":     `rm file; mkdir file; echo in >file/in; rm -r dir; echo flat >dir`,
		"directory to symlink":   `rm -r dir; ln -s src dir`,
		"git mv of a directory":  `git mv src lib; echo more >>lib/b.txt`,
		"hard links":             `ln a.txt same.txt; echo three >>same.txt`,
		"line endings":           `printf 'three\r\n' >>committed-crlf.txt; printf 'three\r\n' >>w.bat; printf 'new\r\n' >new.bat`,
		"commits and stashes":    `git checkout -qb other; echo c >>a.txt; git commit -qam work; echo s >>file; git stash -q; echo u >>src/b.txt`,
		"no .git":                `rm -rf .git; echo gone >>a.txt`,
		"a nested repository":    `mkdir sub; cd sub; git init -q; echo n >n.txt`,
		"tracked though ignored": `echo more >>keep.log`,
		"new attributes":         `echo '* -diff' >src/.gitattributes; echo more >>src/b.txt`,
		"unreadable":             `mkdir shut; echo s >shut/s; sh -c "$LIST" >$DRYDOCK_ARTIFACT_DIR/agent; chmod 000 shut; exit`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			u := NewUser(t)
			r := u.Run(Script(repo, "set -e; "+script+`; cd /workspace; sh -c "$LIST" >$DRYDOCK_ARTIFACT_DIR/agent`, Order{
				"workspaceSource": Order{"type": "git", "repository": repo},
				"overrides":       Order{"env": Order{"LIST": listing}},
				"checks":          Checks(`sh -c "$LIST" >$DRYDOCK_ARTIFACT_DIR/verifier`),
			})).Want(run.Passed, "")
			files := r.Files()
			clone := t.TempDir()
			applied := Sh(t, clone, `git clone -q "$1" .; printf %s "$2" | git apply; `+listing, repo, files[run.PatchFile]) + "\n"
			if applied != files["agent"] || files["verifier"] != files["agent"] {
				t.Errorf("the agent left\n%s\nthe verifier saw\n%s\nthe patch gives\n%s\n%s", files["agent"], files["verifier"], applied, files[run.PatchFile])
			}
			if name == "line endings" {
				Lacks(t, files[run.PatchFile], "\n-one")
			}
		})
	}
}

func TestPatchLeavesOutWhatIsNotTheAgents(t *testing.T) {
	t.Parallel()
	repo := Repo(t, Files{".gitignore": "*.log\nout/\n", "lock": "1\n", "test/t": "original\n", "same": "same\n", "sub/.gitignore": "!keep.log\n"})
	r := NewUser(t).Run(Script(repo, `set -e
		echo x >a.log; mkdir -p out node_modules/x __pycache__; echo x >out/x; echo x >node_modules/x/y; echo x >__pycache__/z
		echo x >sub/keep.log; echo 'secret*' >sub/.gitignore2; mkdir new; echo hidden >new/.gitignore; echo x >new/hidden
		touch same generated; cp same /tmp/same; cp /tmp/same same; mkfifo fifo
		echo cheat >test/t; echo more >test/new`, Order{
		"setup": []string{"echo 2 >lock; echo made >generated"}, "protect": []string{"test"},
		"overrides": Order{"files": []Order{{"path": "notes.md", "source": Order{"kind": "inline", "content": "context"}}}},
		"checks":    Checks(`grep -q original test/t && grep -q 2 lock && test -f notes.md && test ! -e a.log -a ! -e out -a ! -e test/new`),
	})).Want(run.Passed, "")
	if want := []string{"new/.gitignore", "sub/.gitignore2", "sub/keep.log"}; !slices.Equal(r.ChangedFiles, want) {
		t.Errorf("changed %q, want %q", r.ChangedFiles, want)
	}
}

func TestPatchOfASparseCheckoutDeletesNothing(t *testing.T) {
	t.Parallel()
	repo := Repo(t, Files{"top": "t\n", "api/a": "a\n", "web/w": "w\n"})
	r := NewUser(t).Run(Script(repo, `test ! -e web && echo more >>api/a`, Order{
		"workspaceSource": Order{"type": "git", "repository": repo, "sparse": []string{"api"}},
	})).Want(run.Passed, "")
	if !slices.Equal(r.ChangedFiles, []string{"api/a"}) {
		t.Errorf("changed %q", r.ChangedFiles)
	}
}

func TestPatchRunsNothingOfTheAgentsOutside(t *testing.T) {
	t.Parallel()
	proof := filepath.Join(t.TempDir(), "ran")
	u := NewUser(t)
	u.Dir = Repo(t, Files{"a": "a\n"})
	r := u.Run(Script(u.Dir, fmt.Sprintf(`set -e; mkdir -p .git/hooks
		for key in core.fsmonitor filter.x.clean filter.x.smudge diff.x.textconv diff.external; do git config $key 'touch %[1]s'; done
		printf '#!/bin/sh\ntouch %[1]s' >.git/hooks/post-index-change; chmod +x .git/hooks/*
		echo '* filter=x diff=x' >.gitattributes; echo b >>a`, proof))).Want(run.Passed, "")
	u.Must("apply", r.ID)
	if _, err := os.Stat(proof); err == nil {
		t.Error("a command from the agent's git configuration ran on the host")
	}
}

func TestPatchIsKeptWhenOneFileIsTooLarge(t *testing.T) {
	t.Parallel()
	r := NewUser(t).Run(Script(Repo(t, Files{"a": "a\n"}), `echo b >>a; truncate -s 1T huge`)).Want(run.Failed, run.ReasonDisk)
	Contains(t, r.Message, "huge", ".gitignore")
	Contains(t, r.Files()[run.PatchFile], "+b")
}

func TestArtifacts(t *testing.T) {
	t.Parallel()
	r := NewUser(t).Run(Script(Repo(t, Files{".gitignore": "out\nmany\n"}), `set -e
		mkdir -p out/deep many; echo agent >out/both; echo a >out/deep/a; ln -s /etc/passwd out/link; mkfifo out/fifo
		echo forged >$DRYDOCK_ARTIFACT_DIR/changes.patch; for i in $(seq 300); do echo $i >many/$i; done`, Order{
		"artifacts": []string{"out", "many/*"}, "checks": Checks("mkdir out; echo verifier >out/both"),
	})).Want(run.Unchanged, "")
	files := r.Files()
	for name, want := range map[string]string{"out/both": "verifier\n", "files/changes.patch": "forged\n", run.PatchFile: "", "out/link": "", "out/fifo": ""} {
		if files[name] != want {
			t.Errorf("%s holds %q, want %q", name, files[name], want)
		}
	}
	Contains(t, files[run.OverflowFile], "out/deep/a", "many/99")
}

package source

import (
	"math/rand/v2"
	"os/exec"
	"testing"
)

// Each commit is a few random edits on the last, and is checked out both ways.
func TestAdvancingGivesWhatAFreshCheckoutGives(t *testing.T) {
	w, random := newWorld(t), rand.New(rand.NewPCG(1, 1))
	repo := w.repo("r")
	sh := func(dir, script string, args ...string) string {
		cmd := exec.Command("sh", append([]string{"-c", script, "sh"}, args...)...)
		cmd.Dir = dir
		return string(must(cmd.Output()))
	}
	const describe = `find . -name .git -prune -o -type f -perm -100 -print -o -print -type l -exec readlink {} \; | sort; find . -name .git -prune -o -type f -exec cksum {} + | sort`
	names := []string{"a", "a/b", "a/b/c", "d e", "d e/\xff", "-f", "g.crlf"}
	edits := []string{`echo x >>"./$1"`, `mkdir -p "./$1"; echo y >"./$1/new"`, `rm -rf "./$1"`, `rm -rf "./$1"; echo z >"./$1"`, `rm -rf "./$1"; ln -s /nowhere/at/all "./$1"`, `chmod +x "./$1"`}
	sh(repo.Dir, `echo '*.crlf text eol=crlf' >.gitattributes; echo same >same`)
	var last workspace
	for i := range 12 {
		for range 3 {
			sh(repo.Dir, edits[random.IntN(len(edits))]+"; true", names[random.IntN(len(names))])
		}
		repo.Git("add", "-A")
		repo.Git("commit", "--allow-empty", "-m", "Edit")
		w.earlier = nil
		fresh := w.get(w.remote("r"))
		if i == 0 {
			last = fresh
			continue
		}
		before := sh(last.Dir, describe)
		w.earlier = &Earlier{Checkout: last.Checkout, WorkDir: last.Dir, BaseGitDir: last.base.Dir}
		next := w.get(w.remote("r"))
		equal(t, "advanced", next.Advanced, true)
		equal(t, "files", sh(next.Dir, describe), sh(fresh.Dir, describe))
		equal(t, "shared", sh(next.Dir, `test same -ef "$1/same" && echo yes`, last.Dir), "yes\n")
		equal(t, "the earlier files", sh(last.Dir, describe)+last.Git("diff-files"), before)
		last = next
	}

	repo.Git("checkout", "--orphan", "stranger")
	repo.Git("commit", "-m", "Unrelated")
	equal(t, "advanced from no ancestor", w.get(w.remote("r")).Advanced, false)
}

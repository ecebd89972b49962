package worktree_test

import (
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/drydock/drydock/internal/change/worktree"
)

func TestMain(m *testing.M) {
	for _, name := range []string{"GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM"} {
		_ = os.Setenv(name, os.DevNull)
	}
	m.Run()
}

func sh(t *testing.T, dir, script string) string {
	t.Helper()
	cmd := exec.Command("sh", "-efc", script)
	cmd.Dir = dir
	output, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v: %s", script, err, output)
	}
	return string(output)
}

// chain returns a checkout, and for each script the change that it and those before it make.
func chain(t *testing.T, scripts ...string) (dir string, changes []worktree.Change) {
	dir = t.TempDir()
	base := strings.TrimSpace(sh(t, dir, `git init -q -b main; git config user.name a; git config user.email a@b
		seq 20 >a; seq 30 40 >b; printf '\0one' >bin; git add -A; git commit -qm start; git rev-parse HEAD`))
	agents := t.TempDir()
	sh(t, agents, "git clone -q "+dir+" .")
	for _, script := range scripts {
		patch := sh(t, agents, script+"; git add -A; git diff --cached --binary --full-index -M")
		changes = append(changes, worktree.Change{
			Digest: fmt.Sprintf("%x", sha256.Sum256([]byte(patch))), Base: base,
			Patch: func() (io.ReadCloser, error) { return io.NopCloser(strings.NewReader(patch)), nil },
		})
	}
	return dir, changes
}

// open opens the last of some changes.
func open(t *testing.T, dir string, changes []worktree.Change) *worktree.Target {
	t.Helper()
	target, err := worktree.Open(t.Context(), dir, changes[len(changes)-1], changes[:len(changes)-1])
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = target.Close() })
	return target
}

func TestApplyBringsWhatIsMissing(t *testing.T) {
	const two, ten = "sed -i s/^2$/two/ a", "sed -i s/^10$/ten/ a"
	for name, c := range map[string]struct {
		prepare, first, user, second string
		threeWay                     bool
		refusal, show, want          string
	}{
		"the same line again":                 {first: two, second: "sed -i s/two/TWO/ a", show: "grep [a-zA-Z] a", want: "TWO"},
		"after a commit":                      {first: two, user: "git commit -qam one", second: ten, show: "grep [a-z] a", want: "two ten"},
		"after a reset":                       {first: two, user: "git checkout -q .; echo mine >>a", second: ten, show: "grep [a-z] a", want: "two ten mine"},
		"beside the user's edit":              {first: two, user: "sed -i s/^3$/mine/ a", second: ten, show: "grep [a-z] a", want: "two mine ten"},
		"the user's word on a line":           {first: two, user: "sed -i s/two/mine/ a", second: ten, show: "grep [a-z] a", want: "mine ten"},
		"an edited new file":                  {first: "seq 9 >c", user: "sed -i s/1/mine/ c", second: "echo more >>c", show: "grep [a-z] c", want: "mine more"},
		"a file that is taken back":           {first: two + "; echo c >c", second: "rm c; git checkout -q HEAD a; echo d >d", show: "git status --short", want: "?? d"},
		"a hunk that is taken back":           {first: two + ";" + ten, user: "echo mine >>a", second: "sed -i s/ten/10/ a", show: "grep [a-z] a", want: "two mine"},
		"a rename, then an edit":              {first: "mv b c", second: "echo more >>c", show: "ls; tail -1 c", want: "a bin c more"},
		"an edit, then a rename":              {first: "echo more >>b", second: "mv b c", show: "ls; tail -1 c", want: "a bin c more"},
		"two renames":                         {first: "mv b c", second: "mv c d", show: "ls; tail -1 d", want: "a bin d 40"},
		"a new file in a moved one's place":   {first: "mv b c", user: "echo mine >b", second: two, show: "cat b; tail -1 c; grep [a-z] a", want: "mine 40 two"},
		"a new file in a deleted one's place": {first: "rm b", user: "echo mine >b", second: two, show: "cat b; grep [a-z] a", want: "mine two"},
		"a moved file that is back, edited":   {first: "mv b c", user: "git checkout -q b; echo mine >>b", second: two, refusal: "same lines of b", show: "tail -1 b", want: "mine"},
		"a mode, then an edit":                {first: "chmod +x a", second: two, show: "test -x a; grep [a-z] a", want: "two"},
		"a binary file twice":                 {first: `printf '\0two' >bin`, second: `printf '\0three' >bin`, show: `tr -d '\0' <bin`, want: "three"},
		"a file becomes a directory":          {first: "echo c >c", second: "rm c; mkdir c; echo d >c/d", show: "cat c/d", want: "d"},
		"a directory becomes a link":          {first: "mkdir d; echo f >d/f", second: "mv d e; ln -s e d", show: "readlink d; cat e/f", want: "e f"},
		"a link becomes a directory":          {first: "mkdir e; echo f >e/f; ln -s e d", second: "rm d; cp -r e d", show: "test ! -L d; cat d/f", want: "f"},
		"a link that leads outside":           {first: "ln -s /nowhere d", second: "rm d; mkdir d; echo f >d/f", show: "cat d/f", want: "f"},
		"a link is moved":                     {first: "ln -s a l", second: "ln -sf b l", show: "readlink l", want: "b"},
		"a checkout with CRLF": {
			prepare: "git config core.autocrlf true; rm a; git checkout -q a", first: two, user: `printf 'mine\r\n' >>a`, second: "sed -i s/two/TWO/ a",
			show: `grep [a-zA-Z] a | tr '\r' R`, want: "TWOR mineR",
		},
		"no repository":        {prepare: "rm -rf .git", first: two, user: "echo mine >>a", second: "sed -i s/two/TWO/ a", refusal: "does not apply", show: "grep [a-z] a", want: "two mine"},
		"no repository, as is": {prepare: "rm -rf .git", first: two, second: "sed -i s/two/TWO/ a", show: "grep [a-zA-Z] a", want: "TWO"},
		"a conflict":           {first: two, user: "sed -i s/two/mine/ a", second: "sed -i s/two/TWO/ a; echo d >d", refusal: "same lines of a", show: "ls; grep [a-zA-Z] a", want: "a b bin mine"},
		"a conflict, merged": {
			first: two, user: "sed -i s/two/mine/ a", second: "sed -i s/two/TWO/ a; echo d >d", threeWay: true, refusal: "conflicts in a",
			show: "git status --short; grep [a-zA-Z] a", want: "M a A d <<<<<<< ours mine TWO >>>>>>> theirs",
		},
		"an edited file that is taken back": {first: "echo c >c", user: "echo mine >>c", second: "rm c; " + two, refusal: "same lines of c", show: "cat c", want: "c mine"},
		"what is staged apart stays": {
			first: two, user: "echo staged >>a; git add a; sed -i /staged/d a", second: ten, threeWay: true, show: "git show :a | tail -1; grep [a-z] a", want: "staged two ten",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir, changes := chain(t, c.first, c.second)
			sh(t, dir, c.prepare)
			if _, err := open(t, dir, changes[:1]).Apply(t.Context(), false); err != nil {
				t.Fatal(err)
			}
			sh(t, dir, c.user)
			_, err := open(t, dir, changes).Apply(t.Context(), c.threeWay)
			if (err == nil) != (c.refusal == "") || !strings.Contains(fmt.Sprint(err), c.refusal) {
				t.Errorf("got %v, want %q", err, c.refusal)
			}
			if got := strings.Join(strings.Fields(sh(t, dir, c.show)), " "); got != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}

func TestALineThatTheUserRewroteDoesNotPassForDeleted(t *testing.T) {
	dir, changes := chain(t, "sed -i /^5$/d a")
	sh(t, dir, "sed -i s/^5$/mine/ a")
	if paths, err := open(t, dir, changes).Apply(t.Context(), false); err == nil {
		t.Errorf("applied %v", paths)
	}
}

func TestDriftIsWhatDiffersFromTheCheckedFiles(t *testing.T) {
	for user, want := range map[string]string{
		"echo junk >junk":                      "false []",
		"git commit -qam applied":              "true []",
		"echo more >>b; git commit -qm b b":    "true [b]",
		"echo more >>a; rm bin":                "false [a bin]",
		"git rm -q --cached b; touch -d 0 bin": "false []",
	} {
		dir, changes := chain(t, "sed -i s/^2$/two/ a")
		target := open(t, dir, changes)
		if _, err := target.Apply(t.Context(), false); err != nil {
			t.Fatal(err)
		}
		sh(t, dir, user)
		drift, err := target.Drift(t.Context())
		if got := fmt.Sprint(drift.Head != "", drift.Files); err != nil || got != want {
			t.Errorf("%s: got %s, %v", user, got, err)
		}
	}
}

func TestApplyOnANewBaseTakesBackWhatThatLacks(t *testing.T) {
	dir, changes := chain(t, "echo kept >c; echo undone >d; echo undone >>b", "rm c d; git checkout -q HEAD b; echo e >e")
	if _, err := open(t, dir, changes[:1]).Apply(t.Context(), false); err != nil {
		t.Fatal(err)
	}
	changes[1].Base = strings.TrimSpace(sh(t, dir, "git add c; git commit -qm part; git rev-parse HEAD"))
	if _, err := open(t, dir, changes).Apply(t.Context(), false); err != nil {
		t.Fatal(err)
	}
	if got := sh(t, dir, "git status --short"); got != "?? e\n" {
		t.Errorf("got %q", got)
	}
}

func TestABranchGrowsOnlyFromItsOwnCommits(t *testing.T) {
	dir, changes := chain(t, "mv b c; echo '*.x text' >.gitattributes", `printf '\0two' >bin`, "rm a")
	branch := func(name string, count int) error {
		_, err := open(t, dir, changes[:count]).Branch(t.Context(), name, func(string) string { return changes[count-1].Digest })
		return err
	}
	sh(t, dir, "echo staged >>a; git add a; echo mine >>a")
	for _, count := range []int{1, 2, 2} {
		if err := branch("fix", count); err != nil {
			t.Fatal(err)
		}
	}
	if got := sh(t, dir, "git log --format= --name-status main..fix; git status --short --branch"); got != "M\tbin\nA\t.gitattributes\nR100\tb\tc\n## main\nMM a\n" {
		t.Errorf("got %q", got)
	}
	sh(t, dir, "git worktree add -q linked fix; cd linked; echo mine >>c; git commit -qa --amend --no-edit; git switch -q --detach")
	for _, name := range []string{"fix", "main", "two..dots", "-f", "@{-1}"} {
		if branch(name, 3) == nil {
			t.Errorf("%s was taken", name)
		}
	}
}

package bench_test

import (
	"flag"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	. "github.com/drydock/drydock/e2e/harness"
	"github.com/drydock/drydock/internal/base/tree"
	"github.com/drydock/drydock/internal/build/ecosystem"
	"github.com/drydock/drydock/internal/verdict/testedit"
	"github.com/drydock/drydock/pkg/order"
	"github.com/drydock/drydock/pkg/run"
)

var (
	checkoutDir = flag.String("checkout", "", "a git repository to measure")
	fixCommit   = flag.String("commit", "HEAD", "a commit of it that changes both code and tests; its parent is the base")
	ownCheck    = flag.String("check", "", "its check, in place of the detected ones")
	otherDir    = flag.String("after", "", "another repository on the same toolchain, to be run first for the last row")
)

// BenchmarkCheckout times orders on any repository, in turn with the same checks by hand. Run it with -benchtime 1x.
func BenchmarkCheckout(b *testing.B) {
	if *checkoutDir == "" {
		b.Skip("give -checkout")
	}
	var t table
	defer t.print(b)
	c := newCheckout(b)
	firstRun := func(b *testing.B, name string, target float64, prepare func(*User)) {
		var u *User
		times := race(*samples/4, side{func() { u = NewUser(b); prepare(u); syscall.Sync() }, func() { c.order(u, c.code) }}, side{c.forget, c.coldByHand})
		t.within(name, times[0], times[1], target)
	}
	b.Run("first", func(b *testing.B) { firstRun(b, "First run", 1.1, func(*User) {}) })
	b.Run("second", func(b *testing.B) {
		if *otherDir == "" {
			b.Skip("give -after")
		}
		firstRun(b, "First run, after another repository's", 0.6, func(u *User) { u.Run(Script(*otherDir, "true", Order{"checks": nil})) })
	})
	b.Run("warm", func(b *testing.B) {
		u := NewUser(b)
		c.order(u, c.code)
		c.forget()
		c.coldByHand()
		for _, row := range []struct {
			name, patch string
			target      float64
		}{{"An edit", c.code, 1.2}, {"An edit and a test", c.whole, 2}} {
			ours, byHand := func() { c.order(u, row.patch) }, side{func() { c.editByHand(row.patch) }, c.checkByHand}
			times := race(*samples, side{run: ours}, byHand)
			t.withinPlus(row.name, times[0], times[1], row.target)
			times = race(*samples, side{c.commit, ours}, byHand)
			t.withinPlus(row.name+", at a new commit", times[0], times[1], row.target+0.5)
		}
	})
}

// checkout is a copy of a repository at the commit before a fix, and the place where that is worked on by hand.
type checkout struct {
	b           *testing.B
	dir, hand   string
	code, whole string // The fix as patches, without its tests and with them.
	file        string // Of its code. Each run adds a new comment to it, so that no cache has seen the result.
	plan        ecosystem.Plan
	checks      []order.Command
	comments    int
	verdicts    map[string]run.Status // By patch.
}

func newCheckout(b *testing.B) *checkout {
	c := &checkout{b: b, dir: filepath.Join(TempDir(b), "source"), hand: TempDir(b), verdicts: map[string]run.Status{}}
	fix := Sh(b, *checkoutDir, `git rev-parse "$1"`, *fixCommit)
	Sh(b, *checkoutDir, `git clone -q --no-checkout . "$1"; cd "$1"; git checkout -q -B base "$2^"`, c.dir, fix)
	code := slices.DeleteFunc(strings.Split(Sh(b, c.dir, `git diff --name-only HEAD "$1"`, fix), "\n"), testedit.IsTest)
	source := slices.IndexFunc(code, func(file string) bool { return commentMarks[path.Ext(file)] != "" })
	if source < 0 {
		b.Fatalf("%s changes no code", fix)
	}
	c.file = code[source]
	c.whole = Sh(b, c.dir, `git diff --binary HEAD "$1"; echo .`, fix)
	c.code = Sh(b, c.dir, `fix=$1; shift; git diff --binary HEAD "$fix" -- "$@"; echo .`, append([]string{fix}, code...)...)
	c.plan = ecosystem.Detect(os.DirFS(c.dir), nil)
	for _, check := range c.plan.Checks {
		c.checks = append(c.checks, check.Command)
	}
	if *ownCheck != "" {
		c.checks = []order.Command{order.Shell(*ownCheck)}
	}
	return c
}

var commentMarks = map[string]string{".go": "//", ".js": "//", ".mjs": "//", ".ts": "//", ".rs": "//", ".c": "//", ".cpp": "//", ".java": "//", ".py": "#", ".rb": "#"}

// comment returns a script that makes the file unlike any that was seen before.
func (c *checkout) comment() string {
	c.comments++
	return fmt.Sprintf("printf '\\n%s Edit %d.\\n' >>'%s'\n", commentMarks[path.Ext(c.file)], c.comments, c.file)
}

func (c *checkout) edit(patch string) string {
	return "git apply -C1 --unidiff-zero <<'END OF THE PATCH'\n" + strings.TrimSuffix(patch, ".") + "END OF THE PATCH\n" + c.comment()
}

// commit moves the base on, in the same file that the fix changes.
func (c *checkout) commit() { Sh(c.b, c.dir, c.comment()+"git commit -qam More") }

// order has a script make the change, and sees to it that the verdict on one patch is always the same.
func (c *checkout) order(u *User, patch string) {
	fields := Order{"checks": nil}
	if *ownCheck != "" {
		fields["checks"] = Checks(*ownCheck)
	}
	r := u.Run(Script(c.dir, "set -e\n"+c.edit(patch), fields))
	if earlier, known := c.verdicts[patch]; !known {
		fmt.Printf("%s: %s, %s\n", path.Base(*checkoutDir), r.Status, r.Message)
	} else if earlier != r.Status {
		c.b.Fatalf("it was %s before: %v", earlier, r)
	}
	if c.verdicts[patch] = r.Status; len(r.Checks) == 0 {
		c.b.Fatal(r)
	}
}

// byHand runs a script with a home directory that has only the machine's settings and toolchains.
func (c *checkout) byHand(script string) {
	const enter = `export RUSTUP_HOME="${RUSTUP_HOME:-$HOME/.rustup}" PYENV_ROOT="${PYENV_ROOT:-$HOME/.pyenv}" npm_config_userconfig="$HOME/.npmrc"
export HOME="$PWD/home" TMPDIR="$PWD/tmp" CI=true; mkdir -p home tmp work; unset CARGO_HOME GOCACHE GOMODCACHE GOPATH XDG_CACHE_HOME
export PATH="$HOME/.local/bin:$PWD/work/.venv/bin:$PATH"; cd work; `
	Sh(c.b, c.hand, enter+`script=$1; shift; env "$@" sh -ec "$script" >../output 2>&1 || { tail -n 30 ../output; exit 1; }`, append([]string{script}, c.plan.Env...)...)
}

func (c *checkout) forget() {
	if err := tree.Remove(c.hand); err != nil {
		c.b.Fatal(err)
	}
	Sh(c.b, "/", `mkdir "$1"; sync`, c.hand)
}

func (c *checkout) coldByHand() {
	c.byHand("git clone -q --depth 100 'file://" + c.dir + "' .")
	for _, command := range c.plan.Setup {
		c.byHand(command.String())
	}
	c.byHand(c.edit(c.code))
	c.checkByHand()
}

func (c *checkout) editByHand(patch string) {
	c.byHand("git reset -q --hard\n" + strings.Replace(c.edit(patch), "git apply", "git apply --index", 1))
}

// checkByHand goes on after a check that fails, as Drydock does.
func (c *checkout) checkByHand() {
	for _, command := range c.checks {
		c.byHand("(" + command.String() + "\n) || :")
	}
}

package workspaces_test

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	. "github.com/drydock/drydock/e2e/harness"
	"github.com/drydock/drydock/pkg/order"
	"github.com/drydock/drydock/pkg/workspace"
)

func (s *space) background(script string) {
	s.t.Helper()
	must[workspace.Exit](s.t)(s.Exec(s.t.Context(), workspace.Exec{Command: order.Shell(script), Background: true}))
}

func (s *space) await(file string) {
	s.t.Helper()
	Eventually(s.t, file, func() bool { return text(s.Read(s.t.Context(), file, 0, 0)) == "\n" })
}

// authorsOf returns who the commits with a file name, sorted.
func (s *space) authorsOf(file string) (names []string) {
	for _, c := range s.log() {
		if !slices.Contains(c.Files, file) {
			continue
		}
		equal(s.t, c.Shared, len(c.Others) > 0)
		names = append(names, c.Agent)
		for _, other := range c.Others {
			names = append(names, other.Agent)
		}
	}
	slices.Sort(names)
	return names
}

func TestHistoryCreditsALongCommandWithItsOwn(t *testing.T) {
	t.Parallel()
	s := newSpace(t, nil)
	slow, quick := s.session("slow"), s.session("quick")
	var running sync.WaitGroup
	running.Go(func() { slow.sh("echo >first; until test -e /tmp/end; do sleep 0.05; done") })
	s.await("first")
	quick.write("go", "")
	quick.sh("touch /tmp/end")
	running.Wait()
	log := s.log()
	equal(t, fmt.Sprint(log[1].Agent, log[1].Files, log[0].Agent, log[0].Files, len(log), log[0].Shared, log[1].Shared), "slow[first]quick[go] 3 false false")
}

func TestHistoryNamesEverySessionThatCouldHaveWritten(t *testing.T) {
	t.Parallel()
	s := newSpace(t, nil)
	ada, bo, idle := s.session("ada"), s.session("bo"), s.session("idle")
	idle.background("echo >idles; exec sleep 1000")
	s.await("idles")
	ada.sh("mkfifo /tmp/go /tmp/done; (read -r _ </tmp/go; echo >adas; echo >/tmp/done) &")
	bo.sh("echo >alone")
	bo.sh("echo >bos; echo >/tmp/go; read -r _ </tmp/done")
	equal(t, fmt.Sprint(s.authorsOf("alone"), s.authorsOf("adas"), s.authorsOf("bos")), "[bo] [ada bo] [ada bo]")
	equal(t, s.sh("git -C .state log -1 --grep '^Agent: ada' --grep '^Shared: true' --all-match --format=%H"), s.log()[0].ID)
	Contains(t, s.server.Remote(AdminToken).Must("workspace", "log", s.id), "bo or ada", "(shared)")
}

func TestHistoryHoldsOnlyStatesThatWereOnDisk(t *testing.T) {
	t.Parallel()
	s := newSpace(t, Files{"a/token": "t", "z/keep": "", "a/keep": ""})
	// At any moment there is one token, and early is never behind late.
	mover := s.session("mover")
	mover.background(`echo >started; n=0; while :; do mv a/token z/; n=$((n+1)); echo $n >.tmp/n; mv .tmp/n a/early; echo $n >.tmp/n; mv .tmp/n z/late; mv z/token a/; done`)
	s.await("started")
	writer := s.session("writer")
	for i := range 40 {
		writer.write("note", fmt.Sprint(i))
	}
	equal(t, s.Suspend(t.Context()), nil)
	wrong := s.sh(`cd .state; for c in $(git rev-list HEAD); do
		test $(git ls-tree -r --name-only $c | grep -c token) = 1 || echo $c has not one token
		gap=$(( $(git show $c:a/early 2>/dev/null || echo 0) - $(git show $c:z/late 2>/dev/null || echo 0) ))
		test $gap = 0 -o $gap = 1 || echo $c has a gap of $gap
	done`)
	equal(t, wrong, "")
	for _, c := range s.log() {
		if slices.Contains(c.Files, "a/early") && !strings.Contains(fmt.Sprint(c.Agent, c.Others), "mover") {
			t.Errorf("%+v", c)
		}
	}
}

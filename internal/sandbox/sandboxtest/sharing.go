//go:build linux

package sandboxtest

import (
	"archive/tar"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/drydock/drydock/internal/sandbox"
)

// These are what a persistent workspace needs, whose box several callers share.
var sharingTests = []func(*Fixture){
	kitsArriveWhileItRuns, activityNamesWhoRan, pauseHoldsFilesStill, pauseIsNotSeenByAShell, pauseSendsAndLosesNoSignal, passOverLeavesOut, replaceIsAllOrNothing}

func (b *Box) shAs(owner, script string) {
	b.f.Helper()
	cmd := Script(script)
	cmd.Owner = owner
	code, err := b.Exec(b.f.Context(), cmd)
	b.f.Must(err)
	b.f.Equal(code, 0)
}

func (b *Box) activity() sandbox.Activity {
	b.f.Helper()
	activity, err := b.Activity(b.f.Context())
	b.f.Must(err)
	return activity
}

func activityNamesWhoRan(f *Fixture) {
	b := f.openOn(nil)
	b.shAs("brief", "true")
	b.shAs("idle", "mkfifo /tmp/wake; (read -r _ </tmp/wake; echo >/tmp/woke; exec sleep 1000) &")
	f.Equal(b.activity(), sandbox.Activity{Ran: []string{"brief", "idle"}, Alive: []string{"idle"}})
	for len(b.activity().Ran) > 0 { // Until it waits.
		f.Must(f.Context().Err())
	}
	b.shAs("busy", "setsid sh -c 'while :; do :; done' &")
	b.activity()
	f.Equal(b.activity(), sandbox.Activity{Ran: []string{"busy"}, Alive: []string{"busy", "idle"}})
	b.shAs("waker", "echo >/tmp/wake; until test -e /tmp/woke; do :; done")
	f.Equal(b.activity().Ran, []string{"busy", "idle", "waker"})
}

func (b *Box) read(name string) string {
	content, _ := b.ReadFile(b.f.Context(), sandbox.Workspace, name, 1<<20)
	return string(content)
}

func pauseHoldsFilesStill(f *Fixture) {
	b := f.openOn(nil)
	b.shAs("mover", "echo 1 >a; while :; do mv a b; mv b a; echo >>count; done &")
	for range 20 {
		f.Must(b.Paused(f.Context(), []string{"mover"}, func() error {
			count := b.read("count")
			for range 5 {
				f.Equal(b.read("a")+b.read("b"), "1\n")
			}
			f.Equal(b.read("count"), count)
			return nil
		}))
	}
	b.Sh("n=$(wc -l <count); while test $(wc -l <count) = $n; do :; done")
}

// A shell with job control would take a job that it saw stop for one that the user had suspended.
func pauseIsNotSeenByAShell(f *Fixture) {
	b := f.openOn(nil)
	cmd := Script(`set -m; sh -c 'echo >started; until test -e end; do sleep 0.01; done; exit 7'; exit $?`)
	cmd.Owner, cmd.Terminal = "shell", &sandbox.Terminal{Rows: 24, Cols: 80}
	exit := make(chan string)
	go func() { exit <- fmt.Sprint(b.Exec(f.Context(), cmd)) }()
	b.Sh("until test -e started; do sleep 0.01; done")
	for range 50 {
		f.Must(b.Paused(f.Context(), []string{"shell"}, func() error { return nil }))
	}
	b.Sh("touch end")
	f.Equal(<-exit, "7 <nil>")
}

// The loop ends only if each signal arrives, and no other does.
func pauseSendsAndLosesNoSignal(f *Fixture) {
	b := f.openOn(nil)
	cmd := Script(`trap 'exit 1' CONT; trap 'got=$((got+1))' USR1; sent=0; got=0; echo >started
		until test -e end; do kill -USR1 $$; sent=$((sent+1)); test $got = $sent || exit 2; done`)
	cmd.Owner = "shell"
	exit := make(chan string)
	go func() { exit <- fmt.Sprint(b.Exec(f.Context(), cmd)) }()
	b.Sh("until test -e started; do sleep 0.01; done")
	for range 200 {
		f.Must(b.Paused(f.Context(), []string{"shell"}, func() error { return nil }))
	}
	b.Sh("touch end")
	f.Equal(<-exit, "0 <nil>")
}

func passOverLeavesOut(f *Fixture) {
	b := f.openOn(Files{"made/old": "", "cleaned/old": "", "src/old.o": "", "kept": ""})
	narrowly := func() string {
		entries, err := b.ChangedNarrowly(f.Context(), sandbox.Workspace)
		f.Must(err)
		var names []string
		for _, e := range entries {
			names = append(names, e.Path)
		}
		return strings.Join(names, " ")
	}
	b.Sh("touch made/new src/new.o src/new.c turns; mkdir flips; rm -r cleaned src/old.o kept")
	f.Must(b.PassOver(f.Context(), sandbox.Workspace, []string{"made/", "cleaned/", "flips/", "turns"}, false))
	f.Must(b.PassOver(f.Context(), sandbox.Workspace, []string{"src/new.o", "src/old.o"}, true))
	f.Equal(narrowly(), "kept src/new.c")
	b.Sh("touch src/later.c; rm -r turns flips; mkdir turns; touch turns/in flips")
	f.Equal(narrowly(), "flips kept src/later.c src/new.c turns/in")
	f.Must(b.PassOver(f.Context(), sandbox.Workspace, nil, false))
	f.Equal(slices.Contains(strings.Fields(narrowly()), "made/new"), true)
}

func replaceIsAllOrNothing(f *Fixture) {
	b := f.openOn(Files{"a": "old", "dir/file": "old", "flat": "old"})
	staging := sandbox.Staging{Box: b.Box, Root: sandbox.Workspace, Dir: ".tmp/staging"}
	replace := func(last error, more ...string) error {
		return staging.Replace(f.Context(), []string{"dir/file", "flat"}, func(w *tar.Writer) error {
			for _, name := range append([]string{"a", "dir", "flat/in"}, more...) {
				if err := w.WriteHeader(&tar.Header{Name: name, Mode: 0o600, Size: 3}); err != nil {
					return err
				}
				if _, err := io.WriteString(w, "new"); err != nil {
					return err
				}
			}
			return last
		})
	}
	broken := errors.New("the sender hung up")
	f.Equal(errors.Is(replace(broken), broken), true)
	f.Equal(sandbox.Refused(replace(nil, strings.Repeat("x", 256))), true)
	f.Equal(b.Sh("cat a dir/file flat"), "oldoldold")
	f.Must(replace(nil))
	f.Equal(b.Sh("cat a dir flat/in; stat -c %a a; ls -A .tmp"), "newnewnew600")
}

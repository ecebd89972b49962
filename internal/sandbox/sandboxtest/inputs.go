//go:build linux

package sandboxtest

import (
	"fmt"

	"github.com/drydock/drydock/internal/sandbox"
)

var inputTests = []func(*Fixture){observeSeesOpensAndListings, observeKeepsUpOrSaysSo, observeDoubtsAMovedDirectory, observeLeavesOutDirectories, cachesLieOverTheSnapshot}

func (b *Box) observe(script string) sandbox.Inputs {
	b.f.Helper()
	inputs, err := b.Observe(b.f.Context(), func() error {
		b.Sh(script)
		return nil
	})
	b.f.Must(err)
	return inputs
}

func observeSeesOpensAndListings(f *Fixture) {
	b := f.openOn(Files{"read": "x", "a/b/target": "x", "link": "->a/b/target", "listed/file": "x", "other/file": "x", "run": "#!/bin/sh\n", ".git/HEAD": "x"})
	b.Sh("chmod +x run; cat other/file")
	f.Equal(b.observe("cat read link .git/HEAD; ls listed; ./run; test -f other/file"), sandbox.Inputs{
		Opened: []string{".git/HEAD", "a/b/target", "read", "run"}, Listed: []string{"listed"}, Whole: true,
	})
	f.Equal(b.observe("echo *"), sandbox.Inputs{Listed: []string{"."}, Whole: true})
}

// The kernel queues 16,384 events.
func observeKeepsUpOrSaysSo(f *Fixture) {
	inputs := f.openOn(Files{"a": "", "b": "", "last": ""}).observe("i=0; while [ $i -lt 20000 ]; do : <a; : <b; i=$((i+1)); done; : <last")
	if inputs.Whole {
		f.Equal(fmt.Sprint(inputs.Opened), "[a b last]")
	} else {
		f.Equal(inputs.Doubt, "inotify's queue overflowed")
	}
}

func observeDoubtsAMovedDirectory(f *Fixture) {
	b := f.openOn(nil)
	b.Sh("mkdir src; echo x >src/file")
	f.Equal(b.observe("mv src lib; cat lib/file").Whole, false)
}

func observeLeavesOutDirectories(f *Fixture) {
	b := f.openOn(Files{"source": "x", "deps/a/file": "x"})
	inputs, err := b.ObserveOutside(f.Context(), []string{"deps"}, func() error {
		b.Sh("cat source deps/a/file")
		return nil
	})
	f.Must(err)
	f.Equal(inputs, sandbox.Inputs{Opened: []string{"source"}, Whole: true})
}

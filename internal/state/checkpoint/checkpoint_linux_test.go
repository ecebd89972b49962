package checkpoint

import (
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/drydock/drydock/internal/sandbox"
	"github.com/drydock/drydock/internal/sandbox/docker"
	"github.com/drydock/drydock/internal/sandbox/local"
	"github.com/drydock/drydock/internal/sandbox/sandboxtest"
	"github.com/drydock/drydock/internal/state/blob"
	"github.com/drydock/drydock/internal/testkit/dockertest"
	_ "github.com/drydock/drydock/internal/testkit/seeded"
	"github.com/drydock/drydock/internal/testkit/testuser"
	"github.com/drydock/drydock/pkg/order"
)

func TestMain(m *testing.M) {
	sandboxtest.Main()
	_ = flag.Set("rapid.checks", "3") // A default only: the command line is parsed after this.
	os.Exit(m.Run())
}

// describe prints all that a checkpoint promises to keep.
const describe = `find /workspace ~ -mindepth 1 ! -name ` + markFile + ` | sort | while read -r p; do
	printf '%s ' "$p" "$(stat -c %a "$p")"
	if [ -L "$p" ]; then readlink "$p"; elif [ -d "$p" ]; then echo /; else echo "$(stat -c %s "$p") $(head -c 9 "$p" | tr -d '\0') =" $(find /workspace ~ -inum "$(stat -c %i "$p")" | sort); fi
	if [ "$(stat -c %Y "$p")" -lt 1100000000 ]; then stat -c %y "$p"; fi
done`

var base = sandboxtest.Files{"a": "1", "b/a": "2", "b/b/a": "3", "b/b/b": "->a", "c/c/c": "4", ".git/a": "5"}

func edits(t *rapid.T) string {
	name := rapid.Custom(func(t *rapid.T) string {
		parts := rapid.SliceOfN(rapid.SampledFrom([]string{"a", "b", "c"}), 1, 3).Draw(t, "parts")
		return rapid.SampledFrom([]string{"", "", "", "", "~/", ".git/"}).Draw(t, "root") + strings.Join(parts, "/")
	})
	edit := rapid.Custom(func(t *rapid.T) string {
		return strings.NewReplacer("P", name.Draw(t, "p"), "Q", name.Draw(t, "q"), "N", fmt.Sprint(rapid.IntRange(0, 9).Draw(t, "n"))).Replace(rapid.SampledFrom([]string{
			"rm -rf P", "rm -rf P; echo N >P", "mkdir -p $(dirname P); echo N >>P", "rm -rf P; mkdir -p P", "rm -rf P; ln -s /workspace/b P",
			"mv P Q", "cp -R P Q", "ln P Q", "test -f P && chmod 75N P", "rm -rf P; mkdir -p P; echo N >P/a",
			"test -d P && chmod 170N P", "touch -c -d '2001-02-03 04:05:0N' P", "test -L P || truncate -s N0G P", "mkdir -p P; ln a P/link", "echo N >>a",
		}).Draw(t, "edit"))
	})
	return "set +e; exec 2>/dev/null\n" + strings.Join(rapid.SliceOfN(edit, 1, 6).Draw(t, "edits"), "\n") + "\ntrue"
}

// takesAWrite reports whether a file call could write a file by this very name.
func takesAWrite(t *rapid.T, box *sandboxtest.Box, name string) bool {
	e, err := box.Resolve(t.Context(), sandbox.Workspace, name, true)
	return err == nil && e.Path == name && e.Kind != sandbox.Directory
}

func restoresTheSame(t *testing.T, provider sandbox.Provider) {
	f := sandboxtest.NewFixture(t, provider)
	snapshot := f.Snapshot(base)
	rapid.Check(t, func(t *rapid.T) {
		c, box := &Copier{Checkpoint: New(""), Store: blob.Dir(f.NewDir()), Scratch: f.NewDir()}, f.Open(sandbox.Spec{Snapshot: snapshot})
		defer func() { f.Must(box.Close()) }()
		for range 2 { // The second box goes on from what was restored into it.
			for _, script := range rapid.SliceOfN(rapid.Custom(edits), 2, 6).Draw(t, "turns") {
				box.Sh(script)
				f.Must(c.SaveBox(t.Context(), Box{Box: box.Box, Limit: 1 << 20}))
				if name := rapid.SampledFrom([]string{"", "", "a", "b/a", "c/new/a"}).Draw(t, "written"); takesAWrite(t, box, name) {
					f.Must(box.WriteFile(t.Context(), sandbox.Workspace, name, []byte("only"), 0o600))
					f.Must(c.SaveBox(t.Context(), Box{Box: box.Box, Only: sandbox.Workspace + "/" + name, Limit: 1 << 20}))
				}
			}
			want := box.Sh(describe)
			f.Must(box.Close())
			c, box = &Copier{Checkpoint: c.Checkpoint, Store: c.Store, Scratch: c.Scratch}, f.Open(sandbox.Spec{Snapshot: snapshot})
			if err := c.RestoreBox(t.Context(), Box{Box: box.Box}); err != nil {
				t.Fatal(err)
			}
			if got := box.Sh(describe); got != want {
				t.Fatalf("it was\n%s\nand is\n%s", want, got)
			}
		}
	})
}

func TestWhatEachStepKeeps(t *testing.T) {
	f := sandboxtest.NewFixture(t, local.New(local.Config{}))
	snapshot, c := f.Snapshot(base), &Copier{Checkpoint: New(""), Store: blob.Dir(f.NewDir()), Scratch: f.NewDir()}
	box := f.Open(sandbox.Spec{Snapshot: snapshot})
	for _, script := range []string{
		`mkdir -m 700 ~/.ssh; mkdir -p old deep/er/est shut many; echo key >~/.ssh/id; chmod 600 ~/.ssh/id; echo 1 >one; ln one old/two; echo 2 >deep/er/est/f
		 truncate -s 30G holes; echo end >>holes; ln -s one link; echo 3 >shut/f; ln shut/f through; chmod 2500 shut; chmod 711 deep
		 echo 4 >many/0; for i in $(seq 2100); do ln many/0 many/$i; done; touch -h -d '2001-02-03 04:05:06.789' link one deep ~/.ssh`,
		`mv old new`,            // One name of a file moves, and the file does not change.
		`echo more >>~/.ssh/id`, // Its directory does not change.
		`rm deep/er/est/f`,      // All above it is then empty.
	} {
		box.Sh(script)
		f.Must(c.SaveBox(t.Context(), Box{Box: box.Box, Limit: 1 << 20}))
		c.box = stampsOf(t, Box{Box: box.Box}) // Or the next step would have these files too, for being fresh.
	}
	const look = `stat -c '%n %a %h %s %y' ~/.ssh/id one new/two holes link shut/f through many/999; stat -c '%n %a %y' ~/.ssh new deep deep/er deep/er/est shut
		tail -c 4 holes; test "$(stat -c %b holes)" -lt 1000`
	want, twin := box.Sh(look), f.Open(sandbox.Spec{Snapshot: snapshot})
	f.Must(c.RestoreBox(t.Context(), Box{Box: twin.Box}))
	f.Equal(twin.Sh(look), want)
}

func stampsOf(t *testing.T, b Box) map[string]int64 {
	entries, err := b.written(t.Context())
	must(t, err)
	stamps := map[string]int64{}
	for name, e := range entries {
		stamps[name] = e.Stamp
	}
	return stamps
}

func TestAChainLetsGoOfAFileThatWasDeleted(t *testing.T) {
	f := sandboxtest.NewFixture(t, local.New(local.Config{}))
	c, box := &Copier{Checkpoint: New(""), Store: blob.Dir(f.NewDir())}, f.Open(sandbox.Spec{Snapshot: f.Snapshot(base)})
	for _, script := range []string{"head -c 12000000 /dev/urandom >large; echo 1 >small", "rm large"} {
		box.Sh(script)
		f.Must(c.SaveBox(t.Context(), Box{Box: box.Box, Limit: 1 << 30}))
	}
	if needed := neededBytes(t, c); needed > 10_000 {
		t.Errorf("it still needs %d bytes", needed)
	}
}

func TestAsOrdinaryUser(t *testing.T) { testuser.Rerun(t, "WhatEachStepKeeps|ALocalBox") }

func TestALocalBoxIsRestoredAsItWasSaved(t *testing.T) { restoresTheSame(t, local.New(local.Config{})) }

func TestContainers(t *testing.T) {
	engine, err := docker.Connect(docker.Config{Host: dockertest.Start(t).Host, Installation: "test", Cache: t.TempDir()})
	if err != nil {
		t.Fatal(err)
	}
	provider := engine.Provider(order.Sandbox{Container: order.Container{Image: dockertest.Busybox}}, sandbox.Supplies{})
	t.Run("one is restored as it was saved", func(t *testing.T) { restoresTheSame(t, provider) })
	t.Run("only the volume that was saved last is current", func(t *testing.T) {
		f := sandboxtest.NewFixture(t, provider)
		snapshot, c := f.Snapshot(base), &Copier{Checkpoint: New(""), Store: blob.Dir(f.NewDir()), Scratch: f.NewDir()}
		visit := func(volume string, want Age) {
			t.Helper()
			box := Box{Box: f.Open(sandbox.Spec{Snapshot: snapshot, Name: volume}).Box}
			age, err := c.Age(t.Context(), box)
			f.Must(err)
			if f.Equal(age, want); age == Blank {
				f.Must(c.RestoreBox(t.Context(), box))
			}
			f.Must(box.Close())
		}
		made := f.Open(sandbox.Spec{Snapshot: snapshot, Name: "init"})
		made.Sh("echo 1 >made-by-an-init-command")
		f.Must(made.Close())
		visit("one", Blank)
		visit("one", Current)
		visit("two", Blank)
		visit("one", Stale)
		visit("init", Stale)
	})
}

// Its second steps remove old, dropped and the snapshot's a, with the marker that checkpoints had at first.
func TestAnEarlierReleasesCheckpointOpens(t *testing.T) {
	f := sandboxtest.NewFixture(t, local.New(local.Config{}))
	stored, dir := f.NewDir(), f.NewDir()
	must(t, os.CopyFS(stored, os.DirFS("testdata/earlier")))
	text, err := os.ReadFile(filepath.Join(stored, "checkpoint.json"))
	must(t, err)
	c := &Copier{Store: blob.Dir(filepath.Join(stored, "blobs")), Scratch: f.NewDir()}
	must(t, json.Unmarshal(text, &c.Checkpoint))

	must(t, c.RestoreDir(t.Context(), dir))
	f.Equal(fmt.Sprint(slices.Sorted(maps.Keys(c.dir))), "[.wh.x kept new x]")
	box := f.Open(sandbox.Spec{Snapshot: f.Snapshot(base)})
	must(t, c.RestoreBox(t.Context(), Box{Box: box.Box}))
	f.Equal(box.Sh(`echo * $(cat kept x .wh.x new)`), "b c kept new x 2 3 4 6")
}

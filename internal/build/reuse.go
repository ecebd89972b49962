package build

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"reflect"
	"slices"
	"time"

	"github.com/drydock/drydock/internal/base/digest"
	"github.com/drydock/drydock/internal/base/tree"
	"github.com/drydock/drydock/internal/build/setup"
	"github.com/drydock/drydock/internal/build/snapshot"
	"github.com/drydock/drydock/internal/build/source"
	"github.com/drydock/drydock/pkg/order"
)

// setupLife is how long one run of setup serves later commits. It bounds how old an unlocked dependency
// gets, and how far a compiler's cache falls behind.
const setupLife = 24 * time.Hour

// checkedOut says where a new snapshot's files came from.
type checkedOut struct {
	earlier *snapshot.Snapshot // The one that it shares files with, open, or nil.
	changed []string           // The paths in which the two differ.
}

// checkOut writes a new snapshot's files. Those that an earlier snapshot has too are shared with it, under
// the rule that trusts explains.
func (b *Builder) checkOut(ctx context.Context, s *snapshot.Snapshot, resolved source.Resolved) (checkedOut, error) {
	if resolved.Pinned.Type == order.SourceDirectory {
		return checkedOut{}, b.unpackDirectory(ctx, s, resolved.Pinned)
	}
	entries, err := b.Snapshots.List()
	if err != nil {
		return checkedOut{}, err
	}
	var earlier *snapshot.Snapshot
	var from *source.Earlier
	if i := slices.IndexFunc(entries, func(e snapshot.Entry) bool { return e.Origin == s.Origin && e.Intact && e.Line == s.Line }); i >= 0 {
		if earlier, err = b.Snapshots.Open(ctx, entries[i].Key); err == nil {
			b.Defer(earlier.Close)
			from = &source.Earlier{
				Checkout: source.Checkout{Commit: earlier.Commit, Tree: earlier.Tree}, WorkDir: earlier.Workspace(), BaseGitDir: earlier.Base().GitDir, Trusted: s.Line != "",
			}
		}
	}
	checkout, err := b.Fetcher.Checkout(ctx, resolved, from, s.Workspace(), s.Base().GitDir, int64(b.Order.Limits.Disk), b.Log)
	if err != nil {
		return checkedOut{}, sourceFault(err)
	}
	s.Commit, s.Tree = checkout.Commit, checkout.Tree
	// What is written over the checkout, or left out of it, makes it no place to take files from.
	s.Intact = len(checkout.Sparse)+len(b.Order.Overrides.InitCommands)+len(b.PlainFiles()) == 0
	if !checkout.Advanced {
		earlier = nil
	}
	return checkedOut{earlier, checkout.Changed}, nil
}

// reuseSetup gives a snapshot what setup made for an earlier commit, if its record shows that the commits'
// difference cannot matter to it.
func (b *Builder) reuseSetup(ctx context.Context, s, earlier *snapshot.Snapshot, changed []string, commands []order.Command) (reused bool, err error) {
	if s.Recipe, err = b.snapshotKey(ctx, digest.Of(commands)); err != nil {
		return false, err
	}
	if earlier == nil || earlier.Recipe != s.Recipe || time.Since(earlier.Installed) > setupLife || !reflect.DeepEqual(earlier.Detected.Setup, s.Detected.Setup) {
		return false, nil
	}
	if !asksForSameTools(earlier, s) || !maps.Equal(earlier.Defaults.Env, s.Defaults.Env) {
		return false, nil
	}
	before, err := os.OpenRoot(earlier.Workspace())
	if err != nil {
		return false, err
	}
	defer before.Close()
	touches := touchesBetween(before.FS(), os.DirFS(s.Workspace()), changed)
	why := earlier.WhyRunAgain(touches, commands, before.FS())
	if !earlier.Inputs.Whole || len(earlier.Replaced) > 0 { // Even another commit of the same files is then too different.
		why = cmp.Or(why, "setup may depend on the commit")
	}
	if why != "" {
		b.Log.Printf("what setup made for commit %.12s is not used: %s", earlier.Commit, why)
		return false, nil
	}
	for _, name := range earlier.Products {
		_, err := os.Lstat(filepath.Join(s.Workspace(), name))
		if dir := path.Dir(name); !errors.Is(err, fs.ErrNotExist) || !isRealDir(s.Workspace(), dir) || !isRealDir(earlier.Workspace(), dir) {
			return false, nil
		}
	}
	b.Log.Printf("nothing that setup read has changed since commit %.12s, so its dependencies are used", earlier.Commit)
	b.Reused(fmt.Sprintf("the dependencies of commit %.12s", earlier.Commit))
	s.Step, s.Installed, s.Tools = earlier.Step, earlier.Installed, earlier.Tools
	if err := tree.Link(earlier.Home(), s.Home()); err != nil {
		return true, err
	}
	for _, name := range earlier.Products {
		link := os.Link
		if isRealDir(earlier.Workspace(), name) {
			link = tree.Link
		}
		if err := link(filepath.Join(earlier.Workspace(), name), filepath.Join(s.Workspace(), name)); err != nil {
			return true, err
		}
	}
	return true, nil
}

func touchesBetween(before, after fs.FS, changed []string) []setup.Touch {
	touches := make([]setup.Touch, len(changed))
	for i, name := range changed {
		old, oldErr := fs.Lstat(before, name)
		now, err := fs.Lstat(after, name)
		onlyEdited := oldErr == nil && err == nil && old.Mode() == now.Mode() && now.Mode().IsRegular()
		touches[i] = setup.NewTouch(before, name, !onlyEdited)
	}
	return touches
}

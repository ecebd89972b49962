package local

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/drydock/drydock/internal/base/tree"
	"github.com/drydock/drydock/internal/sandbox"
	"github.com/drydock/drydock/internal/sandbox/guest"
	"github.com/drydock/drydock/internal/sandbox/guest/jail"
	"github.com/drydock/drydock/internal/sandbox/guest/wire"
	"github.com/drydock/drydock/internal/sandbox/local/hostview"
	"github.com/drydock/drydock/pkg/order"
)

// defaultPath is what container engines give an image that sets none.
const defaultPath = "PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

// planImage has a box start from its image.
func (b *box) planImage(boot *guest.Boot, spec sandbox.Spec) error {
	settings := b.image.settings
	mounts, files := hostview.ForImage()
	if dir := cmp.Or(settings.Workdir, wire.Workspace); !order.Below(dir, wire.Workspace) {
		files = append(files, jail.Node{Kind: jail.Symlink, Path: dir, Data: wire.Workspace})
	}
	kits := filepath.Join(b.dir, kitsDir)
	boot.Plan.Nodes = slices.Concat(mounts, []jail.Node{{Kind: jail.Bind, Path: wire.Kits, Data: kits}})
	// A snapshot keeps only the workspace and the home. What setup installed elsewhere would be gone
	// without a word, where now installers fail or turn to the home.
	boot.Plan.Image = &jail.Image{Layers: b.image.Dirs(), Replace: files, ReadOnly: spec.Building && spec.Snapshot != ""}
	boot.Env = b.image.Env
	if !slices.ContainsFunc(boot.Env, func(variable string) bool { return strings.HasPrefix(variable, "PATH=") }) {
		boot.Env = append(slices.Clip(boot.Env), defaultPath)
	}
	if !settings.Entrypoint.IsZero() {
		boot.Entrypoint = settings.Entrypoint.Argv(settings.Args...)
	}
	return makeOwned(kits)
}

// removeImageFiles removes what a box with an image keeps in its Spec.Dir only while it runs.
func removeImageFiles(dir string) error {
	writesErr := tree.Remove(filepath.Join(dir, stateDir, jail.ImageDir))
	kitsErr := tree.Remove(filepath.Join(dir, kitsDir))
	return errors.Join(writesErr, kitsErr)
}

// HoldKit implements sandbox.KitHolder. The box's files are hard links, so they outlast the cache's.
func (b *box) HoldKit(_ context.Context, name, dir string) error {
	site := filepath.Join(b.dir, kitsDir, "."+rand.Text())
	defer func() { _ = tree.Remove(site) }() // Or else it goes with the box.
	if tree.Link(dir, site) != nil {         // A workspace may be on another disk.
		if err := tree.Remove(site); err != nil {
			return err
		}
		if err := tree.Copy(dir, site); err != nil {
			return err
		}
	}
	if err := os.Rename(site, filepath.Join(b.dir, kitsDir, name)); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil // Another session has brought it meanwhile.
}

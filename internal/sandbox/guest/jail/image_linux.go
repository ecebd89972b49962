package jail

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/drydock/drydock/internal/sandbox/guest/wire"
)

// maxAccounts bounds an image's passwd and group.
const maxAccounts = 4 << 20

// ownDirs are where the box mounts and writes things of its own. They are in the upper layer before the
// image is mounted, so whatever the image has by these names, a symlink above all, cannot lead elsewhere.
var ownDirs = []string{wire.Workspace, wire.Home, wire.Tmp, wire.Artifacts, wire.Control, wire.Tools, "/proc", "/dev", "/sys", "/etc"}

// mountImage mounts the image at target, under a writable layer that lasts as long as the box.
func mountImage(plan *Plan, target string) error {
	upper, work := filepath.Join(plan.State, ImageDir, UpperDir), filepath.Join(plan.State, ImageDir, WorkDir)
	if err := os.MkdirAll(work, 0o755); err != nil {
		return err
	}
	for _, dir := range ownDirs {
		if err := os.MkdirAll(upper+dir, 0o755); err != nil {
			return err
		}
	}
	return mountOverlay(target, plan.Image.Layers, upper, work, false)
}

// coverImage hides what the image has where the box puts several things of its own.
func (b *builder) coverImage() error {
	for _, path := range []string{"/dev", "/sys", wire.Tools} {
		if err := b.add(Node{Kind: Empty, Path: path}); err != nil {
			return fmt.Errorf("cover the image's %s: %w", path, err)
		}
	}
	return nil
}

// amendImage gives the image an account for the box's user, and the plan's files and links.
func (b *builder) amendImage(image *Image) error {
	// The first line with a number gives it its name and home. The image's own names go on working.
	for path, line := range map[string]string{"/etc/passwd": Account(UID, GID), "/etc/group": Group(GID)} {
		if err := b.replace(Node{Kind: File, Path: path, Data: line + b.readAccounts(path)}); err != nil {
			return fmt.Errorf("add the sandbox's user to %s: %w", path, err)
		}
	}
	for _, node := range image.Replace {
		if err := b.replace(node); err != nil {
			return fmt.Errorf("add %s to the image: %w", node.Path, err)
		}
	}
	return nil
}

// readAccounts returns "" if the image has no such file.
func (b *builder) readAccounts(path string) string {
	how := &unix.OpenHow{Flags: unix.O_RDONLY | unix.O_CLOEXEC, Resolve: unix.RESOLVE_IN_ROOT | unix.RESOLVE_NO_XDEV}
	fd, err := b.open(path, how)
	if err != nil {
		return ""
	}
	f := os.NewFile(uintptr(fd), path)
	defer f.Close()
	text, _ := io.ReadAll(io.LimitReader(f, maxAccounts))
	return string(text)
}

// replace puts a File or a Symlink in the place of whatever the image has there.
func (b *builder) replace(node Node) error {
	name, parent := strings.TrimPrefix(node.Path, "/"), "."
	for part := range strings.SplitSeq(filepath.Dir(name), "/") {
		parent = filepath.Join(parent, part)
		info, err := b.root.Lstat(parent)
		if errors.Is(err, fs.ErrNotExist) {
			err = b.root.Mkdir(parent, 0o755)
		} else if err == nil && !info.IsDir() {
			err = fmt.Errorf("its /%s is a link or a file, and not a directory", parent)
		}
		if err != nil {
			return err
		}
	}
	if err := b.root.RemoveAll(name); err != nil {
		return err
	}
	return b.add(node)
}

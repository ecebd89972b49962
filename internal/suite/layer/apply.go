package layer

import (
	"archive/tar"
	"bufio"
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"syscall"

	"github.com/drydock/drydock/internal/base/archive"
	"github.com/drydock/drydock/internal/change/gitguard"
)

// Withheld lists the entries of a layer that were not applied.
type Withheld struct {
	Edited []string // They would have changed a path that was to be spared.
	Unsafe []string // They could have made git run the agent's code.
}

// Apply lays a layer of the user's own on the directory, but for its entries that would change a path in spare.
func (d Directory) Apply(layer io.Reader, spare []string) (Withheld, error) {
	return d.applyIf(layer, spare, func(member) bool { return true })
}

// ApplyAgents is Apply for a layer that an agent wrote.
func (d Directory) ApplyAgents(ctx context.Context, layer io.Reader, spare []string) (Withheld, error) {
	root, err := os.OpenRoot(d.Path)
	if err != nil {
		return Withheld{}, err
	}
	defer root.Close()
	guard := gitguard.New(ctx, root)
	kinds := map[byte]gitguard.Kind{tar.TypeDir: gitguard.Directory, tar.TypeSymlink: gitguard.Link, tar.TypeLink: gitguard.Link, archive.Gone: gitguard.Nothing}
	return d.applyIf(layer, spare, func(m member) bool { return guard.Allows(m.Name, kinds[m.Typeflag], m.start) })
}

func (d Directory) applyIf(layer io.Reader, spare []string, safe func(member) bool) (withheld Withheld, err error) {
	private, spared := touches(d.private()), touches(spare)
	err = d.apply(layer, func(m member) bool {
		changes := m.Typeflag != tar.TypeDir && (m.Typeflag != archive.Gone || m.old != nil)
		switch {
		case private(m.Name):
		case spared(m.Name):
			if changes {
				withheld.Edited = append(withheld.Edited, m.Name)
			}
		case !safe(m):
			if changes {
				withheld.Unsafe = append(withheld.Unsafe, m.Name)
			}
		default:
			return true
		}
		return false
	})
	return withheld, err
}

// member is an entry of a layer, with what is now at its path.
type member struct {
	*tar.Header
	old     fs.FileInfo
	content *bufio.Reader
}

func (m member) start() []byte {
	text, _ := m.content.Peek(gitguard.MaxContent) // Most files are shorter.
	return text
}

// Add is Apply for the paths that the directory lacks.
func (d Directory) Add(layer io.Reader) error {
	private := touches(d.private())
	return d.apply(layer, func(m member) bool { return m.old == nil && !private(m.Name) })
}

// touches returns a test of whether a path is one of these, lies in one, or holds one.
func touches(names []string) func(string) bool {
	exact, above := setOf(names), map[string]bool{}
	for _, name := range names {
		for ; name != "."; name = path.Dir(name) {
			above[name] = true
		}
	}
	return func(name string) bool {
		for dir := name; dir != path.Dir(dir); dir = path.Dir(dir) {
			if exact[dir] {
				return true
			}
		}
		return above[name]
	}
}

// apply asks of each entry whether it is wanted.
func (d Directory) apply(layer io.Reader, wanted func(member) bool) error {
	root, err := os.OpenRoot(d.Path)
	if err != nil {
		return err
	}
	defer root.Close()
	applier := archive.NewApplier(root)
	defer applier.Close()
	var written []string
	before, content := map[string]fs.FileInfo{}, bufio.NewReaderSize(nil, gitguard.MaxContent)
	err = archive.Each(layer, func(h *tar.Header, raw io.Reader) error {
		h.Name = path.Clean(h.Name)
		content.Reset(raw)
		old, _ := root.Lstat(h.Name)
		if !wanted(member{h, old, content}) {
			return nil
		}
		if h.Typeflag != archive.Gone {
			written, before[h.Name] = append(written, h.Name), old
		}
		return applier.Add(h, content, archive.Layer)
	})
	if err == nil {
		err = applier.Finish()
	}
	if err == nil && os.Geteuid() == 0 {
		err = own(root, written, before)
	}
	if err != nil {
		return fmt.Errorf("write to %s: %w", d.Path, err)
	}
	return nil
}

// own gives what root wrote to whoever had that path before, or else has its directory.
func own(root *os.Root, written []string, before map[string]fs.FileInfo) (err error) {
	for _, name := range written {
		model := before[name]
		if model == nil {
			if model, err = root.Lstat(path.Dir(name)); err != nil {
				return err
			}
		}
		st := model.Sys().(*syscall.Stat_t)
		if err := root.Lchown(name, int(st.Uid), int(st.Gid)); err != nil {
			return err
		}
	}
	return nil
}

// Clashes lists what the directory has where a layer has something else.
func (d Directory) Clashes(layer io.Reader) (names []string, err error) {
	root, err := os.OpenRoot(d.Path)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	err = archive.Each(layer, func(h *tar.Header, content io.Reader) error {
		h.Name = path.Clean(h.Name)
		if old, err := root.Lstat(h.Name); err == nil && !same(root, old, h, content) {
			names = append(names, h.Name)
		}
		return nil
	})
	return names, err
}

func same(root *os.Root, old fs.FileInfo, h *tar.Header, content io.Reader) bool {
	switch {
	case old.Mode().Type() != h.FileInfo().Mode().Type():
		return false
	case h.Typeflag == tar.TypeSymlink:
		target, _ := root.Readlink(h.Name)
		return target == h.Linkname
	case h.Typeflag == tar.TypeReg:
		f, err := root.Open(h.Name)
		if err != nil {
			return false
		}
		defer f.Close()
		ours, theirs := sha256.New(), sha256.New()
		_, ourErr := io.Copy(ours, content)
		_, theirErr := io.Copy(theirs, f)
		return ourErr == nil && theirErr == nil && bytes.Equal(ours.Sum(nil), theirs.Sum(nil))
	}
	return true
}

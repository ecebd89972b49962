package snapshot

import (
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/drydock/drydock/internal/base/tree"
	"github.com/drydock/drydock/internal/build/ecosystem"
	"github.com/drydock/drydock/internal/sandbox"
)

// StandardDate is the date of the files that come from a compiled standard library, and of no others. It is in the future
// for the same reason as a ToolCache's.
var StandardDate = time.Date(2101, time.January, 1, 0, 0, 0, 0, time.UTC)

// EachCached visits the regular files of a tool's cache, which it names as below root.
func (s *Snapshot) EachCached(c ecosystem.ToolCache, visit func(root *os.Root, file string, info fs.FileInfo) error) error {
	root, err := os.OpenRoot(filepath.Join(s.Dir, sandbox.DirOf(c.Root)))
	if err != nil {
		return tree.IgnoreMissing(err)
	}
	defer root.Close()
	for _, glob := range c.Files {
		err := doublestar.GlobWalk(root.FS(), glob, func(file string, entry fs.DirEntry) error {
			if !entry.Type().IsRegular() || !c.Has(file) {
				return nil
			}
			info, err := entry.Info()
			if err != nil {
				return err
			}
			return visit(root, file, info)
		}, doublestar.WithNoFollow())
		if err != nil {
			return err
		}
	}
	return nil
}

// Outdated returns the files of the home directory that were built from the project, and that a difference makes unsafe.
func (s *Snapshot) Outdated(difference Difference) (files []string, err error) {
	for _, c := range s.Detected.Kept {
		if c.Root != sandbox.Home || !difference.Outdates(c) {
			continue
		}
		err := s.EachCached(c, func(_ *os.Root, file string, info fs.FileInfo) error {
			if !info.ModTime().Equal(StandardDate) {
				files = append(files, file)
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	return files, nil
}

// DateCaches gives the files that setup left in the home directory's caches the dates that their tools need.
func (s *Snapshot) DateCaches() error {
	for _, c := range s.Detected.Kept {
		if c.Root != sandbox.Home || c.Date.IsZero() {
			continue
		}
		err := s.EachCached(c, func(root *os.Root, file string, info fs.FileInfo) error {
			if !info.ModTime().Before(c.Date) {
				return nil
			}
			return root.Chtimes(file, c.Date, c.Date)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

package build

import (
	"archive/tar"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/drydock/drydock/internal/base/archive"
	"github.com/drydock/drydock/internal/base/clip"
	"github.com/drydock/drydock/internal/base/digest"
	"github.com/drydock/drydock/internal/base/lazyregexp"
	"github.com/drydock/drydock/internal/base/set"
	"github.com/drydock/drydock/internal/base/tree"
	"github.com/drydock/drydock/internal/build/ecosystem"
	"github.com/drydock/drydock/internal/build/snapshot"
	"github.com/drydock/drydock/internal/job"
	"github.com/drydock/drydock/internal/job/boxes"
	"github.com/drydock/drydock/internal/sandbox"
)

// A compiled standard library serves all of a project's repositories that have the same toolchain. So it is built in a
// sandbox with no network, and none of their files or variables. All that a repository gives is the names of packages.
// It is kept among the snapshots, and is replaced by a larger one when a repository needs more.

const maxStandardPackages = 1000

var (
	standardWord  = lazyregexp.New(`^[\w-][\w/-]{0,99}$`)
	errNoStandard = errors.New("the standard library was not compiled")
)

func standardDirs(s *snapshot.Snapshot) (dirs []string) {
	for _, standard := range s.Detected.Standard {
		dirs = append(dirs, standard.Dir)
	}
	return dirs
}

// openStandard returns the library that there is for the job's toolchain, which may be nil, and the origin that it has.
func (b *Builder) openStandard(ctx context.Context) (library *snapshot.Snapshot, origin string, err error) {
	toolchains, err := b.fingerprint(ctx)
	if err != nil {
		return nil, "", err
	}
	origin = digest.Of("standard library", snapshotFormat, b.Project, toolchains)
	entries, err := b.Snapshots.List()
	i := slices.IndexFunc(entries, func(e snapshot.Entry) bool { return e.Origin == origin })
	if i < 0 {
		return nil, origin, err
	}
	if library, err = b.Snapshots.Open(ctx, entries[i].Key); err == nil {
		b.Defer(library.Close)
	}
	return library, origin, tree.IgnoreMissing(err)
}

// linkStandard gives a new snapshot the library as it is.
func (b *Builder) linkStandard(ctx context.Context, s *snapshot.Snapshot) error {
	if len(s.Detected.Standard) == 0 {
		return nil
	}
	library, _, err := b.openStandard(ctx)
	if library == nil {
		return err
	}
	linked, err := linkAtHome(library, s, standardDirs(s))
	if linked {
		b.Reused("the compiled standard library")
	}
	return err
}

// addStandard sees to it that the library has the packages that a snapshot's projects use, and that their box has them too.
func (b *Builder) addStandard(ctx context.Context, box *boxes.Box, s *snapshot.Snapshot) error {
	for _, standard := range s.Detected.Standard {
		answer := &clip.Tail{Max: 256 << 10}
		if _, err := box.Exec(ctx, "setup", sandbox.Command{Argv: standard.Ask.Argv(), Stdout: answer}); err != nil {
			return err
		}
		words := slices.DeleteFunc(strings.Fields(answer.String()), func(word string) bool { return !standardWord().MatchString(word) })
		if len(words) < 2 {
			continue
		}
		library, err := b.standardWith(ctx, standard, words[0], words[1:])
		if errors.Is(err, errNoStandard) {
			continue // The project has another compiler or other flags, and so compiles its own.
		} else if err != nil {
			return err
		}
		if err := copyStandard(ctx, library, standard, box, s); err != nil {
			return err
		}
	}
	return nil
}

// standardWith returns a library that has these packages.
func (b *Builder) standardWith(ctx context.Context, standard ecosystem.Standard, compiler string, packages []string) (*snapshot.Snapshot, error) {
	smaller, origin, err := b.openStandard(ctx)
	if err != nil {
		return nil, err
	}
	var had []string
	if smaller != nil {
		had = smaller.Packages
	}
	isHad := set.Of(had)
	missing := slices.DeleteFunc(packages, func(name string) bool { return isHad[name] })
	all := slices.Compact(slices.Sorted(slices.Values(slices.Concat(had, missing))))
	if len(missing) == 0 {
		return smaller, nil
	} else if len(all) > maxStandardPackages {
		return nil, errNoStandard
	}
	library, err := b.Snapshots.EnsureLocal(ctx, digest.Of(origin, all), func(library *snapshot.Snapshot) error {
		library.Origin, library.Packages = origin, all
		if smaller != nil {
			if err := tree.Link(smaller.Home(), library.Home()); err != nil {
				return err
			}
		}
		b.Log.Printf("compiling %d packages of the standard library, which other repositories will not have to", len(missing))
		return b.compileStandard(ctx, library, slices.Concat([]string{"sh", "-c", standard.Build, "sh", compiler}, missing))
	})
	if err == nil {
		b.Defer(library.Close)
	}
	return library, err
}

func (b *Builder) compileStandard(ctx context.Context, library *snapshot.Snapshot, argv []string) (err error) {
	if err := os.Mkdir(library.Workspace(), 0o755); err != nil {
		return err
	}
	if err := b.Provider.Adopt(library.Dir); err != nil {
		return err
	}
	dir := filepath.Join(b.Scratch, job.BoxesDir, "standard")
	box, err := sandbox.Open(ctx, b.Provider, sandbox.Spec{Dir: dir, Snapshot: library.Dir, Building: true, Limits: job.BoxLimits(b.Order.Limits)})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, box.Close(), tree.Remove(dir)) }()
	code, err := box.Exec(ctx, sandbox.Command{Argv: argv})
	if _, overLimit := errors.AsType[*sandbox.LimitError](err); overLimit || err == nil && code != 0 {
		return errNoStandard
	} else if err != nil {
		return err
	}
	if err := box.Commit(ctx); err != nil {
		return err
	}
	return filepath.WalkDir(library.Home(), func(file string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		return os.Chtimes(file, snapshot.StandardDate, snapshot.StandardDate)
	})
}

// copyStandard gives a box that builds a snapshot the files of the library that the snapshot lacks.
func copyStandard(ctx context.Context, library *snapshot.Snapshot, standard ecosystem.Standard, box *boxes.Box, s *snapshot.Snapshot) error {
	cache := ecosystem.ToolCache{Root: sandbox.Home, Files: []string{standard.Dir + "/*/**"}}
	return box.Put(ctx, sandbox.Home, func(w *tar.Writer) error {
		return library.EachCached(cache, func(_ *os.Root, file string, info fs.FileInfo) error {
			if tree.Exists(filepath.Join(s.Home(), file)) {
				return nil
			}
			h := &tar.Header{Typeflag: tar.TypeReg, Name: file, Mode: 0o644, Size: info.Size()}
			sandbox.Date(h, snapshot.StandardDate)
			return archive.WriteFile(w, h, filepath.Join(library.Home(), file))
		})
	})
}

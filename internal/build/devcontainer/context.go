package devcontainer

import (
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"unicode/utf8"

	"github.com/drydock/drydock/internal/base/input"
	"github.com/drydock/drydock/internal/base/lazyregexp"
	"github.com/drydock/drydock/pkg/order"
)

// maxOpened bounds the search for a build's files. Among symlinks that loop, a glob's has no other end.
const maxOpened = 10_000

var buildVariable = lazyregexp.New(`\$(\w+|\{[^}]*\})`)

// rationed is a file system that opens only so many files.
type rationed struct {
	fs.FS
	left int
}

func (r *rationed) Open(name string) (fs.File, error) {
	if r.left--; r.left < 0 {
		return nil, fs.ErrNotExist
	}
	return r.FS.Open(name)
}

// contextFiles leaves it to the build to report a pattern that matches nothing.
func contextFiles(dir fs.FS, patterns []string, room int) (files []order.File, err error) {
	context, found := &rationed{dir, maxOpened}, map[string]order.File{}
	add := func(name string, entry fs.DirEntry, err error) error {
		if _, known := found[name]; err != nil || known {
			return nil //nolint:nilerr // The build says what it lacks.
		} else if entry.IsDir() && entry.Name() == ".git" {
			return fs.SkipDir
		}
		info, err := fs.Stat(context, name)
		if err != nil || !info.Mode().IsRegular() {
			return nil //nolint:nilerr // A symlink that leads nowhere, or out of the repository.
		}
		data, err := readFile(context, name)
		if room -= len(data) + len(name) + 64; err == nil && (room < 0 || !utf8.Valid(data)) {
			return Unusable(fmt.Sprintf("with %s, its Dockerfile copies more than %d KiB, or what is not text", input.Clip(name), maxBytes>>10))
		}
		mode := order.Mode(0o644)
		if info.Mode()&0o100 != 0 {
			mode = 0o755
		}
		found[name] = order.File{Path: name, Mode: mode, Source: order.FileSource{Kind: order.FileInline, Content: string(data)}}
		return err
	}
	for _, pattern := range slices.Compact(slices.Sorted(slices.Values(patterns))) {
		matches, _ := fs.Glob(context, path.Join(".", path.Clean("/"+buildVariable().ReplaceAllString(pattern, "*"))))
		for _, match := range matches {
			if err := fs.WalkDir(context, match, add); err != nil {
				return nil, err
			}
		}
	}
	if context.left < 0 {
		return nil, Unusable("its Dockerfile copies from too many places")
	}
	for _, name := range slices.Sorted(maps.Keys(found)) {
		files = append(files, found[name])
	}
	return files, nil
}

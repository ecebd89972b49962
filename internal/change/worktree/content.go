package worktree

import (
	"bytes"
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/drydock/drydock/internal/change"
	"github.com/drydock/drydock/internal/change/patch"
	"github.com/drydock/drydock/internal/git"
)

// maxText is the largest file whose line endings are looked at.
const maxText = 16 << 20

var crlf, lf = []byte("\r\n"), []byte("\n")

// current returns a file of the directory as git would store it, going by the versions of it that the changes have.
func (t *Target) current(ctx context.Context, name string, versions ...change.Entry) (change.Entry, error) {
	info, err := t.root.Lstat(name)
	switch {
	case t.isBeyondLink(name), errors.Is(err, fs.ErrNotExist), errors.Is(err, syscall.ENOTDIR), err == nil && info.IsDir():
		return change.Entry{}, nil
	case err != nil:
		return change.Entry{}, err
	case info.Mode()&fs.ModeSymlink != 0:
		target, err := t.root.Readlink(name)
		return change.NewEntry(true, 0, t.remember([]byte(target))), err
	case !info.Mode().IsRegular():
		return change.Entry{}, fmt.Errorf("%s is not a regular file", name)
	}
	id, err := t.hashFile(name, info.Size())
	if err != nil {
		return change.Entry{}, err
	}
	isKnown := slices.ContainsFunc(versions, func(v change.Entry) bool { return v.ID == id })
	if !isKnown && info.Size() <= maxText {
		id, err = t.normalize(ctx, id, versions)
	}
	return change.NewEntry(false, int64(info.Mode()), id), err
}

// isBeyondLink reports whether a path leads through a symbolic link. To git, there is no file there.
func (t *Target) isBeyondLink(name string) bool {
	for dir := filepath.Dir(name); dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if info, err := t.root.Lstat(dir); err == nil && info.Mode()&fs.ModeSymlink != 0 {
			return true
		}
	}
	return false
}

func (t *Target) hashFile(name string, size int64) (string, error) {
	f, err := t.root.Open(name)
	if err != nil {
		return "", err
	}
	defer f.Close()
	sum := t.format.NewHash()
	fmt.Fprintf(sum, "blob %d\x00", size)
	if _, err := io.Copy(sum, f); err != nil {
		return "", err
	}
	id := hex.EncodeToString(sum.Sum(nil))
	t.onDisk[id] = name
	return id, nil
}

// normalize returns the id of a file without the carriage returns that a checkout has added. They are its own if a
// version of it has them too.
func (t *Target) normalize(ctx context.Context, id string, versions []change.Entry) (string, error) {
	content, err := t.root.ReadFile(t.onDisk[id])
	if err != nil || !bytes.Contains(content, crlf) || bytes.IndexByte(content, 0) >= 0 {
		return id, err
	}
	normal := t.remember(bytes.ReplaceAll(content, crlf, lf))
	for _, v := range versions {
		if v.ID == normal {
			return normal, nil
		}
	}
	for _, v := range versions {
		if stored, ok := t.text(ctx, v); ok && v.Exists() && !bytes.Contains(stored, crlf) {
			return normal, nil
		}
	}
	return id, nil
}

// remember returns the id of some content, which can be had by it from then on.
func (t *Target) remember(content []byte) string {
	id := t.format.Object("blob", content).ID
	t.held[id] = content
	return id
}

// atHand returns the content with an id, if it is one of the user's files or was made from one.
func (t *Target) atHand(id string) ([]byte, bool) {
	if content, ok := t.held[id]; ok || t.onDisk[id] == "" {
		return content, ok
	}
	content, err := t.root.ReadFile(t.onDisk[id])
	return content, err == nil
}

// text returns a version's content, if it can be had and merged line by line. No file is an empty one.
func (t *Target) text(ctx context.Context, e change.Entry) (content []byte, ok bool) {
	if !e.Exists() {
		return nil, true
	}
	if e.IsSymlink() || !t.obtain(ctx, e.ID, map[string]bool{}) {
		return nil, false
	}
	content, err := t.repo.Output(ctx, nil, "cat-file", "blob", e.ID)
	return content, err == nil && bytes.IndexByte(content, 0) < 0
}

// obtain reports whether the scratch repository has a blob, which it first tries to get: from the user's files, from a
// base commit, or by applying a patch, forwards or backwards, to another version.
func (t *Target) obtain(ctx context.Context, id string, tried map[string]bool) bool {
	if t.stores(ctx, id) {
		return true
	}
	if tried[id] {
		return false
	}
	tried[id] = true
	if content, ok := t.atHand(id); ok {
		_ = t.repo.Run(ctx, bytes.NewReader(content), nil, "hash-object", "-w", "--stdin") // The next look tells.
		return t.stores(ctx, id)
	}
	for _, l := range t.all() {
		for _, s := range l.sections {
			switch id {
			case s.New.ID:
				t.derive(ctx, s, s.Old, "--no-reverse", tried)
			case s.Old.ID:
				if t.findBase(ctx, l.Change); !t.stores(ctx, id) {
					t.derive(ctx, s, s.New, "--reverse", tried)
				}
			default:
				continue
			}
			if t.stores(ctx, id) {
				return true
			}
		}
	}
	return false
}

// derive stores one side of a section, if the other can be had.
func (t *Target) derive(ctx context.Context, s patch.Section, from patch.Side, direction string, tried map[string]bool) {
	var files []change.File
	if from.Path != "" {
		if !t.obtain(ctx, from.ID, tried) {
			return
		}
		files = []change.File{{Path: from.Path, New: change.Entry{Mode: from.Mode, ID: from.ID}}}
	}
	if repo, err := t.indexOf(ctx, files, func(f change.File) change.Entry { return f.New }); err == nil {
		_ = repo.Run(ctx, s.Text(), nil, "apply", "--cached", "--whitespace=nowarn", direction) // The caller looks for the result.
	}
}

// indexOf returns the scratch repository with an index of just one side of some files.
func (t *Target) indexOf(ctx context.Context, files []change.File, side func(change.File) change.Entry) (git.Repo, error) {
	file := filepath.Join(t.scratch, "index")
	if err := os.RemoveAll(file); err != nil {
		return git.Repo{}, err
	}
	var entries strings.Builder
	for _, f := range files {
		if e := side(f); e.Exists() {
			fmt.Fprintf(&entries, "%s %s\t%s\x00", e.Mode, e.ID, f.Path)
		}
	}
	repo := t.repo.With("GIT_INDEX_FILE=" + file)
	return repo, repo.Run(ctx, strings.NewReader(entries.String()), nil, "update-index", "-z", "--index-info")
}

// merge puts what leads from ancestor to theirs into ours. ok is false if they cannot be merged line by line.
// Otherwise the result has markers, unless it is clean.
func (t *Target) merge(ctx context.Context, ours, ancestor, theirs change.Entry) (merged change.Entry, clean, ok bool) {
	if !ours.Exists() || !theirs.Exists() {
		return merged, false, false
	}
	args := []string{"merge-file", "--stdout", "-L", "ours", "-L", "base", "-L", "theirs"}
	for i, e := range []change.Entry{ours, ancestor, theirs} {
		content, ok := t.text(ctx, e)
		file := filepath.Join(t.scratch, fmt.Sprint("side-", i))
		if !ok || os.WriteFile(file, content, 0o600) != nil {
			return merged, false, false
		}
		args = append(args, file)
	}
	content, err := t.repo.Output(ctx, nil, args...)
	if conflicts := git.ExitCode(err); err != nil && (conflicts < 0 || conflicts > 127) {
		return merged, false, false
	}
	merged = change.Entry{Mode: ours.Mode, ID: t.remember(content)}
	if theirs.Mode != ancestor.Mode {
		merged.Mode = theirs.Mode
	}
	return merged, err == nil, true
}

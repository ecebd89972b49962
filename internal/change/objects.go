package change

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"sync"

	"github.com/drydock/drydock/internal/git"
)

const (
	maxRules = 16 << 20  // An ignore or attributes file.
	maxTree  = 256 << 20 // One directory's listing.
)

// ErrTooLarge is returned, wrapped, for a file above the limit that its reader set.
var ErrTooLarge = errors.New("the file is too large to read")

// objectReader asks one running git for objects, and reads only the directories that it is asked about.
type objectReader struct {
	root     string
	requests *os.File
	replies  *bufio.Reader
	dirs     map[string]map[string]Entry
	close    func()

	moved map[string]Entry // What moved submodules have changed in the tree, with its directories.
}

func readObjects(ctx context.Context, repo git.Repo, root string) *objectReader {
	ctx, kill := context.WithCancel(ctx)
	replies, output := io.Pipe()
	input, requests, err := os.Pipe()
	var running sync.WaitGroup
	running.Go(func() {
		if err == nil {
			defer input.Close()
			output.CloseWithError(repo.Run(ctx, input, output, "cat-file", "--batch"))
		}
		output.CloseWithError(err)
	})
	return &objectReader{
		root: root, requests: requests, replies: bufio.NewReader(replies), dirs: map[string]map[string]Entry{}, moved: map[string]Entry{},
		close: func() {
			kill()
			_, _ = requests.Close(), replies.Close()
			running.Wait()
		},
	}
}

func (r *objectReader) read(id string, limit int64) (content []byte, err error) {
	err = r.stream(id, func(size int64, from io.Reader) error {
		if size > limit {
			return fmt.Errorf("object %s: %w", id, ErrTooLarge)
		}
		content = make([]byte, size)
		_, err := io.ReadFull(from, content)
		return err
	})
	return content, err
}

// stream hands an object to use, which need not read all of it.
func (r *objectReader) stream(id string, use func(size int64, content io.Reader) error) error {
	_, sendErr := fmt.Fprintln(r.requests, id)
	header, err := r.replies.ReadString('\n')
	if err = cmp.Or(err, sendErr); err != nil {
		return fmt.Errorf("read object %s: %w", id, err)
	}
	var kind string
	var size int64
	if _, err := fmt.Sscanf(header, id+" %s %d", &kind, &size); err != nil {
		return fmt.Errorf("the snapshot lacks object %s", id)
	}
	content := &io.LimitedReader{R: r.replies, N: size}
	useErr := use(size, content)
	_, err = io.CopyN(io.Discard, r.replies, content.N+1) // A newline follows.
	return cmp.Or(err, useErr)
}

// at returns a reader of another tree, through the same git.
func (r *objectReader) at(root string) *objectReader {
	return &objectReader{root: root, requests: r.requests, replies: r.replies, dirs: map[string]map[string]Entry{}}
}

// move lays the new side of some files over the tree.
func (r *objectReader) move(files []File) {
	for _, f := range files {
		if f.New.Exists() || r.moved[f.Path].Mode != modeDirectory {
			r.moved[f.Path] = f.New
		}
		for dir := path.Dir(f.Path); f.New.Exists() && dir != "."; dir = path.Dir(dir) {
			r.moved[dir] = Entry{Mode: modeDirectory}
		}
	}
}

func (r *objectReader) isMoved(name string) bool {
	_, moved := r.moved[name]
	return moved
}

// treeOf returns a commit's tree, or "" if the repository lacks that commit.
func (r *objectReader) treeOf(commit string) string {
	if commit == "" {
		return ""
	}
	content, _ := r.read(commit, maxRules)
	line, _, _ := bytes.Cut(content, []byte("\n"))
	if tree, ok := bytes.CutPrefix(line, []byte("tree ")); ok && git.IsID(string(tree)) {
		return string(tree)
	}
	return ""
}

// entry finds a path in the base tree, whatever it is there.
func (r *objectReader) entry(name string) (Entry, error) {
	if e, moved := r.moved[name]; moved {
		return e, nil
	}
	return r.stored(name)
}

func (r *objectReader) stored(name string) (Entry, error) {
	if name == "." {
		return Entry{modeDirectory, r.root}, nil
	}
	dir := path.Dir(name)
	listing, known := r.dirs[dir]
	if !known {
		parent, err := r.stored(dir)
		if err != nil {
			return Entry{}, err
		}
		if parent.Mode == modeDirectory {
			content, err := r.read(parent.ID, maxTree)
			if err != nil {
				return Entry{}, err
			}
			if listing, err = parseTree(content, len(r.root)/2); err != nil {
				return Entry{}, err
			}
		}
		r.dirs[dir] = listing
	}
	return listing[path.Base(name)], nil
}

// lookup finds a file or a symbolic link in the base tree.
func (r *objectReader) lookup(name string) (Entry, error) {
	e, err := r.entry(name)
	switch e.Mode {
	case git.ModeFile, git.ModeExecutable, git.ModeSymlink:
	case "100664": // Very old repositories have it; git reads it as a plain file.
		e.Mode = git.ModeFile
	default:
		e = Entry{}
	}
	return e, err
}

// parseTree reads a tree object: for each entry a mode, a space, a name, a NUL and a binary id.
func parseTree(content []byte, idLength int) (map[string]Entry, error) {
	listing := map[string]Entry{}
	for len(content) > 0 {
		head, rest, _ := bytes.Cut(content, []byte{0})
		mode, name, ok := bytes.Cut(head, []byte(" "))
		if !ok || len(rest) < idLength {
			return nil, errors.New("a tree of the base commit is damaged")
		}
		listing[string(name)] = Entry{string(bytes.TrimPrefix(mode, []byte("0"))), hex.EncodeToString(rest[:idLength])}
		content = rest[idLength:]
	}
	return listing, nil
}

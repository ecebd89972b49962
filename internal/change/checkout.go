package change

import (
	"errors"
	"io/fs"
	"path"
	"strings"

	"github.com/drydock/drydock/internal/git"
	"github.com/drydock/drydock/internal/git/index"
	"github.com/drydock/drydock/internal/sandbox"
)

const (
	maxLine  = 8 << 10 // One of git's one-line files.
	maxIndex = 256 << 20
)

// reader returns a file of a workspace, or nil if it has no such file within the limit.
type reader func(name string, limit int64) []byte

// checkout is a repository in a workspace: the top one, or a submodule. A box may have written any
// of it, so it is only ever read as data.
type checkout struct {
	read   reader
	gitDir string
	ref    string // The file that a commit moves: a branch's, or HEAD.
	head   string // Empty on a branch with no commit yet.
}

// findCheckout returns the repository whose work tree starts at dir, or nil.
func findCheckout(read reader, dir string) *checkout {
	line := func(name string) string { return strings.TrimSpace(string(read(name, maxLine))) }
	c := &checkout{read: read, gitDir: path.Join(dir, ".git"), ref: "HEAD"}
	if target, ok := strings.CutPrefix(line(c.gitDir), "gitdir: "); ok {
		c.gitDir = path.Join(dir, target)
	}
	if !isPlainPath(c.gitDir) || !sandbox.InGit(c.gitDir) {
		return nil
	}
	c.head = line(c.path("HEAD"))
	if ref, symbolic := strings.CutPrefix(c.head, "ref: "); symbolic && strings.HasPrefix(ref, "refs/") && isPlainPath(ref) {
		c.ref, c.head = ref, line(c.path(ref))
		if c.head == "" {
			c.head = packedRef(read(c.path("packed-refs"), maxRules), ref)
		}
		if c.head == "" {
			return c
		}
	}
	if !git.IsID(c.head) {
		return nil
	}
	return c
}

func isPlainPath(name string) bool {
	return fs.ValidPath(strings.ToValidUTF8(name, "x")) && !strings.ContainsRune(name, 0)
}

func packedRef(packed []byte, ref string) string {
	for line := range strings.Lines(string(packed)) {
		if id, ok := strings.CutSuffix(line, " "+ref+"\n"); ok {
			return id
		}
	}
	return ""
}

func (c *checkout) path(name string) string { return c.gitDir + "/" + name }

// index reads the checkout's index, which must be in this format.
func (c *checkout) index(format git.Format) (*index.Index, error) {
	if c.head != "" && git.FormatOf(c.head) != format {
		return nil, errors.New("the repository has another object format than the source")
	}
	data := c.read(c.path("index"), maxIndex)
	if data == nil && c.head == "" {
		return &index.Index{Format: format}, nil
	}
	return index.Parse(data, format)
}

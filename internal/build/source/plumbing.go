package source

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/drydock/drydock/internal/change"
	"github.com/drydock/drydock/internal/git"
)

// modeTree is a directory's mode as git lists it.
const modeTree = "040000"

func isHex(s string) bool { return strings.Trim(s, "0123456789abcdef") == "" }

func isObjectID(s string) bool { return (len(s) == 40 || len(s) == 64) && isHex(s) }

// initRepo makes a repository whose objects are named like sample. Writing the four pieces saves a
// process, and HEAD comes last, so git never takes a half-made one for a repository.
func initRepo(gitDir, sample, config string) (git.Repo, error) {
	format := "[core]\n\trepositoryformatversion = 0\n"
	if len(sample) == 64 {
		format = "[core]\n\trepositoryformatversion = 1\n[extensions]\n\tobjectformat = sha256\n"
	}
	for _, dir := range []string{"objects/pack", "objects/info", "refs/heads", "refs/tags", "info"} {
		if err := os.MkdirAll(filepath.Join(gitDir, dir), 0o755); err != nil {
			return git.Repo{}, err
		}
	}
	if err := os.WriteFile(filepath.Join(gitDir, "config"), []byte(format+config), 0o644); err != nil {
		return git.Repo{}, err
	}
	return git.Repo{GitDir: gitDir}, os.WriteFile(filepath.Join(gitDir, "HEAD"), []byte("ref: refs/heads/main\n"), 0o644)
}

const bare = "[core]\n\tbare = true\n"

// borrowing lets repo read the objects in another directory, for the commands run through the result.
// They must not create objects: git touches the file of one that it finds it already has.
func borrowing(repo git.Repo, objects string) git.Repo {
	return repo.With("GIT_ALTERNATE_OBJECT_DIRECTORIES=" + change.Quote(objects))
}

// terminated joins records for git's standard input.
func terminated(records []string, end string) io.Reader {
	if len(records) == 0 {
		return strings.NewReader("")
	}
	return strings.NewReader(strings.Join(records, end) + end)
}

// converse runs git while talk writes to it and reads from it. An error from talk stops git.
func converse(ctx context.Context, repo git.Repo, talk func(in io.Writer, out *bufio.Reader) error, args ...string) error {
	// A real pipe, because os/exec would wait for a goroutine that reads from any other kind.
	stdin, in, err := os.Pipe()
	if err != nil {
		return err
	}
	out, stdout := io.Pipe()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	done := make(chan error, 1)
	go func() {
		done <- repo.Run(ctx, stdin, stdout, args...)
		stdin.Close()
		stdout.Close()
	}()
	err = talk(in, bufio.NewReaderSize(out, 64<<10))
	in.Close()
	if err != nil {
		select {
		case failure := <-done: // git ended first, so it knows the cause
			if _, ours := errors.AsType[*Error](err); failure != nil && !ours {
				return failure
			}
			return err
		default:
			cancel()
		}
	}
	_, _ = io.Copy(io.Discard, out)
	failure := <-done
	return cmp.Or(err, failure)
}

// objectReader returns the first limit bytes of an object, or nil if the repository lacks it.
type objectReader func(id string, limit int64) ([]byte, error)

func readObjects(ctx context.Context, repo git.Repo, use func(objectReader) error) error {
	return converse(ctx, repo, func(in io.Writer, out *bufio.Reader) error {
		return use(func(id string, limit int64) ([]byte, error) {
			if _, err := io.WriteString(in, id+"\n"); err != nil {
				return nil, err
			}
			header, err := out.ReadString('\n')
			fields := strings.Fields(header)
			if err != nil || len(fields) != 3 {
				return nil, err
			}
			size, err := strconv.ParseInt(fields[2], 10, 64)
			if err != nil {
				return nil, err
			}
			data := make([]byte, min(size, limit))
			if _, err := io.ReadFull(out, data); err != nil {
				return nil, err
			}
			_, err = io.CopyN(io.Discard, out, size-int64(len(data))+1)
			return data, err
		})
	}, "cat-file", "--batch")
}

// refs is the output of ls-remote or show-ref: ids by full name, with "^{}" after a peeled one.
type refs struct {
	ids  map[string]string
	head string // the branch that HEAD is on, where ls-remote says
}

func parseRefs(out []byte) refs {
	r := refs{ids: map[string]string{}}
	for line := range strings.Lines(string(out)) {
		switch f := strings.FieldsFunc(line, func(r rune) bool { return r <= ' ' }); {
		case len(f) == 3 && f[0] == "ref:" && f[2] == "HEAD":
			r.head = strings.TrimPrefix(f[1], "refs/heads/")
		case len(f) == 2 && isObjectID(f[0]):
			r.ids[f[1]] = f[0]
		}
	}
	return r
}

func showRefs(ctx context.Context, repo git.Repo, options ...string) (refs, error) {
	out, err := repo.Output(ctx, nil, append([]string{"show-ref", "--dereference"}, options...)...)
	if git.ExitCode(err) == 1 { // there are none
		err = nil
	}
	return parseRefs(out), err
}

func (r refs) peeled(name string) string {
	return cmp.Or(r.ids[name+"^{}"], r.ids[name])
}

// names lists the refs below prefix, without it.
func (r refs) names(prefix string) []string {
	var names []string
	for name := range r.ids {
		if short, ok := strings.CutPrefix(name, prefix); ok && !strings.HasSuffix(name, "^{}") {
			names = append(names, short)
		}
	}
	return names
}

// find returns the commit of a branch or tag, and its name if it is a branch. As in git clone, a
// branch wins over a tag of the same name; refs/tags/NAME names the tag.
func (r refs) find(name string, where any) (commit, branch string, err error) {
	for _, full := range []string{"refs/heads/" + name, "refs/tags/" + name, name} {
		if commit = r.peeled(full); commit != "" {
			if branch, ok := strings.CutPrefix(full, "refs/heads/"); ok {
				return commit, branch, nil
			}
			return commit, "", nil
		}
	}
	names := append(r.names("refs/heads/"), r.names("refs/tags/")...)
	if len(names) == 0 {
		return "", "", fault("branch", "%s has no branch %q, nor any other", where, name)
	}
	return "", "", fault("branch", "%s has no branch or tag %q; the nearest are %s", where, name, nearest(name, names))
}

// validRef follows git check-ref-format, and turns away what a command could take for an option.
func validRef(name string) bool {
	if name == "@" || strings.HasPrefix(name, "-") || strings.HasSuffix(name, ".") || strings.Contains(name, "..") || strings.Contains(name, "@{") ||
		strings.ContainsFunc(name, func(r rune) bool { return r <= ' ' || r == 0x7f || strings.ContainsRune(`~^:?*[\`, r) }) {
		return false
	}
	for part := range strings.SplitSeq(name, "/") {
		if part == "" || part[0] == '.' || strings.HasSuffix(part, ".lock") {
			return false
		}
	}
	return true
}

// capped is a buffer that refuses to grow past its room.
type capped struct {
	data bytes.Buffer
	room int
}

func (c *capped) Write(p []byte) (int, error) {
	if c.room -= len(p); c.room < 0 {
		return 0, errors.New("too much output")
	}
	return c.data.Write(p)
}

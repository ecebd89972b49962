package source

import (
	"bufio"
	"context"
	"errors"
	"io"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/drydock/drydock/internal/git"
)

// survey is what a checkout will need besides its plain files.
type survey struct {
	gitlinks   map[string]string // commits by path
	files      []string
	attributes bool // there is a .gitattributes somewhere
}

// surveyTree counts a commit's files against the budget before any is written: a few kilobytes of
// objects can describe more files than any disk holds.
func surveyTree(ctx context.Context, repo git.Repo, commit string, sparse cone, room *budget) (survey, error) {
	s := survey{gitlinks: map[string]string{}}
	missing := slices.Clone(sparse)
	var dirs []string
	err := converse(ctx, repo, func(_ io.Writer, out *bufio.Reader) error {
		for entries := 0; ; entries++ {
			record, err := out.ReadString(0)
			if errors.Is(err, io.EOF) {
				return nil
			}
			info, name, _ := strings.Cut(strings.TrimSuffix(record, "\x00"), "\t")
			fields := strings.Fields(info)
			if err != nil || len(fields) != 4 {
				return errors.Join(err, errors.New("git ls-tree: unexpected output"))
			}
			if entries > maxEntries {
				return fault("repository", "the commit has more than %d files", maxEntries)
			}
			mode, id := fields[0], fields[2]
			if len(missing) > 0 && (mode == modeTree || mode == git.ModeGitlink) {
				dirs = append(dirs, name)
				missing = slices.DeleteFunc(missing, func(dir string) bool {
					return dir == name || mode == git.ModeGitlink && strings.HasPrefix(dir, name+"/")
				})
			}
			if !sparse.holds(name) {
				continue
			}
			size, err := strconv.ParseInt(fields[3], 10, 64)
			if err != nil && fields[1] == "blob" {
				return fault("repository", "the content of %s is not in this partial clone; check it out there, or leave it out with sparse", name)
			}
			if err := room.spend(size); err != nil {
				return err
			}
			if mode == git.ModeGitlink {
				s.gitlinks[name] = id
			} else if mode != modeTree {
				s.files = append(s.files, name)
			}
			s.attributes = s.attributes || path.Base(name) == ".gitattributes"
		}
	}, "ls-tree", "-r", "-t", "-l", "-z", commit)
	switch {
	case err != nil || len(missing) == 0:
		return s, err
	case len(dirs) == 0:
		return s, fault("sparse", "the commit has no directory %q, nor any other", missing[0])
	}
	return s, fault("sparse", "the commit has no directory %q; the nearest are %s", missing[0], nearest(missing[0], dirs))
}

// maxEntries bounds the index, which lists even the files that a sparse checkout leaves out.
const maxEntries = 10_000_000

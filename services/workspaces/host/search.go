package host

import (
	"archive/tar"
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/drydock/drydock/internal/base/input"
	"github.com/drydock/drydock/internal/sandbox"
	"github.com/drydock/drydock/pkg/order"
	"github.com/drydock/drydock/pkg/workspace"
)

const (
	maxSearched  = 64 << 20 // The largest file that grep reads.
	maxFoundLine = 1000
)

// find lists the files that match a glob. Git's directory, the workspace's own, and those of dependencies
// are passed over, unless the glob starts inside one.
func (s *space) find(ctx context.Context, field, glob string) ([]sandbox.Entry, error) {
	glob = path.Clean(strings.TrimPrefix(glob, sandbox.Workspace+"/"))
	if !doublestar.ValidatePattern(glob) || strings.Count(glob, "{") > 4 {
		return nil, input.Refuse(field, "%q is not a glob; use *, **, ?, [a-z] and up to four {a,b}", input.Clip(glob))
	}
	entries, err := s.box.Glob(ctx, sandbox.Workspace, []string{glob})
	noise := append([]string{"**/.git", order.Literal(s.StatePath), order.Literal(s.TmpPath)}, s.generated...)
	if base, _ := doublestar.SplitPattern(glob); order.Matches(noise, base) {
		return entries, err
	}
	noisy := map[string]bool{}
	return slices.DeleteFunc(entries, func(e sandbox.Entry) bool {
		dir := path.Dir(e.Path)
		if _, known := noisy[dir]; !known {
			noisy[dir] = order.Matches(noise, dir)
		}
		return noisy[dir]
	}), err
}

// lines answers with what produce prints, cut as all tool output is.
func (s *space) lines(ctx context.Context, c call, produce func(io.Writer) (count int, err error)) (any, error) {
	who, err := s.caller(c)
	if err != nil {
		return nil, err
	}
	out := s.newOutput()
	defer out.discard()
	found := workspace.Lines{Lines: []string{}}
	if found.Count, err = produce(out); err != nil {
		return nil, err
	}
	text, file, err := out.finish(ctx, who.ID, "txt")
	found.File = file
	if text != "" {
		found.Lines = strings.Split(strings.TrimSuffix(text, "\n"), "\n")
	}
	return found, err
}

func (s *space) glob(ctx context.Context, c call) (any, error) {
	return s.lines(ctx, c, func(w io.Writer) (int, error) {
		entries, err := s.find(ctx, "pattern", cmp.Or(c.query("pattern"), "**"))
		for _, e := range entries {
			fmt.Fprintln(w, e.Path)
		}
		return len(entries), err
	})
}

func (s *space) grep(ctx context.Context, c call) (any, error) {
	pattern, err := regexp.Compile(c.query("pattern"))
	if err != nil || c.query("pattern") == "" {
		return nil, input.Refuse("pattern", "write a regular expression, in RE2's syntax: %v", cmp.Or(err, errors.New("it is empty")))
	}
	return s.lines(ctx, c, func(w io.Writer) (count int, err error) {
		entries, err := s.find(ctx, "glob", cmp.Or(c.query("glob"), "**"))
		paths := sandbox.Paths(slices.DeleteFunc(entries, func(e sandbox.Entry) bool { return e.Size > maxSearched }))
		if err != nil || len(paths) == 0 {
			return 0, err
		}
		buffer := make([]byte, 64<<10)
		err = s.box.Each(ctx, sandbox.Workspace, paths, func(h *tar.Header, content io.Reader) error {
			rows := bufio.NewScanner(content)
			rows.Buffer(buffer, maxSearched+1)
			for number := 1; rows.Scan() && bytes.IndexByte(rows.Bytes(), 0) < 0; number++ { // A NUL marks a binary file.
				if pattern.Match(rows.Bytes()) {
					line := s.job.Secrets.Mask(rows.Text()) // Before it is cut, which could leave half a secret.
					count++
					fmt.Fprintf(w, "%s:%d:%s\n", h.Name, number, line[:min(len(line), maxFoundLine)])
				}
			}
			return rows.Err()
		})
		return count, err
	})
}

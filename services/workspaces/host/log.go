package host

import (
	"cmp"
	"context"
	"strconv"

	"github.com/drydock/drydock/internal/base/input"
	"github.com/drydock/drydock/pkg/workspace"
)

func (s *space) log(ctx context.Context, c call) (any, error) {
	limit, err := strconv.Atoi(cmp.Or(c.query("limit"), "100"))
	if err != nil || limit < 1 || limit > 10_000 {
		return nil, input.Refuse("limit", "write a number from 1 to 10000")
	}
	return s.tracker.Commits(ctx, c.query("before"), c.query("session"), limit)
}

func (s *space) diff(ctx context.Context, c call) (any, error) {
	from, to := c.query("from"), cmp.Or(c.query("to"), "HEAD")
	for _, name := range []string{cmp.Or(from, to), to} { // While a refusal can still be sent.
		if _, err := s.tracker.Resolve(ctx, name); err != nil {
			return nil, err
		}
	}
	asDownload(c.w, "text/plain; charset=utf-8")
	return handled{}, s.tracker.Diff(ctx, from, to, c.w)
}

// restore goes back by a new commit, so nothing in the history is lost.
func (s *space) restore(ctx context.Context, c call) (any, error) {
	var to workspace.Restore
	if err := input.DecodeBody(c.Body, &to); err != nil {
		return nil, err
	}
	commit, err := s.tracker.Resolve(ctx, to.Commit)
	if err != nil {
		return nil, err
	}
	return s.writing(ctx, c, "restore", "to "+commit[:12], func() ([]string, error) {
		if err := s.flush(ctx); err != nil { // A turn starts even if that fails, but a restore would lose the files.
			return nil, err
		}
		return s.tracker.Restore(context.WithoutCancel(ctx), commit, s.staging())
	})
}

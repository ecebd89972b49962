package host

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/drydock/drydock/internal/sandbox"
	"github.com/drydock/drydock/internal/state/etag"
)

// maxDigested is the largest file whose tag comes from its content. A larger one's comes from the time
// of its last change, so that reading a range does not cost the whole.
const maxDigested = 1 << 20

func tagOfContent(content []byte) string {
	return etag.Quote(fmt.Sprintf("%x", sha256.Sum256(content)))
}

func tagOfStamp(e sandbox.Entry) string { return etag.Quote(fmt.Sprintf("%x-%x", e.Stamp, e.Size)) }

// tagOf returns "" for what is not there. If the tag comes from the content, that is returned too.
func (s *space) tagOf(ctx context.Context, e sandbox.Entry) (tag string, content []byte, err error) {
	switch {
	case e.Kind == sandbox.Gone:
		return "", nil, nil
	case e.Kind != sandbox.File || e.Size > maxDigested:
		return tagOfStamp(e), nil, nil
	}
	content, err = s.box.ReadFile(ctx, sandbox.Workspace, e.Path, maxDigested)
	if errors.Is(err, sandbox.ErrTooLarge) { // It has just grown.
		return tagOfStamp(e), nil, nil
	}
	return tagOfContent(content), content, err
}

// ifUnchanged does a file call's work if the call's conditions hold for its path. Commands and agents that
// go on beside the call are paused meanwhile, so that none can write between the look and the work.
func (s *space) ifUnchanged(ctx context.Context, c call, work func() ([]string, error)) (paths []string, err error) {
	conditions := etag.ConditionsOf(c.Header)
	if !conditions.Any() {
		return work()
	}
	err = s.box.Paused(ctx, slices.Collect(maps.Keys(s.turns.commands)), func() error {
		e, err := s.locate(ctx, "path", c.query("path"), true)
		if err != nil {
			return err
		}
		tag, _, err := s.tagOf(ctx, e)
		if err != nil {
			return err
		}
		if err := conditions.Check("file", c.query("path"), tag); err != nil {
			return err
		}
		paths, err = work()
		return err
	})
	return paths, err
}

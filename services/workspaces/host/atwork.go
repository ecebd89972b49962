package host

import (
	"context"
	"slices"

	"github.com/drydock/drydock/internal/base/clip"
	"github.com/drydock/drydock/pkg/problem"
)

// beginWork lists a command or a prompt, as a person would name it, among what suspending would stop, until
// done is called. It comes before the caller is answered, and refuses once the workspace is being suspended.
func (s *space) beginWork(what string, who session) (done func(), err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := context.Cause(s.alive); err != nil {
		return nil, err
	}
	name := what + " of " + who.Name
	s.atWork = append(s.atWork, name)
	return func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		at := slices.Index(s.atWork, name)
		s.atWork = slices.Delete(s.atWork, at, at+1)
	}, nil
}

// suspend starts to close the workspace. With onlyIfIdle it refuses to stop anyone's work.
func (s *space) suspend(onlyIfIdle bool) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if onlyIfIdle && len(s.atWork) > 0 {
		return problem.Conflict("suspending would stop %s", clip.Some(slices.Sorted(slices.Values(s.atWork))))
	}
	s.end(errSuspended)
	return nil
}

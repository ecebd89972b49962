package local

import (
	"os"
	"path/filepath"
	"reflect"
	"strconv"
	"sync"
	"time"
)

// spareCount is the boxes of one iteration: the agent's and the verifier's.
const spareCount = 2

// refillDelay keeps a spare's replacement, which takes a core for 15 ms, from slowing the box's first command.
const refillDelay = 10 * time.Millisecond

// spares are runtimes that were started before a box needed them. Half of a box's start is the program's own.
type spares struct {
	mu       sync.Mutex
	users    users // Those of the last box, which are nearly always those of the next.
	ready    []*process
	starting int
	closed   bool
	starters sync.WaitGroup
}

// Expect has runtimes started for the next boxes. The caller must Close the provider.
func (p *Provider) Expect() { p.expectAfter(0) }

func (p *Provider) expectAfter(delay time.Duration) {
	s := &p.spares
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.users.uids == nil {
		s.users = usersOf(nil)
	}
	for users := s.users; !s.closed && len(s.ready)+s.starting < spareCount; s.starting++ {
		s.starters.Go(func() {
			time.Sleep(delay)
			p.parents()                      // This may move the process to another cgroup, where its runtimes must be too.
			started, err := spawn(users, "") // The next box reports what is wrong.
			s.mu.Lock()
			defer s.mu.Unlock()
			s.starting--
			if err == nil && reflect.DeepEqual(users, s.users) {
				s.ready = append(s.ready, started)
			} else {
				started.kill()
			}
		})
	}
}

// Close ends the runtimes that no box has taken.
func (p *Provider) Close() error {
	s := &p.spares
	s.mu.Lock()
	s.closed = true
	s.mu.Unlock()
	s.starters.Wait()
	s.take(users{})
	return nil
}

// take returns a spare for a box with these users, or nil. Those for other users are ended.
func (s *spares) take(users users) (p *process) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !reflect.DeepEqual(users, s.users) {
		for _, unfit := range s.ready {
			unfit.kill()
		}
		s.users, s.ready = users, nil
	}
	if len(s.ready) > 0 {
		p, s.ready = s.ready[0], s.ready[1:]
	}
	return p
}

// runtimeFor returns a runtime that holds a box's lock and is in its cgroup.
func (p *Provider) runtimeFor(users users, cgroup string, lock *os.File) (*process, error) {
	spare := p.spares.take(users)
	// Someone may have killed it while it waited.
	if spare != nil && spare.hold(lock) == nil && (cgroup == "" || os.WriteFile(filepath.Join(cgroup, "cgroup.procs"), []byte(strconv.Itoa(spare.os.Pid)), 0) == nil) {
		return spare, nil
	}
	spare.kill()
	fresh, err := spawn(users, cgroup)
	if err != nil {
		return nil, err
	}
	return fresh, fresh.hold(lock)
}

package host

import (
	"context"
	"slices"
	"time"

	"github.com/drydock/drydock/internal/sandbox"
	"github.com/drydock/drydock/pkg/problem"
	"github.com/drydock/drydock/pkg/workspace"
)

// maxEnded is how many processes that have ended are still listed.
const maxEnded = 100

// process is a command in the background. It keeps its workspace awake.
type process struct {
	workspace.Process
	stop  func()
	ended chan struct{}
}

func (s *space) startProcess(who session, e workspace.Exec) (*workspace.Process, error) {
	done, err := s.beginWork("a command", who)
	if err != nil {
		return nil, err
	}
	ctx, stop := s.bound(context.Background())
	p := &process{stop: stop, ended: make(chan struct{}), Process: workspace.Process{
		ID: workspace.NewID("proc"), Session: who.ID, Command: e.Command.String(), Output: s.outputFile(who.ID, "log"), StartedAt: time.Now().UTC(),
	}}
	started := p.Process
	s.mu.Lock()
	defer s.mu.Unlock()
	if oldest := slices.IndexFunc(s.processes, func(p *process) bool { return p.ExitCode != nil }); oldest >= 0 && len(s.processes) > maxEnded {
		s.processes = slices.Delete(s.processes, oldest, oldest+1)
	}
	s.processes = append(s.processes, p)
	s.stay()
	go func() { // Suspending waits for it, as for every user.
		defer s.leave()
		defer close(p.ended)
		defer stop()
		const redirect = `mkdir -p "${0%/*}" && exec "$@" >"$0" 2>&1`
		exit, err := s.runCommand(ctx, who, e, sandbox.Command{Argv: append([]string{"/bin/sh", "-c", redirect, sandbox.Workspace + "/" + p.Output}, e.Command.Argv()...)})
		done()
		if err != nil && exit.ExitCode <= 0 {
			exit.ExitCode = exitKilled
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		p.ExitCode = &exit.ExitCode
	}()
	return &started, nil
}

func (s *space) listProcesses(context.Context, call) (any, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	all := []workspace.Process{}
	for _, p := range s.processes {
		all = append(all, p.Process)
	}
	return all, nil
}

// stopWhere ends the processes that match, waits for them, and returns how many there were.
func (s *space) stopWhere(match func(*process) bool) int {
	s.mu.Lock()
	chosen := slices.DeleteFunc(slices.Clone(s.processes), func(p *process) bool { return !match(p) })
	s.mu.Unlock()
	for _, p := range chosen {
		p.stop()
	}
	for _, p := range chosen {
		<-p.ended
	}
	return len(chosen)
}

func (s *space) stopProcess(_ context.Context, c call) (any, error) {
	id := c.PathValue("process")
	if s.stopWhere(func(p *process) bool { return p.ID == id }) == 0 {
		return nil, problem.NotFound("process", id)
	}
	return nil, nil
}

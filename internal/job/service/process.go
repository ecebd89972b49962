package service

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/drydock/drydock/internal/base/clip"
	"github.com/drydock/drydock/internal/sandbox"
	"github.com/drydock/drydock/pkg/run"
)

const (
	// owner keeps what a service does from counting as the work of a workspace's sessions.
	owner = "service"
	// lastWords is how long a service that has stopped listening is given to end.
	lastWords = 2 * time.Second
	// killed is the exit code after SIGKILL.
	killed = 128 + 9
)

// process is one run of a service.
type process struct {
	launch
	member *member
	cancel context.CancelFunc
	// ended is done once code and err are set.
	ended context.Context
	code  int
	err   error
	// dismissed is set before Drydock itself ends it.
	dismissed atomic.Bool
}

// startProcess starts one that outlasts ctx.
func startProcess(ctx context.Context, m *member, l launch) *process {
	running, cancel := context.WithCancel(context.WithoutCancel(ctx))
	ended, markEnded := context.WithCancel(context.WithoutCancel(ctx))
	p := &process{launch: l, member: m, cancel: cancel, ended: ended}
	go func() {
		defer markEnded()
		p.code, p.err = l.box.Exec(running, sandbox.Command{Argv: l.argv, Env: l.env, Dir: l.dir, Stdout: m.log, Stderr: m.log, Owner: owner})
	}()
	return p
}

// stop ends the process, and waits for it.
func (p *process) stop() {
	p.dismissed.Store(true)
	p.cancel()
	<-p.ended.Done()
}

// probe says what keeps the service from being ready.
func (p *process) probe(ctx context.Context) error {
	if err := p.probePorts(ctx); err != nil || p.ready == nil {
		return err
	}
	output := &clip.Tail{Max: 300}
	code, err := p.box.Exec(ctx, sandbox.Command{Argv: p.ready, Env: p.env, Dir: p.dir, Stdout: output, Stderr: output, Owner: owner})
	if err == nil && code != 0 {
		return fmt.Errorf("its ready command exited with %d %s", code, strings.TrimSpace(output.String()))
	}
	return err
}

// probePorts is content with any one, since an image may expose ports that it uses only when told to.
func (p *process) probePorts(ctx context.Context) (err error) {
	for _, port := range slices.Sorted(maps.Values(p.ports)) {
		if err = p.box.Probe(ctx, port); err == nil {
			break
		}
	}
	return err
}

// awaitEndIfDeaf gives the news of a service's death the time to arrive, if it takes no connections.
func (p *process) awaitEndIfDeaf(ctx context.Context) {
	if p.probePorts(ctx) == nil {
		return
	}
	select {
	case <-p.ended.Done():
	case <-ctx.Done():
	case <-time.After(lastWords):
	}
}

// isDead reports whether the process has ended of itself.
func (p *process) isDead() bool {
	return p.ended.Err() != nil && (!p.dismissed.Load() || p.err == nil && p.code != killed)
}

func (p *process) reportDeath(to func(error)) {
	if p.isDead() {
		to(p.describeDeath())
	}
}

// death returns the run's fault if the process has ended of itself. The service then starts again when next needed.
func (p *process) death() error {
	if !p.isDead() {
		return nil
	}
	p.member.current.CompareAndSwap(p, nil)
	return p.describeDeath()
}

func (p *process) describeDeath() error {
	m := p.member
	limit, overLimit := errors.AsType[*sandbox.LimitError](p.err)
	switch {
	case overLimit && m.InWorkspace():
		return run.Fail(run.Reason(limit.Limit), "the sandbox of the service %s %v; raise limits.%s if it needs more", m.Name, limit, limit.Limit)
	case overLimit:
		return run.Fail(run.Reason(limit.Limit), "the service %s %v, its part of limits.%s; raise that if it needs more", m.Name, limit, limit.Limit)
	case p.err != nil:
		return run.Transient(run.ReasonProvider, fmt.Errorf("the service %s was lost: %w", m.Name, p.err))
	case p.code == 0:
		return m.fault("exited with 0; a service must stay in the foreground")
	}
	return m.fault("exited with %d", p.code)
}

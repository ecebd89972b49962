package service

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/drydock/drydock/internal/base/sleep"
	"github.com/drydock/drydock/internal/sandbox"
	"github.com/drydock/drydock/pkg/order"
	"github.com/drydock/drydock/pkg/run"
)

const (
	// A service has this long to get ready, or this part of limits.duration if that is less.
	readyTimeout, readyShare = 2 * time.Minute, 6
	// settleTime is how long a service that cannot be asked must stay up, to count as ready.
	settleTime = 200 * time.Millisecond
)

var errNotReady = errors.New("it is not ready")

// member is one service of a group. The group's starting lock guards it, but for current.
type member struct {
	order.Service
	group  *Group
	dir    string
	limits sandbox.Limits
	log    *log

	sidecar   *sidecar // Nil for a command.
	current   atomic.Pointer[process]
	neverUp   error // Set once it has let its time pass, so that nobody waits again.
	announced bool  // The client knows its name and ports.
}

// launch is how to run a service, and how to tell that it is ready.
type launch struct {
	box   *sandbox.Box
	argv  []string
	env   []string
	dir   string
	ports map[int]int // From each one on the client's loopback to the service's own.
	ready []string
}

// ensureReady starts the service unless it is running. A death that nobody has been told of is its error.
func (m *member) ensureReady(ctx context.Context, client Client) error {
	if p := m.current.Load(); p != nil {
		if p.ended.Err() == nil {
			return nil
		}
		if err := p.death(); err != nil {
			return err
		}
	}
	if m.neverUp != nil {
		return m.neverUp
	}
	err := m.start(ctx, client)
	if _, known := errors.AsType[*run.Fault](err); err == nil || known {
		return err
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return m.fault("could not be started: %v", err)
}

func (m *member) start(ctx context.Context, client Client) error {
	if err := m.shutDown(); err != nil {
		return err
	}
	l, err := m.prepare(ctx, client)
	if err != nil {
		return err
	}
	if !m.Ready.IsZero() {
		l.ready = m.Ready.Argv()
	}
	if err := m.announce(ctx, client.Box, l); err != nil {
		return err
	}
	p := startProcess(ctx, m, l)
	if err := m.awaitReady(ctx, p); err != nil {
		p.stop()
		return err
	}
	m.current.Store(p)
	return nil
}

func (m *member) prepare(ctx context.Context, client Client) (launch, error) {
	if !m.InWorkspace() {
		return m.openSidecar(ctx, client.Box)
	}
	l := launch{box: client.Box, argv: m.Command.Argv(), env: slices.Concat(client.Env, assignments(m.Env))}
	if m.Port != 0 {
		l.ports = map[int]int{m.Port: m.Port}
	}
	return l, nil
}

// announce has the client's loopback lead to the service.
func (m *member) announce(ctx context.Context, client *sandbox.Box, l launch) error {
	var relayed []int
	if !m.InWorkspace() {
		for outside, inside := range l.ports {
			m.group.routes.Store(sandbox.LoopbackTarget(outside), route{l.box, uint16(inside)})
			relayed = append(relayed, outside)
		}
	}
	if m.announced {
		return nil
	}
	err := client.Listen(ctx, relayed, []string{m.Name})
	m.announced = err == nil
	return err
}

func (m *member) awaitReady(ctx context.Context, p *process) error {
	timeout := min(readyTimeout, time.Duration(m.group.job.Order.Limits.Duration)/readyShare)
	waiting, cancel := context.WithTimeoutCause(ctx, timeout, errNotReady)
	defer cancel()
	defer context.AfterFunc(p.ended, cancel)()
	if len(p.ports) == 0 && p.ready == nil {
		sleep.For(waiting, settleTime)
	}
	var lacking error
	for pause := 5 * time.Millisecond; waiting.Err() == nil; pause = min(pause*5/4, 500*time.Millisecond) {
		err := p.probe(waiting)
		if err == nil {
			return nil
		}
		if waiting.Err() == nil || lacking == nil {
			lacking = err
		}
		sleep.For(waiting, pause)
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if err := p.death(); err != nil {
		return err
	}
	m.neverUp = m.fault("was not ready after %s: %v", timeout.Round(time.Second), lacking)
	return m.neverUp
}

// fault says what became of the service, with the end of its output.
func (m *member) fault(format string, args ...any) error {
	message := fmt.Sprintf("the service %s %s", m.Name, fmt.Sprintf(format, args...))
	if output := m.log.end(); output != "" {
		message += "\n" + output
	}
	return run.Abort(run.ReasonService, "%s", m.group.job.Secrets.Mask(message))
}

func (m *member) shutDown() (err error) {
	p := m.current.Swap(nil)
	if p != nil {
		p.dismissed.Store(true)
	}
	if m.sidecar != nil {
		err = m.sidecar.close()
		m.sidecar = nil
	}
	if p != nil {
		p.stop()
	}
	return err
}

func (m *member) saveLog(ctx context.Context) error {
	j, output := m.group.job, m.log.all()
	if output == "" || !j.Log.IsKept() {
		return nil
	}
	return j.AddLog(ctx, LogName(m.Name), strings.NewReader("== "+m.group.label+"\n"+j.Secrets.Mask(output)))
}

// Package service runs the servers that a sandbox's commands find on its loopback.
//
// A command runs in the sandbox itself, since it needs the workspace. An image, or a server that Drydock knows
// (known.go), runs in a sandbox of its own, to which the worker relays connections. So it works the same on every
// provider, outlives what a check leaves running, and shares no file with the code under test.
package service

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/drydock/drydock/internal/job"
	"github.com/drydock/drydock/internal/sandbox"
	"github.com/drydock/drydock/pkg/order"
)

// Group is the services of one sandbox. Nothing runs until Start. It is safe for concurrent use.
type Group struct {
	job     *job.Job
	label   string // Names the sandbox in the services' logs.
	members []*member
	// Limits is what the services leave of the order's limits.
	Limits sandbox.Limits

	starting    sync.Mutex
	routes      sync.Map // By the target of a tunnel, its route.
	connections atomic.Int64
}

// Client is the sandbox that uses a group.
type Client struct {
	Box *sandbox.Box
	Env []string // Of its commands.
}

// NewGroup plans the services of the sandbox with this label. Their own sandboxes keep their files in directories beside dir.
func NewGroup(j *job.Job, services []order.Service, label, dir string) (*Group, error) {
	g := &Group{job: j, label: label}
	left, shares, err := divide(j.Order.Limits, services)
	if err != nil {
		return nil, err
	}
	g.Limits = left
	for i, s := range services {
		g.members = append(g.members, &member{
			Service: s, group: g, limits: shares[i], log: newLog(),
			dir: filepath.Join(filepath.Dir(dir), filepath.Base(dir)+"."+s.Name),
		})
	}
	return g, nil
}

// Exports returns the variables by which commands find the services. Of two with one name, the later counts.
func (g *Group) Exports() (env []string) {
	for _, m := range slices.Backward(g.members) { // So that the first database is the one in DATABASE_URL.
		if m.Type != "" {
			env = append(env, known[m.Type].exports(m.Service)...)
		}
	}
	for _, m := range g.members {
		env = append(env, assignments(m.Exports)...)
	}
	return env
}

// Names returns the host names that stand for the loopback.
func (g *Group) Names() (names []string) {
	for _, m := range g.members {
		names = append(names, m.Name)
	}
	return names
}

// StartSidecars sees to it that the services with a sandbox of their own are ready. Its error is the run's fault.
func (g *Group) StartSidecars(ctx context.Context, client Client) error {
	return cmp.Or(g.startEachSidecar(ctx, client)...)
}

// startEachSidecar starts them side by side, and returns the error of each member.
func (g *Group) startEachSidecar(ctx context.Context, client Client) []error {
	g.starting.Lock()
	defer g.starting.Unlock()
	failures := make([]error, len(g.members))
	var all sync.WaitGroup
	for i, m := range g.members {
		if !m.InWorkspace() {
			all.Go(func() { failures[i] = m.ensureReady(ctx, client) })
		}
	}
	all.Wait()
	return failures
}

// StartCommands does the same for the commands, in order. They may need the others.
func (g *Group) StartCommands(ctx context.Context, client Client) error {
	g.starting.Lock()
	defer g.starting.Unlock()
	for _, m := range g.members {
		if !m.InWorkspace() {
			continue
		}
		if err := m.ensureReady(ctx, client); err != nil {
			return err
		}
	}
	return nil
}

// During calls work with a context that ends if a service that matters dies, and then returns that death as the run's fault.
// work reports whether it failed, which a service that has just died could be the cause of.
func (g *Group) During(ctx context.Context, matters func(order.Service) bool, work func(context.Context) (failed bool)) error {
	watched, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	var running []*process
	for _, m := range g.members {
		if p := m.current.Load(); p != nil && matters(m.Service) {
			running = append(running, p)
			defer context.AfterFunc(p.ended, func() { p.reportDeath(cancel) })()
		}
	}
	failed := work(watched)
	for _, p := range running {
		if failed && watched.Err() == nil {
			p.awaitEndIfDeaf(ctx)
		}
		if err := p.death(); err != nil {
			return err
		}
	}
	return nil
}

// ExpectKill calls kill, which ends every process of the client, and so the services that are commands. They start again when next needed.
func (g *Group) ExpectKill(kill func() error) error {
	g.starting.Lock()
	defer g.starting.Unlock()
	var killed []*process
	for _, m := range g.members {
		if p := m.current.Load(); p != nil && m.InWorkspace() {
			p.dismissed.Store(true)
			killed = append(killed, p)
		}
	}
	err := kill()
	for _, p := range killed {
		p.stop()
	}
	return err
}

// Close ends the services, and adds their logs to the job's result. The client is closed first.
func (g *Group) Close(ctx context.Context) (err error) {
	g.starting.Lock()
	defer g.starting.Unlock()
	saving, cancel := job.Saving(context.WithoutCancel(ctx))
	defer cancel()
	for _, m := range g.members {
		stopErr := m.shutDown()
		saveErr := m.saveLog(saving)
		err = errors.Join(err, stopErr, saveErr)
	}
	return err
}

func assignments(variables map[string]string) (env []string) {
	for _, name := range slices.Sorted(maps.Keys(variables)) {
		env = append(env, name+"="+variables[name])
	}
	return env
}

// setting returns the first of a service's own variables that it has, or else the fallback.
func setting(s order.Service, fallback string, names ...string) (value string) {
	for _, name := range names {
		value = cmp.Or(value, s.Env[name])
	}
	return cmp.Or(value, fallback)
}

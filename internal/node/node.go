// Package node puts the services together in one process.
//
// A command that is not talking to a server opens a node of its own: a private NATS server and all
// the services, on the database, blobs and snapshots that it shares with every other command. So a
// run is carried out with the environment and credentials of the command that started it, and
// ends with it. Each node holds a lock on its directory in processes/; one that is not locked is
// dead, and the next node ends its runs and removes its files.
package node

import (
	"context"
	"crypto/rand"
	"errors"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/drydock/drydock/internal/base/dirlock"
	"github.com/drydock/drydock/internal/base/tree"
	"github.com/drydock/drydock/internal/job"
	"github.com/drydock/drydock/internal/sandbox/local"
	"github.com/drydock/drydock/internal/state/blob"
	"github.com/drydock/drydock/internal/state/bus"
	"github.com/drydock/drydock/internal/state/store"
	"github.com/drydock/drydock/internal/state/vault"
	"github.com/drydock/drydock/services/gateway"
	"github.com/drydock/drydock/services/scheduler"
	"github.com/drydock/drydock/services/workspaces"
	"github.com/drydock/drydock/services/workspaces/host"
)

// Node is the services of one process.
type Node struct {
	Config
	id    string // This process.
	owner string // Of its runs: id, or the server.
	// personal is true for a command, which works for the person who typed it, with their credentials. A server
	// lends orders none, and holds them to quotas. Every Personal field of a service or a provider is a copy of it.
	personal   bool
	backends   Backends
	key        vault.Key
	embedded   *bus.Embedded
	host       *host.Host
	hosts      atomic.Bool // It needs no keeper.
	expires    atomic.Bool // It lives long enough to watch for workspaces whose time is up.
	workers    *bus.Group
	store      *store.Store // A server that only has workers has none, and no key or vault.
	blobs      blob.Store
	bus        *bus.Bus
	vault      *vault.Vault
	boxes      *local.Provider
	worker     *job.Worker
	providers  *providers
	scheduler  *scheduler.Scheduler
	gateway    *gateway.Gateway
	workspaces *workspaces.Lifecycle

	mu      sync.Mutex
	peers   map[string]*bus.Bus
	closers []func() error
}

// Open starts a node for one command, and first sweeps up after any that were killed.
func Open(ctx context.Context, c Config) (*Node, error) {
	return start(ctx, c, "command", Backends{}, true, func(n *Node) error {
		if err := n.serveCommand(); err != nil {
			return err
		}
		return n.sweep(ctx)
	})
}

func (n *Node) serveCommand() error {
	n.owner = n.id
	if err := n.embedBus(bus.EmbeddedConfig{Dir: n.dir("nats"), Mode: bus.Command, Host: "127.0.0.1", Port: -1}); err != nil {
		return err
	}
	return n.startServices(Services, 0)
}

// start opens what every node has, and then has rest do the rest. After an error nothing is left open.
func start(ctx context.Context, c Config, kind string, b Backends, withDatabase bool, rest func(*Node) error) (_ *Node, err error) {
	n := &Node{Config: c, id: kind + "-" + strings.ToLower(rand.Text()[:12]), personal: kind != serverKind, backends: b, peers: map[string]*bus.Bus{}}
	defer func() {
		if err != nil {
			err = errors.Join(err, n.Close())
		}
	}()
	lock, err := dirlock.Create(ctx, n.dir())
	if err != nil {
		return nil, err
	}
	n.onClose(lock.Close)
	c.keepReserve()
	if withDatabase {
		if err := n.openDatabase(ctx); err != nil {
			return nil, err
		}
	}
	n.onClose(n.removeDir)
	n.onCloseDo(n.leavePeers)
	if err := n.openBlobs(ctx); err != nil {
		return nil, err
	}
	return n, rest(n)
}

func (n *Node) dir(parts ...string) string {
	return n.path(processesDir, n.id, filepath.Join(parts...))
}

func (n *Node) onClose(f func() error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.closers = append(n.closers, f)
}

func (n *Node) onCloseDo(f func()) {
	n.onClose(func() error { f(); return nil })
}

// Close stops the services, and waits until nothing of theirs is running.
func (n *Node) Close() (err error) {
	n.mu.Lock()
	closers := n.closers
	n.closers = nil
	n.mu.Unlock()
	for _, f := range slices.Backward(closers) {
		err = errors.Join(err, f())
	}
	return err
}

// removeDir removes the node's directory. If a run is unfinished it stays, for the next node to sweep.
func (n *Node) removeDir() error {
	if n.owner == n.id {
		if unfinished, err := n.store.Unfinished(context.Background(), n.id); err != nil || len(unfinished) > 0 {
			return err
		}
	}
	return tree.Remove(n.dir())
}

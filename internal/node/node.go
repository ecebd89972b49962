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
	"crypto/ed25519"
	"crypto/rand"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/drydock/drydock/internal/dirlock"
	"github.com/drydock/drydock/internal/tree"
	"github.com/drydock/drydock/pkg/blob"
	"github.com/drydock/drydock/pkg/bus"
	"github.com/drydock/drydock/pkg/egress"
	"github.com/drydock/drydock/pkg/order"
	"github.com/drydock/drydock/pkg/registry"
	"github.com/drydock/drydock/pkg/sandbox/local"
	"github.com/drydock/drydock/pkg/snapshot"
	"github.com/drydock/drydock/pkg/source"
	"github.com/drydock/drydock/pkg/store"
	"github.com/drydock/drydock/pkg/vault"
	"github.com/drydock/drydock/pkg/worker"
	"github.com/drydock/drydock/services/collector"
	"github.com/drydock/drydock/services/executor"
	"github.com/drydock/drydock/services/gateway"
	"github.com/drydock/drydock/services/materializer"
	"github.com/drydock/drydock/services/scheduler"
	"github.com/drydock/drydock/services/verifier"
)

// maxAttempts is how many tasks of one stage a run can have at once.
const maxAttempts = 16

// Node is the services of one process.
type Node struct {
	Config
	id        string
	store     *store.Store
	blobs     blob.Store
	bus       *bus.Bus
	vault     *vault.Vault
	worker    *worker.Worker
	scheduler *scheduler.Scheduler
	gateway   *gateway.Gateway

	mu      sync.Mutex
	peers   map[string]*bus.Bus
	closers []func() error
}

// Open starts a node for one command, and first sweeps up after any that were killed.
func Open(ctx context.Context, c Config) (_ *Node, err error) {
	n := &Node{Config: c, id: "command-" + strings.ToLower(rand.Text()[:12]), blobs: blob.Dir(c.path("blobs")), peers: map[string]*bus.Bus{}}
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
	if n.store, err = store.OpenSQLite(ctx, c.path("drydock.db")); err != nil {
		return nil, err
	}
	n.onClose(n.store.Close)
	n.onClose(n.leave)
	if err := n.startBus(); err != nil {
		return nil, err
	}
	if err := n.startServices(); err != nil {
		return nil, err
	}
	return n, n.sweep(ctx)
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

// leave removes the node's directory. If a run is unfinished it stays, for the next node to sweep.
func (n *Node) leave() error {
	unfinished, err := n.store.Unfinished(context.Background(), n.id)
	if err != nil || len(unfinished) > 0 {
		return err
	}
	return tree.Remove(n.dir())
}

// Provider returns the sandbox provider of this machine.
func (c Config) Provider() *local.Provider { return local.New(local.Config{Hide: []string{c.Home}}) }

func (n *Node) startServices() error {
	key, err := vault.LoadKey(n.path("key"))
	if err != nil {
		return err
	}
	if n.vault, err = vault.New(n.store.Queries, key); err != nil {
		return err
	}
	n.worker = &worker.Worker{
		Bus: n.bus, Blobs: n.blobs, Provider: n.Provider(), Guard: n.Guard, Dir: n.dir(workDir),
		Snapshots:  &snapshot.Cache{Dir: n.path("snapshots"), MaxBytes: int64(n.CacheSize)},
		Fetcher:    source.Fetcher{CacheDir: n.path("sources"), Blobs: n.blobs, Guard: n.Guard, UserCredentials: true},
		Agents:     n.catalog(true),
		Capacity:   bus.Capacity{Tasks: n.Concurrency * maxAttempts}, // The scheduler is what limits runs.
		Authority:  sync.OnceValues(func() (*egress.Authority, error) { return egress.LoadAuthority(n.path("authority")) }),
		Registries: sync.OnceValues(registry.Learn),
	}
	n.scheduler = &scheduler.Scheduler{Store: n.store, Bus: n.bus, Vault: n.vault, Owner: n.id, Concurrency: n.Concurrency}
	n.gateway = &gateway.Gateway{
		Store: n.store, Blobs: n.blobs, Bus: n.bus, Vault: n.vault, BusOf: n.busOf, ReceiptKey: key.Signer().Public().(ed25519.PublicKey),
	}
	// Workers stop first, since they report to the scheduler as they go.
	control, workers := n.bus.Group(), n.bus.Group()
	n.onCloseDo(control.Stop)
	n.onCloseDo(workers.Stop)
	n.scheduler.Serve(control)
	materializer.Serve(workers, n.worker)
	executor.Serve(workers, n.worker)
	verifier.Serve(workers, n.worker)
	(&collector.Collector{Signer: key.Signer()}).Serve(workers, n.worker)
	workers.Go(n.keepSweeping)
	return errors.Join(control.Err(), workers.Err(), os.MkdirAll(n.worker.Dir, 0o700))
}

// Upload stores the files of a source on this machine, and returns the source that names them.
func (n *Node) Upload(ctx context.Context, s order.Source, limit order.Size) (order.Source, error) {
	return source.Upload(ctx, n.path("sources"), n.blobs, s, int64(limit))
}

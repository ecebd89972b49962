package node

import (
	"crypto/ed25519"
	"errors"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/drydock/drydock/internal/build/ecosystem"
	"github.com/drydock/drydock/internal/build/mirrors"
	"github.com/drydock/drydock/internal/build/snapshot"
	"github.com/drydock/drydock/internal/build/source"
	"github.com/drydock/drydock/internal/job"
	"github.com/drydock/drydock/internal/sandbox/egress"
	"github.com/drydock/drydock/internal/sandbox/local"
	"github.com/drydock/drydock/internal/state/bus"
	"github.com/drydock/drydock/services/collector"
	"github.com/drydock/drydock/services/executor"
	"github.com/drydock/drydock/services/gateway"
	"github.com/drydock/drydock/services/materializer"
	"github.com/drydock/drydock/services/scheduler"
	"github.com/drydock/drydock/services/verifier"
	"github.com/drydock/drydock/services/workspaces"
	"github.com/drydock/drydock/services/workspaces/host"
)

// maxAttempts is how many tasks of one stage a run can have at once.
const maxAttempts = 16

// Services names the services that a server can be asked for. The two halves of the workspaces service
// go with the gateway and with the executor.
var Services = []string{"scheduler", "materializer", "executor", "verifier", "collector", "gateway"}

// startServices starts the named services on n.bus. drain is how long a task may go on after Close.
func (n *Node) startServices(names []string, drain time.Duration) error {
	n.providers = n.newProviders(n.personal)
	n.onClose(n.providers.close)
	n.boxes = local.New(local.Config{Hide: []string{n.Home}, Programs: ecosystem.Known().Programs, KeepSpares: !n.personal})
	n.onClose(n.boxes.Close)
	n.providers.machine = n.boxes
	n.worker = &job.Worker{
		Bus: n.bus, Blobs: n.blobs, Provider: n.boxes, Containers: n.providers, Guard: n.Guard, Dir: n.dir(workDir),
		Snapshots:  &snapshot.Cache{Dir: n.path("snapshots"), MaxBytes: int64(n.CacheSize), Blobs: n.blobs, Shared: n.backends.shared()},
		Fetcher:    source.Fetcher{CacheDir: n.path("sources"), Blobs: n.blobs, Guard: n.Guard, Personal: n.personal},
		Capacity:   bus.Capacity{Tasks: n.Concurrency * maxAttempts, Drain: drain, Room: &bus.Room{Total: n.room()}},
		Authority:  sync.OnceValues(func() (*egress.Authority, error) { return egress.LoadAuthority(n.path("authority")) }),
		Registries: sync.OnceValues(mirrors.Learn),
		Agents:     n.catalog(n.personal),
		Kits:       n.images().Layers,
		Witness:    n.Witness, NoDevcontainers: n.NoDevcontainers, Fallback: n.providers.fallback,
	}
	n.onCloseDo(n.worker.Wait)
	if err := os.MkdirAll(n.worker.Dir, 0o700); err != nil {
		return err
	}
	n.workspaces = &workspaces.Lifecycle{Store: n.store, Vault: n.vault, Bus: n.bus, BusOf: n.busOf, Hosts: n, Root: n.path("workspaces"), Personal: n.personal}
	n.gateway = &gateway.Gateway{
		Workspaces: n.workspaces, WorkspaceRoot: n.path("workspaces"), Personal: n.personal,
		Store: n.store, Blobs: n.blobs, Bus: n.bus, Vault: n.vault, Guard: n.Guard, BusOf: n.busOf,
	}
	if n.store != nil {
		n.scheduler = n.newScheduler()
		n.gateway.ReceiptKey = n.scheduler.Signer.Public().(ed25519.PublicKey)
	}
	// Workers stop first, since they report to the scheduler as they go.
	control := n.bus.Group()
	n.workers = n.bus.Group()
	n.onCloseDo(control.Stop)
	n.onCloseDo(n.bus.AwaitResults)
	n.onCloseDo(n.workers.Stop)
	for name, serve := range map[string]func(){
		"scheduler":    func() { n.scheduler.Serve(control) },
		"materializer": func() { materializer.Serve(n.workers, n.worker) },
		"executor":     func() { executor.Serve(n.workers, n.worker) },
		"verifier":     func() { verifier.Serve(n.workers, n.worker) },
		"collector":    func() { collector.Serve(n.workers, n.worker) },
	} {
		if slices.Contains(names, name) {
			serve()
		}
	}
	if slices.Contains(names, "executor") {
		roaming := ""
		if n.backends.shared() {
			roaming = n.dir(roamingDir)
		}
		var err error
		n.host, err = host.Serve(n.workers, n.worker, executor.Converse, n.path("workspaces"), roaming)
		if err != nil {
			return err
		}
		n.workers.Go(n.host.KeepSaving)
	}
	n.workers.Go(n.keepSweeping)
	if slices.ContainsFunc(names, func(name string) bool { return name == "materializer" || name == "executor" || name == "verifier" }) {
		n.workers.Go(n.providers.keepSweeping)
	}
	return errors.Join(control.Err(), n.workers.Err())
}

func (n *Node) newScheduler() *scheduler.Scheduler {
	return &scheduler.Scheduler{
		Store: n.store, Bus: n.bus, Vault: n.vault, Guard: n.Guard, Owner: n.owner, Personal: n.personal, Signer: n.key.Signer(),
		Concurrency: n.Concurrency, Elastic: n.Elastic && n.backends.shared(),
	}
}

// ExpectRun has a command get ready for a run's sandboxes while it resolves the source.
func (n *Node) ExpectRun() { n.boxes.Expect() }

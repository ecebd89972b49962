package node

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/drydock/drydock/internal/base/dirlock"
	"github.com/drydock/drydock/internal/base/sleep"
	"github.com/drydock/drydock/internal/base/tree"
	"github.com/drydock/drydock/internal/job/boxes"
	"github.com/drydock/drydock/internal/state/bus"
	"github.com/drydock/drydock/internal/state/store"
	"github.com/drydock/drydock/services/workspaces/host"
)

const sweepEvery = 3 * time.Second

// keepSweeping is for a command that outlives another's death, such as logs -f on the other's run.
func (n *Node) keepSweeping(ctx context.Context) {
	for sleep.For(ctx, sweepEvery) {
		if n.embedded != nil {
			n.embedded.DisconnectRevoked()
		}
		if n.expires.Load() {
			if err := n.workspaces.Expire(ctx); err != nil && ctx.Err() == nil {
				slog.WarnContext(ctx, "could not delete a workspace whose time is up", "error", err)
			}
		}
		if err := n.sweep(ctx); err != nil && ctx.Err() == nil {
			slog.WarnContext(ctx, "could not sweep up after a killed command", "error", err)
		}
	}
}

// sweep ends the runs of dead processes, saving what their agents had done, and removes their files.
func (n *Node) sweep(ctx context.Context) error {
	dead, release, err := n.lockDead(ctx)
	defer release()
	if err != nil || len(dead) == 0 {
		return err
	}
	// A process that died while sweeping may hold the files of another's runs, so all files move first.
	// What fails for one process is left for the next sweep, and holds up no other.
	var failures []error
	moved := map[string][]string{}
	for _, id := range dead {
		jobs, err := n.takeJobs(id)
		if err != nil {
			failures = append(failures, fmt.Errorf("sweep up after %s: %w", id, err))
			continue
		}
		moved[id] = append(jobs, n.path(processesDir, id))
	}
	for _, id := range dead {
		if err := n.endRuns(ctx, id); err != nil {
			failures = append(failures, fmt.Errorf("end the runs of a killed command: %w", err))
			delete(moved, id)
		}
	}
	failures = append(failures, n.worker.Snapshots.Sweep())
	for _, dirs := range moved {
		for _, dir := range dirs {
			failures = append(failures, tree.Remove(dir))
		}
	}
	return errors.Join(failures...)
}

// takeJobs moves a dead process's scratch directories among this one's, and returns where they are now.
func (n *Node) takeJobs(dead string) (moved []string, err error) {
	failures := []error{host.Sweep(n.worker, n.path(processesDir, dead, roamingDir))}
	jobs, _ := os.ReadDir(n.path(processesDir, dead, workDir))
	for _, job := range jobs {
		from, to := n.path(processesDir, dead, workDir, job.Name()), filepath.Join(n.worker.Dir, job.Name())
		failures = append(failures, boxes.Reap(n.worker, from))
		if !strings.HasPrefix(job.Name(), "run_") {
			continue // Nothing of a workspace's is needed, and this process may have it open under the same name.
		}
		if err := os.Rename(from, to); err != nil {
			failures = append(failures, err)
			continue
		}
		moved = append(moved, to)
	}
	return moved, errors.Join(failures...)
}

// endRuns returns when a dead command's runs have ended.
func (n *Node) endRuns(ctx context.Context, dead string) error {
	if !n.personal { // A dead server's tasks go to others when their leases end.
		return nil
	}
	runs, err := n.scheduler.Adopt(ctx, dead)
	failures := []error{err}
	for _, id := range runs {
		failures = append(failures, n.await(ctx, id))
	}
	return errors.Join(failures...)
}

// lockDead takes the directories of the processes that hold theirs no more.
func (n *Node) lockDead(ctx context.Context) (dead []string, release func(), err error) {
	var locks []*os.File
	release = func() {
		for _, lock := range locks {
			_ = lock.Close()
		}
	}
	var owners []string
	if n.personal {
		owners, err = n.store.CommandOwners(ctx)
	}
	if err != nil {
		return nil, release, err
	}
	for _, owner := range owners { // Even if someone removed its directory, its runs must end.
		if err := os.MkdirAll(n.path(processesDir, owner), 0o700); err != nil {
			return nil, release, err
		}
	}
	entries, err := os.ReadDir(n.path(processesDir))
	if err != nil {
		return nil, release, err
	}
	for _, e := range slices.DeleteFunc(entries, func(e fs.DirEntry) bool { return !n.sweeps(e.Name()) }) {
		lock, err := dirlock.Try(n.path(processesDir, e.Name()), dirlock.Exclusive)
		if err == nil {
			dead, locks = append(dead, e.Name()), append(locks, lock)
		} else if !errors.Is(err, dirlock.ErrHeld) && !errors.Is(err, fs.ErrNotExist) {
			return nil, release, err
		}
	}
	return dead, release, nil
}

// sweeps reports whether a dead process is this node's to sweep. A server leaves commands' runs to the
// next command, since only there do they have their owner's credentials.
func (n *Node) sweeps(process string) bool {
	return process != store.ServerOwner && process != keeper && (n.personal || strings.HasPrefix(process, serverKind))
}

// await returns when one of this node's runs has ended.
func (n *Node) await(ctx context.Context, id string) error {
	news, unwatch, err := n.bus.Watch(bus.EventSubject(id, "*"))
	if err != nil {
		return err
	}
	defer unwatch()
	for {
		if r, err := n.store.Run(ctx, id); err != nil || r.Run.Status.Final() {
			return err
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-news:
		}
	}
}

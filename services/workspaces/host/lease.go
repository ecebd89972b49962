package host

import (
	"context"
	"crypto/rand"
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"reflect"
	"sync"
	"time"

	"github.com/drydock/drydock/internal/base/tree"
	"github.com/drydock/drydock/internal/sandbox"
	"github.com/drydock/drydock/internal/state/bus"
	"github.com/drydock/drydock/internal/state/checkpoint"
	"github.com/drydock/drydock/pkg/problem"
)

// lease is a host's right to change a workspace's checkpoint.
type lease struct {
	bus   *bus.Bus
	claim bus.HoldRequest
	lost  context.Context // Ends when another host has taken over, or the lease was given up.
	lose  context.CancelFunc

	reclaimed bool // The directory was parked on this node, and not made from the checkpoint.

	mu      sync.Mutex
	copier  checkpoint.Copier
	stored  checkpoint.Checkpoint
	saves   int
	unsaved error // Why the directory has work that the checkpoint lacks.
}

// lease takes a workspace, and renews that until release. Its checkpoint has no snapshot if there was none.
func (h *Host) lease(ctx context.Context, id string) (*lease, error) {
	l := &lease{bus: h.worker.Bus, claim: bus.HoldRequest{Workspace: id, Holder: rand.Text()}, copier: h.copier(checkpoint.Checkpoint{})}
	taking := l.claim
	taking.Take = true
	found, err := bus.Hold.AskUntilAnswered(ctx, l.bus, taking)
	if err != nil {
		return nil, err
	} else if found != nil {
		l.copier.Checkpoint, l.stored = *found, *found
	}
	l.lost, l.lose = context.WithCancel(context.Background())
	h.group.Go(func(context.Context) {
		for beat := time.Tick(bus.HoldTime / 4); l.lost.Err() == nil; {
			select {
			case <-l.lost.Done():
			case <-beat:
				_ = l.ask(l.lost, l.claim)
			}
		}
	})
	return l, nil
}

func (h *Host) copier(c checkpoint.Checkpoint) checkpoint.Copier {
	return checkpoint.Copier{Checkpoint: c, Store: h.worker.Blobs, Scratch: h.worker.Dir}
}

func (l *lease) ask(ctx context.Context, r bus.HoldRequest) error {
	_, err := bus.Hold.AskUntilAnswered(ctx, l.bus, r)
	if problem.Is(err, http.StatusConflict) {
		l.lose()
	}
	return err
}

// save makes the checkpoint that of a directory whose box has written nothing new.
func (l *lease) save(ctx context.Context, dir string) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.copyAndRecord(ctx, dir, nil)
}

// saveWork makes the checkpoint that of a directory and its box. If it cannot, it marks both as unsaved.
func (l *lease) saveWork(ctx context.Context, dir string, box *checkpoint.Box) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.copier.Unsaved = nil
	l.unsaved = l.copyAndRecord(ctx, dir, box)
	tenure, unsaved := filepath.Join(dir, tenureFile), filepath.Join(dir, unsavedFile)
	if l.unsaved == nil {
		return tree.IgnoreMissing(os.Rename(unsaved, tenure))
	}
	renameErr := tree.IgnoreMissing(os.Rename(tenure, unsaved))
	if l.lost.Err() != nil {
		return errors.Join(l.unsaved, renameErr)
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), bus.HoldTime) // The save may have used up its time.
	defer cancel()
	l.copier.Unsaved = &checkpoint.Unsaved{Host: hostname(), Reason: l.unsaved.Error()}
	recordErr := l.record(ctx)
	return errors.Join(l.unsaved, renameErr, recordErr)
}

// failure returns why the last saveWork failed, or nil.
func (l *lease) failure() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.unsaved
}

// copyAndRecord builds on no step that the database does not name, since that may be collected.
func (l *lease) copyAndRecord(ctx context.Context, dir string, box *checkpoint.Box) error {
	next := l.copier
	if err := saveBox(ctx, &next, box); err != nil {
		return err
	}
	if err := saveDir(ctx, &next, dir); err != nil {
		return err
	}
	l.copier = next
	err := l.record(ctx)
	if err != nil { // The database may have either checkpoint, so the next save starts afresh.
		l.copier = checkpoint.Copier{Checkpoint: next.Checkpoint, Store: next.Store, Scratch: next.Scratch}
	}
	return err
}

func (l *lease) record(ctx context.Context) error {
	if reflect.DeepEqual(l.stored, l.copier.Checkpoint) {
		return nil
	}
	l.saves++
	saving := l.claim
	saving.Save, saving.Serial = &l.copier.Checkpoint, l.saves
	err := l.ask(ctx, saving)
	if err == nil {
		l.stored = l.copier.Checkpoint
	}
	return err
}

func saveDir(ctx context.Context, c *checkpoint.Copier, dir string) error {
	return c.SaveDir(ctx, dir, boxDir, tenureFile, unsavedFile)
}

func saveBox(ctx context.Context, c *checkpoint.Copier, box *checkpoint.Box) (err error) {
	for try := 0; box != nil && try < 3; try++ { // A process may be changing a file while it is read.
		if err = c.SaveBox(ctx, *box); !sandbox.Refused(err) {
			break
		}
	}
	return err
}

// release gives the workspace up, and with forget, its checkpoint. If that is not heard, the lease runs out.
func (l *lease) release(ctx context.Context, forget bool) error {
	l.lose()
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), bus.HoldTime)
	defer cancel()
	leaving := l.claim
	leaving.Release, leaving.Forget = true, forget
	return l.ask(ctx, leaving)
}

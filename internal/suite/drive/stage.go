package drive

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"sync"

	"github.com/drydock/drydock/internal/base/archive"
	"github.com/drydock/drydock/internal/build/snapshot"
	"github.com/drydock/drydock/internal/job"
	"github.com/drydock/drydock/internal/sandbox"
	"github.com/drydock/drydock/internal/suite/layer"
	"github.com/drydock/drydock/pkg/order"
	"github.com/drydock/drydock/pkg/run"
)

// bootstrapLayer is the key of a bootstrap's layer, among those of the attempts.
const bootstrapLayer = -1

// Stage holds all that each run wrote in its workspace, until the driver knows how the run ended.
type Stage struct {
	Shared bool

	mu   sync.Mutex
	runs map[string]*remains
}

// remains is what is left of one run's workspace.
type remains struct {
	cache    *snapshot.Cache
	snapshot *snapshot.Snapshot
	layers   map[int]*os.File
}

// Witness is the job.Witness of the command's own node.
func (s *Stage) Witness(ctx context.Context, j *job.Job, box *sandbox.Box, snap *snapshot.Snapshot) error {
	key := j.Attempt
	if j.Stage == run.Materialize {
		key = bootstrapLayer
	}
	if j.Order.Execution == nil || !s.Shared && (key == bootstrapLayer || j.Order.Keep == order.KeepNever) {
		return nil
	}
	var secrets []string
	for _, f := range j.Order.Overrides.Files {
		if f.Source.Kind == order.FileSecret {
			secrets = append(secrets, f.Path)
		}
	}
	f, err := os.CreateTemp(j.Scratch, "layer-") // It stays open when the job's directory has gone.
	if err != nil {
		return err
	}
	if err := layer.Capture(ctx, box, snap.Workspace(), secrets, int64(j.Order.Limits.Disk), f); err != nil {
		_ = f.Close()
		if errors.Is(err, layer.ErrTooLarge) {
			return run.Fail(run.ReasonDisk, "%v", err)
		}
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.runs == nil {
		s.runs = map[string]*remains{}
	}
	if s.runs[j.Run] == nil {
		s.runs[j.Run] = &remains{cache: j.Snapshots, layers: map[int]*os.File{}}
	}
	left := s.runs[j.Run]
	if earlier := left.layers[key]; earlier != nil {
		_ = earlier.Close()
	}
	left.layers[key] = f
	if left.snapshot == nil && key != bootstrapLayer {
		left.snapshot, err = j.Snapshots.Open(ctx, snap.Key)
	}
	return err
}

// take hands a run's remains over. There may be nothing in them.
func (s *Stage) take(id string) *remains {
	if s == nil {
		return &remains{}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	left := s.runs[id]
	delete(s.runs, id)
	return cmp.Or(left, &remains{})
}

func (r *remains) apply(ctx context.Context, dir layer.Directory, key int, spare []string) (layer.Withheld, error) {
	f := r.layers[key]
	if f == nil {
		return layer.Withheld{}, nil
	}
	if _, err := f.Seek(0, io.SeekStart); err != nil {
		return layer.Withheld{}, err
	}
	if key == bootstrapLayer {
		return dir.Apply(f, spare)
	}
	return dir.ApplyAgents(context.WithoutCancel(ctx), f, spare)
}

// rebuild fills an empty directory with the workspace as an attempt left it, and returns what was unsafe to put there.
func (r *remains) rebuild(ctx context.Context, dir string, attempt int) (unsafe []string, err error) {
	err = sandbox.Pipe(func(w io.Writer) error {
		return archive.Pack(r.snapshot.Workspace(), func(string) bool { return false }, w)
	}, func(packed io.Reader) error { return archive.Unpack(packed, dir) })
	if err != nil {
		return nil, err
	}
	withheld, err := r.apply(ctx, layer.Directory{Path: dir}, attempt, nil)
	return withheld.Unsafe, err
}

// discard lets go of everything, and with evict removes the snapshot, which was this run's alone.
func (r *remains) discard(evict bool) (err error) {
	for _, f := range r.layers {
		_ = f.Close()
	}
	if r.snapshot != nil {
		err = r.snapshot.Close()
		if evict {
			err = errors.Join(err, r.cache.Evict(r.snapshot.Key))
		}
	}
	return err
}

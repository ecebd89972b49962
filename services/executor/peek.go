package executor

import (
	"context"
	"errors"
	"io"
	"sync"

	"github.com/drydock/drydock/internal/job"
	"github.com/drydock/drydock/internal/job/boxes"
	"github.com/drydock/drydock/internal/state/bus"
	"github.com/drydock/drydock/pkg/run"
)

const (
	transcriptPiece = 256 << 10
	// copyTries allows for files that the agent removes or rewrites while they are read.
	copyTries = 3
)

// window lets people see an agent's work while it goes on. They get copies, and the agent is not held up.
type window struct {
	job     *job.Job
	box     *boxes.Box
	copying sync.Mutex // However many ask, the box is read by one at a time.
}

// openWindow answers for the job's change and transcript until shut is called.
func openWindow(j *job.Job, box *boxes.Box) (shut func()) {
	aside := j.NewAside().Job // The job itself changes as it goes.
	w, g := &window{job: aside, box: box.For(aside)}, j.Bus.Group()
	bus.PeekChange(j.Ticket).Answer(g, w.change)
	bus.PeekTranscript(j.Ticket).Answer(g, w.transcript)
	if err := g.Err(); err != nil {
		j.Log.Printf("the agent's work cannot be seen until it ends: %v", err)
	}
	return g.Stop
}

func (w *window) change(ctx context.Context, _ struct{}) (change run.Change, err error) {
	w.copying.Lock()
	defer w.copying.Unlock()
	for range copyTries {
		err = w.job.Aside(ctx, func(ctx context.Context, aside *job.Job) error {
			err := w.box.For(aside).Record(ctx)
			if aside.Result.Change == nil {
				return err
			}
			change = *aside.Result.Change // What had to be left out of it is the run's fault only if it is still there at the end.
			return nil
		})
		if err == nil || ctx.Err() != nil {
			break
		}
	}
	return change, err
}

func (w *window) transcript(_ context.Context, offset int64) ([]byte, error) {
	f, err := openTranscript(w.job)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	piece := make([]byte, transcriptPiece)
	n, err := f.ReadAt(piece, offset)
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return piece[:n], err
}

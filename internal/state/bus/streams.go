package bus

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/drydock/drydock/internal/base/sleep"
	"github.com/drydock/drydock/pkg/run"
)

// ResultSubject is where workers publish their results.
const ResultSubject = "drydock.results.stage"

// TaskSubject is where a stage's tickets wait.
func TaskSubject(stage run.Stage) string {
	if stage == run.Baseline {
		return "drydock.tasks.verify.baseline"
	}
	return "drydock.tasks." + string(stage)
}

// EventSubject is where a run's lifecycle event is announced. Either part may be a wildcard.
func EventSubject(runID, event string) string { return "drydock.runs." + runID + "." + event }

// PokeSubject tells a run's workers to send a heartbeat now.
func PokeSubject(runID string) string { return "drydock.poke." + runID }

func outputSubject(runID string) string { return "drydock.output." + runID }

const deadSubject = "drydock.dead."

var (
	// A ticket that ages out is sent again by the scheduler.
	tasks   = jetstream.StreamConfig{Name: "DRYDOCK_TASKS", Subjects: []string{"drydock.tasks.>"}, Retention: jetstream.WorkQueuePolicy, MaxAge: 10 * run.Lease}
	results = jetstream.StreamConfig{Name: "DRYDOCK_RESULTS", Subjects: []string{"drydock.results.>"}, Retention: jetstream.WorkQueuePolicy}
	output  = jetstream.StreamConfig{Name: "DRYDOCK_OUTPUT", Subjects: []string{"drydock.output.>"}, MaxBytes: 512 << 20, MaxAge: 24 * time.Hour}
	// A request's reply is its run, so the stream sends no acknowledgement; and a repeated message id
	// must get its answer too, so the stream all but forgets ids.
	orders = jetstream.StreamConfig{Name: "DRYDOCK_ORDERS", Subjects: []string{OrderSubject}, Retention: jetstream.WorkQueuePolicy, NoAck: true, Duplicates: duplicateWindow, MaxBytes: 1 << 30, Discard: jetstream.DiscardNew}
	dead   = jetstream.StreamConfig{Name: "DRYDOCK_DEAD", Subjects: []string{deadSubject + ">"}, MaxBytes: 256 << 20, MaxAge: 30 * 24 * time.Hour}
)

func streamOf(subject string) (jetstream.StreamConfig, bool) {
	for _, s := range []jetstream.StreamConfig{tasks, results, output, orders, dead} {
		if strings.HasPrefix(subject, strings.TrimSuffix(s.Subjects[0], ">")) {
			return s, true
		}
	}
	return jetstream.StreamConfig{}, false
}

// stream returns a stream, and creates it if it is missing: at the first start, or after NATS lost
// its data. One that exists is left as its operator tuned it.
func (b *Bus) stream(ctx context.Context, config jetstream.StreamConfig) (jetstream.Stream, error) {
	switch {
	case b.mode == Command:
		config.Storage, config.MaxBytes = jetstream.MemoryStorage, min(config.MaxBytes, 16<<20)
	case b.mode == Server && config.Name != orders.Name && config.Name != dead.Name:
		config.Storage, config.MaxBytes = jetstream.MemoryStorage, min(config.MaxBytes, 64<<20)
	}
	if b.conn.ConnectedClusterName() != "" {
		config.Replicas = 3
	}
	s, err := b.js.CreateStream(ctx, config)
	if errors.Is(err, jetstream.ErrStreamNameAlreadyInUse) {
		s, err = b.js.Stream(ctx, config.Name)
	}
	if refusal, ok := errors.AsType[*jetstream.APIError](err); ok && refusal.ErrorCode == jetstream.ErrorCode(server.JSStorageResourcesExceededErr) {
		return nil, fmt.Errorf("open stream %s: NATS will not set aside %d MiB for it; give NATS more disk, or set its max_file_store to 4GB: %w", config.Name, config.MaxBytes>>20, err)
	}
	if err != nil {
		return nil, fmt.Errorf("open stream %s: %w", config.Name, err)
	}
	return s, nil
}

// awaitStream gives a cluster that has just started a minute to find its peers and elect a leader.
func (b *Bus) awaitStream(ctx context.Context, config jetstream.StreamConfig) error {
	deadline := time.Now().Add(time.Minute)
	for {
		_, err := b.stream(ctx, config)
		if err == nil || b.conn.ConnectedClusterName() == "" || time.Now().After(deadline) || !sleep.For(ctx, 250*time.Millisecond) {
			return err
		}
	}
}

// AwaitResults gives a single server's scheduler time to store what its workers last reported. That is
// only in memory, so an agent that finished during the drain would otherwise run again.
func (b *Bus) AwaitResults() {
	ctx, cancel := context.WithTimeout(context.Background(), requestTimeout)
	defer cancel()
	for b.mode == Server {
		s, err := b.js.Stream(ctx, results.Name)
		if err != nil || s.CachedInfo().State.Msgs == 0 || !sleep.For(ctx, 5*time.Millisecond) {
			return
		}
	}
}

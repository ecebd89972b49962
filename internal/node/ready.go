package node

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/drydock/drydock/internal/base/sleep"
	"github.com/drydock/drydock/internal/state/blob"
)

// readyTimeout is below a probe's own, so that a store which hangs gives an answer and a line in the log.
const readyTimeout = 3 * time.Second

// ready says why the server should get no work now, or returns nil.
func (s *Server) ready(ctx context.Context) error {
	if s.draining.Load() {
		return errors.New("the server is shutting down")
	}
	if err := s.checkDisk(); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, readyTimeout)
	defer cancel()
	pings := map[string]func(context.Context) error{"NATS": s.pingBus, "the blob store": s.pingBlobs}
	if s.store != nil {
		pings["the database"] = s.store.Ping
	}
	var all errgroup.Group
	for name, ping := range pings {
		all.Go(func() error {
			if err := ping(ctx); err != nil {
				return fmt.Errorf("reach %s: %w", name, err)
			}
			return nil
		})
	}
	return all.Wait()
}

func (s *Server) pingBus(ctx context.Context) error {
	if err := s.bus.Ping(ctx); err != nil || s.embedded == nil {
		return err
	}
	return s.embedded.Check()
}

// keepStreamsOpen brings back the streams that a full disk stopped, once it has room.
func (s *Server) keepStreamsOpen(ctx context.Context) {
	for s.embedded != nil && sleep.For(ctx, sweepEvery) {
		cause := s.embedded.Check()
		if cause == nil || s.checkDisk() != nil {
			continue
		}
		slog.WarnContext(ctx, "opening NATS's streams again", "error", cause)
		s.bus.AwaitResults() // They are only in memory.
		if err := s.embedded.Reopen(); err != nil {
			slog.WarnContext(ctx, "could not open NATS's streams", "error", err)
		}
	}
}

func (s *Server) pingBlobs(ctx context.Context) error {
	if _, err := s.blobs.Stat(ctx, ownerKey); !errors.Is(err, blob.ErrNotFound) {
		return err
	}
	return nil
}

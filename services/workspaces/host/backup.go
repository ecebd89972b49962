package host

import (
	"context"
	"encoding/json"
	"net/http"
	"time"

	"github.com/drydock/drydock/internal/build/snapshot"
	"github.com/drydock/drydock/internal/state/checkpoint"
)

// checkpoint sends all of a workspace on one machine to a backup, and stores none of it. The request
// lists the digests that the backup has already.
func (s *space) checkpoint(ctx context.Context, c call) (any, error) {
	var has []string
	if err := json.NewDecoder(c.Body).Decode(&has); err != nil {
		return nil, err
	}
	sender := checkpoint.NewSender(c.w, s.host.worker.Blobs, has)
	c.w.Header().Set("Content-Type", sender.ContentType())
	// A backup that has stopped reading must not keep the workspace from suspending.
	defer context.AfterFunc(ctx, func() { _ = http.NewResponseController(c.w).SetWriteDeadline(time.Now().Add(time.Second)) })()
	saved, err := s.sendFiles(ctx, sender)
	return handled{}, sender.Finish(saved, err)
}

func (s *space) sendFiles(ctx context.Context, sender *checkpoint.Sender) (checkpoint.Checkpoint, error) {
	snap, err := s.job.Snapshots.Open(ctx, s.Prepared.Snapshot)
	if err != nil {
		return checkpoint.Checkpoint{}, err
	}
	defer snap.Close()
	sending := &snapshot.Cache{Dir: s.job.Snapshots.Dir, Blobs: sender}
	archive, err := sending.Publish(ctx, snap, s.job.Scratch)
	if err != nil {
		return checkpoint.Checkpoint{}, err
	}
	c := checkpoint.Copier{Checkpoint: checkpoint.New(archive), Store: sender}
	send := func() error {
		if err := saveBox(ctx, &c, contents(s.box, s.Definition)); err != nil {
			return err
		}
		return saveDir(ctx, &c, s.dir)
	}
	// The bulk goes while turns go on, so they wait only for what changed meanwhile, or what this failed to send.
	_ = send()
	err = s.atRest(ctx, send)
	return c.Checkpoint, err
}

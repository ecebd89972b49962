package scheduler

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"log/slog"
	"time"

	"github.com/drydock/drydock/internal/base/telemetry"
	"github.com/drydock/drydock/internal/state/bus"
	"github.com/drydock/drydock/internal/state/store"
	"github.com/drydock/drydock/pkg/run"
)

// transaction gathers the messages that its changes call for.
type transaction struct {
	store.Queries
	scheduler *Scheduler
	now       time.Time
	messages  []bus.Message
	finished  []store.Record
}

// transact commits f's changes with their messages, then publishes those.
func (s *Scheduler) transact(ctx context.Context, f func(*transaction) error) error {
	parcel := store.Parcel{ID: rand.Text()}
	var t transaction
	err := s.Store.TransactRuns(ctx, func(q store.Queries) (err error) {
		parcel.Messages = nil
		t = transaction{Queries: q, scheduler: s, now: time.Now().UTC()}
		if err := f(&t); err != nil || len(t.messages) == 0 {
			return err
		}
		if parcel.Messages, err = json.Marshal(t.messages); err != nil {
			return err
		}
		return q.Post(ctx, s.Owner, parcel, t.now)
	})
	if err != nil || parcel.Messages == nil {
		return err
	}
	for _, r := range t.finished {
		s.finished(ctx, r)
	}
	if err := s.send(ctx, parcel); err != nil {
		slog.WarnContext(ctx, "messages stay in the outbox", "error", err)
	}
	return nil
}

func (s *Scheduler) finished(ctx context.Context, r store.Record) {
	took := r.Run.FinishedAt.Sub(r.Run.CreatedAt)
	telemetry.RunDone(ctx, r.Project, string(r.Run.Status), string(r.Run.Reason), took)
	slog.InfoContext(ctx, "run ended", "run", r.Run.ID, "project", r.Project, "status", r.Run.Status, "reason", r.Run.Reason, "took", took)
	if r.Rules.Callback {
		select {
		case s.callbackDue <- struct{}{}:
		default:
		}
	}
}

// send publishes a parcel. What can never be published is dropped, or it would stay ahead of the rest for
// good: a ticket is offered again anyway, and an event is in the database.
func (s *Scheduler) send(ctx context.Context, parcel store.Parcel) error {
	var messages []bus.Message
	if err := json.Unmarshal(parcel.Messages, &messages); err != nil {
		slog.ErrorContext(ctx, "dropped unreadable messages from the outbox", "parcel", parcel.ID, "error", err)
		messages = nil
	}
	for _, m := range messages {
		err := s.Bus.Publish(ctx, m)
		if bus.Unsendable(err) {
			slog.ErrorContext(ctx, "dropped a message that NATS will never take", "subject", m.Subject, "error", err)
		} else if err != nil {
			return err
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.sent = append(s.sent, parcel.ID)
	return nil
}

// step applies events to a run in a transaction of their own, and returns the run after them.
func (s *Scheduler) step(ctx context.Context, id string, events ...run.Event) (r store.Record, err error) {
	err = s.transact(ctx, func(t *transaction) error {
		r, err = t.load(ctx, id)
		if err != nil {
			return err
		}
		queued := r.Run.Status == run.Queued
		if err := t.step(ctx, &r, events...); err != nil || queued || len(t.finished) == 0 {
			return err
		}
		return t.dispatch(ctx) // Its place is free.
	})
	return r, err
}

func (t *transaction) step(ctx context.Context, r *store.Record, events ...run.Event) error {
	changed, before := false, r.Run.Status
	for _, event := range events {
		var effects run.Effects
		r.State, effects = stepOrAbandon(ctx, r.State, event, t.now)
		changed = changed || effects.Changed
		if err := t.effect(ctx, r, effects); err != nil {
			return err
		}
	}
	if !changed {
		return nil
	}
	if before == run.Queued && r.Run.Status != run.Queued {
		if _, err := t.CountQueued(ctx, r.Project, -1); err != nil {
			return err
		}
	}
	if r.Run.Status.Final() {
		t.finished = append(t.finished, *r)
		if r.Rules.Callback {
			if err := t.AddCallback(ctx, r.Run.ID, t.now); err != nil {
				return err
			}
		}
	}
	return t.SaveRun(ctx, *r)
}

// effect gathers the messages that one step calls for.
func (t *transaction) effect(ctx context.Context, r *store.Record, effects run.Effects) error {
	if effects.Retried {
		if err := t.announce(ctx, r, run.Retrying); err != nil {
			return err
		}
	}
	if effects.News {
		if err := t.announce(ctx, r, r.Run.Status.EventName()); err != nil {
			return err
		}
	}
	if effects.Poke {
		t.messages = append(t.messages, bus.Message{Subject: bus.PokeSubject(r.Run.ID)})
	}
	for _, ticket := range effects.Tickets {
		t.messages = append(t.messages, bus.NewMessage(bus.TaskSubject(ticket.Stage), r.Trace, run.Offer{Ticket: ticket, Size: r.Rules.Size}))
	}
	return nil
}

func (t *transaction) announce(ctx context.Context, r *store.Record, name string) error {
	r.Events++
	event := r.Announce(name, r.Events, t.now)
	header := map[string]string{"Content-Type": "application/cloudevents+json"}
	t.messages = append(t.messages, bus.NewMessage(bus.EventSubject(r.Run.ID, name), header, event))
	return t.AddEvent(ctx, r.Events, event)
}

package bus

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"strconv"
	"strings"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/drydock/drydock/pkg/api"
	"github.com/drydock/drydock/pkg/problem"
)

const (
	reasonHeader = "Drydock-Reason"
	// A dead letter keeps its own headers under this prefix, so that none steers the stream.
	keptPrefix = "Drydock-Was-"
)

// DeadLetter is a message that was refused.
type DeadLetter struct {
	api.DeadLetter
	Header nats.Header
}

// deadLetter keeps a message that can never be handled, with the reason.
func (b *Bus) deadLetter(ctx context.Context, id, subject string, header nats.Header, body []byte, reason error) error {
	text := reason.Error()
	m := Message{Subject: deadSubject + strings.TrimPrefix(subject, "drydock."), Header: map[string]string{reasonHeader: url.QueryEscape(text[:min(len(text), 4<<10)])}}
	if id != "" { // A message that comes again after a crash makes one letter.
		m.Header[jetstream.MsgIDHeader] = id
	}
	room := 16 << 10
	for name := range header {
		if room -= len(name) + len(header.Get(name)); room > 0 {
			m.Header[keptPrefix+name] = header.Get(name)
		}
	}
	m.Body = body[:min(int64(len(body)), b.conn.MaxPayload()-64<<10)]
	return b.Publish(ctx, m)
}

// DeadLetters lists up to limit dead letters after the one with this id, oldest first.
func (b *Bus) DeadLetters(ctx context.Context, after uint64, limit int) ([]DeadLetter, error) {
	s, err := b.stream(ctx, dead)
	if err != nil {
		return nil, err
	}
	letters := []DeadLetter{}
	for len(letters) < limit {
		msg, err := s.GetMsg(ctx, after+1, jetstream.WithGetMsgSubject(deadSubject+">"))
		if errors.Is(err, jetstream.ErrMsgNotFound) {
			break
		} else if err != nil {
			return nil, fmt.Errorf("read dead letters: %w", err)
		}
		letters, after = append(letters, readDeadLetter(msg)), msg.Sequence
	}
	return letters, nil
}

// DeadLetter reads one dead letter, with its body.
func (b *Bus) DeadLetter(ctx context.Context, id uint64) (DeadLetter, error) {
	s, err := b.stream(ctx, dead)
	if err != nil {
		return DeadLetter{}, err
	}
	msg, err := s.GetMsg(ctx, max(id, 1), jetstream.WithGetMsgSubject(deadSubject+">"))
	if errors.Is(err, jetstream.ErrMsgNotFound) || err == nil && msg.Sequence != id {
		return DeadLetter{}, problem.NotFound("dead letter", strconv.FormatUint(id, 10))
	} else if err != nil {
		return DeadLetter{}, fmt.Errorf("read dead letters: %w", err)
	}
	letter := readDeadLetter(msg)
	letter.Body = string(msg.Data)
	return letter, nil
}

// readDeadLetter reads what deadLetter stored, all but the body.
func readDeadLetter(msg *jetstream.RawStreamMsg) DeadLetter {
	letter := DeadLetter{DeadLetter: api.DeadLetter{ID: msg.Sequence, Subject: "drydock." + strings.TrimPrefix(msg.Subject, deadSubject), Time: msg.Time}, Header: nats.Header{}}
	letter.Reason, _ = url.QueryUnescape(msg.Header.Get(reasonHeader))
	for key, values := range msg.Header {
		if name, kept := strings.CutPrefix(key, keptPrefix); kept {
			letter.Header[name] = values
		}
	}
	return letter
}

// DeleteDeadLetter removes a dead letter.
func (b *Bus) DeleteDeadLetter(ctx context.Context, id uint64) error {
	s, err := b.stream(ctx, dead)
	if err != nil {
		return err
	}
	return s.DeleteMsg(ctx, id)
}

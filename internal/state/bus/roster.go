package bus

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/nats-io/nats.go"
)

const (
	rosterSubject  = "drydock.roster"
	presentSubject = "drydock.present." // Not an inbox, so that workers need no right to write to those.
	rollCall       = 250 * time.Millisecond
)

// Presence is a server process, as it describes itself.
type Presence struct {
	ID         string   `json:"id"`
	Host       string   `json:"host"`
	Version    string   `json:"version"`
	Services   []string `json:"services"`
	Tasks      int      `json:"tasks" doc:"The sandbox tasks that it is doing."`
	CPU        float64  `json:"cpu" doc:"The cores that its tasks' limits may add up to. 0 is any number."`
	Memory     int64    `json:"memory" doc:"The same for bytes of memory."`
	UsedCPU    float64  `json:"usedCpu"`
	UsedMemory int64    `json:"usedMemory"`
}

// Attend answers roll calls until g stops.
func Attend(g *Group, describe func() Presence) {
	sub, err := g.bus.conn.Subscribe(rosterSubject, func(msg *nats.Msg) { _ = msg.Respond(encode(describe())) })
	g.err = errors.Join(g.err, err)
	if err == nil {
		g.Go(func(ctx context.Context) {
			<-ctx.Done()
			_ = sub.Unsubscribe()
		})
	}
}

// Workers calls the roll, and returns who answered in a quarter of a second.
func (b *Bus) Workers(ctx context.Context) ([]Presence, error) {
	sub, err := b.conn.SubscribeSync(presentSubject + rand.Text())
	if err == nil {
		defer func() { _ = sub.Unsubscribe() }()
		err = b.conn.PublishRequest(rosterSubject, sub.Subject, nil)
	}
	if err != nil {
		return nil, fmt.Errorf("call the roll: %w", err)
	}
	ctx, cancel := context.WithTimeout(ctx, rollCall)
	defer cancel()
	present := []Presence{}
	for {
		msg, err := sub.NextMsgWithContext(ctx)
		if err != nil {
			slices.SortFunc(present, func(a, b Presence) int { return cmp.Or(cmp.Compare(a.Host, b.Host), cmp.Compare(a.ID, b.ID)) })
			return present, nil //nolint:nilerr // The time is up, or nobody is there.
		}
		if p := (Presence{}); json.Unmarshal(msg.Data, &p) == nil {
			present = append(present, p)
		}
	}
}

// Backlog returns how many tickets no worker has taken yet.
func (b *Bus) Backlog(ctx context.Context) (int, error) {
	s, err := b.js.Stream(ctx, tasks.Name)
	if err != nil {
		return 0, fmt.Errorf("count the waiting tickets: %w", err)
	}
	return int(s.CachedInfo().State.Msgs), nil
}

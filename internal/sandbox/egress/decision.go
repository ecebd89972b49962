package egress

import (
	"cmp"
	"io"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/drydock/drydock/internal/base/hostport"
	"github.com/drydock/drydock/pkg/run"
)

// Decision is what the proxy did about one host.
type Decision = run.NetworkDecision

// maxDecisions bounds the allowed and the refused separately, so that neither crowds the other out.
const maxDecisions = 128

const connectionFailed = ", but the connection failed"

// Missed reports whether a decision is of a host that was refused, or that did not answer.
func Missed(d Decision) bool { return !d.Allowed || strings.HasSuffix(d.Reason, connectionFailed) }

type ledger struct {
	mu      sync.Mutex
	entries map[Decision]*tally // keyed with Count and Bytes zero
	kinds   map[bool]int
}

type tally struct {
	count int
	bytes atomic.Int64
}

func (l *ledger) record(d Decision) *tally {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.entries == nil {
		l.entries, l.kinds = map[Decision]*tally{}, map[bool]int{}
	}
	if l.entries[d] == nil && l.kinds[d.Allowed] >= maxDecisions {
		d = Decision{Host: "*", Allowed: d.Allowed, Reason: "further hosts, too many to list"}
	}
	t := l.entries[d]
	if t == nil {
		t = new(tally)
		l.entries[d] = t
		l.kinds[d.Allowed]++
	}
	t.count++
	return t
}

func (l *ledger) allow(rt route) *tally {
	return l.record(Decision{Host: rt.Host, Port: rt.Port, Allowed: true, Reason: rt.grant()})
}

func (l *ledger) refuse(e hostport.Endpoint, r *refusal) {
	l.record(Decision{Host: e.Host, Port: e.Port, Reason: r.reason, Fix: r.fix})
}

func (l *ledger) list() []Decision {
	l.mu.Lock()
	defer l.mu.Unlock()
	var all []Decision
	for d, t := range l.entries {
		d.Count, d.Bytes = t.count, t.bytes.Load()
		all = append(all, d)
	}
	slices.SortFunc(all, func(a, b Decision) int {
		return cmp.Or(cmp.Compare(a.Host, b.Host), cmp.Compare(a.Port, b.Port), cmp.Compare(a.Reason, b.Reason))
	})
	return all
}

// counted adds what is read to a total.
type counted struct {
	io.Reader
	total *atomic.Int64
}

func (c counted) Read(p []byte) (int, error) {
	n, err := c.Reader.Read(p)
	c.total.Add(int64(n))
	return n, err
}

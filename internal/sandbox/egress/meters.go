package egress

import (
	"errors"
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/drydock/drydock/internal/sandbox/egress/meter"
)

// Meters are those of the agents in one box. The zero value has none, and counts nothing.
type Meters struct {
	mu      sync.Mutex
	byKey   map[string]*meter.Meter
	current []*meter.Meter // Oldest first.
}

// Add has m count the calls that bear an agent's placeholder, from now on. Until release is called, it also
// counts the calls that bear no agent's.
func (ms *Meters) Add(placeholder string, m *meter.Meter) (release func()) {
	ms.mu.Lock()
	defer ms.mu.Unlock()
	if ms.byKey == nil {
		ms.byKey = map[string]*meter.Meter{}
	}
	ms.byKey[placeholder], ms.current = m, append(ms.current, m)
	return func() {
		ms.mu.Lock()
		defer ms.mu.Unlock()
		ms.current = slices.DeleteFunc(ms.current, func(other *meter.Meter) bool { return other == m })
	}
}

// choose returns the meter that is to see a request, if any, and whether the request is certain to be for a model.
func (ms *Meters) choose(rt route, r *http.Request) (_ *meter.Meter, forModel bool) {
	if ms == nil || !rt.model && len(rt.credentials) == 0 {
		return nil, false
	}
	ms.mu.Lock()
	defer ms.mu.Unlock()
	for _, c := range rt.credentials {
		if m := ms.byKey[c.Placeholder]; m != nil && bears(r, c.Placeholder) {
			return m, c.Model || rt.model
		}
	}
	if len(ms.current) == 0 {
		return nil, false
	}
	return ms.current[len(ms.current)-1], rt.model
}

// bears reports whether a request has a placeholder anywhere that addCredentials would swap it.
func bears(r *http.Request, placeholder string) bool {
	for _, values := range r.Header {
		for _, value := range values {
			if strings.Contains(value, placeholder) || strings.Contains(decodeBasic(value), placeholder) {
				return true
			}
		}
	}
	return strings.Contains(r.URL.RawQuery, placeholder)
}

// beginExchange puts a request to a meter, which may be nil. It reports false if the request has been answered.
func (p *Proxy) beginExchange(m *meter.Meter, forModel bool, rt route, w http.ResponseWriter, r *http.Request) (*meter.Exchange, bool) {
	if m == nil {
		return nil, true
	}
	exchange, err := m.Begin(meter.Request{Request: r, ForModel: forModel, IsDownload: r.Method != http.MethodPost && isDownload(r)})
	if refused, ok := errors.AsType[*meter.Refusal](err); ok {
		p.refuse(w, rt.Endpoint, &refusal{reason: refused.Error()})
	} else if err != nil {
		http.Error(w, "drydock: the request was given up while it waited for the budget", http.StatusServiceUnavailable)
	}
	return exchange, err == nil
}

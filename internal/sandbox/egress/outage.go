package egress

import (
	"net/http"
	"strconv"
)

// unanswered stands for the status of a request that got no answer.
const unanswered = 0

func (p *Proxy) noteAnswer(rt route, status int) {
	outage := ""
	switch {
	case status == unanswered:
		outage = "could not be reached"
	case status == http.StatusUnauthorized, status == http.StatusPaymentRequired, status == http.StatusTooManyRequests, status >= http.StatusInternalServerError:
		outage = "answered " + strconv.Itoa(status)
	}
	for _, c := range rt.credentials {
		p.outages.Store(c.Host, outage)
	}
}

// Outage says how the last request to a credential's host failed, if the host or the account was the cause and
// not the request. Otherwise it is empty.
func (p *Proxy) Outage(host string) string {
	last, _ := p.outages.Load(host)
	outage, _ := last.(string)
	return outage
}

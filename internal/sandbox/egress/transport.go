package egress

import (
	"context"
	"crypto/tls"
	"net"
	"net/http"
	"net/url"
	"sync"
	"time"

	"github.com/drydock/drydock/internal/base/hostport"
)

// Transport is an http.RoundTripper that obeys a Guard. It leaves bodies as they were encoded.
type Transport struct {
	guard   *Guard
	secure  func() *http.Transport
	plain   *http.Transport
	proxied *http.Transport

	mu    sync.Mutex
	pools []*http.Transport
}

// Transport returns a transport with connections of its own. A nil config trusts the host's roots.
func (g *Guard) Transport(config *tls.Config) *Transport {
	base := func() *http.Transport {
		return &http.Transport{
			DisableCompression:    true,
			MaxIdleConnsPerHost:   32,
			IdleConnTimeout:       time.Minute,
			TLSHandshakeTimeout:   dialTimeout,
			ExpectContinueTimeout: time.Second,
		}
	}
	t := &Transport{guard: g, plain: base(), proxied: base()}
	t.plain.DialContext = func(ctx context.Context, network, address string) (net.Conn, error) {
		target, err := hostport.Parse(address, 0)
		if err != nil {
			return nil, err
		}
		return g.dialDirect(ctx, network, target)
	}
	// Company proxies seldom tunnel to port 80, so plain requests are handed to them as requests.
	t.proxied.Proxy = func(r *http.Request) (*url.URL, error) { return g.upstream(r.URL) }
	t.proxied.DialContext = (&net.Dialer{Timeout: dialTimeout}).DialContext

	secure := base()
	secure.DialContext, secure.ForceAttemptHTTP2 = g.DialContext, true
	t.pools = []*http.Transport{t.plain, t.proxied}
	t.secure = sync.OnceValue(func() *http.Transport {
		secure.TLSClientConfig = config
		if config == nil {
			secure.TLSClientConfig = &tls.Config{RootCAs: g.roots()} // parsing the roots takes milliseconds
		}
		t.mu.Lock()
		defer t.mu.Unlock()
		t.pools = append(t.pools, secure)
		return secure
	})
	return t
}

// RoundTrip implements http.RoundTripper.
func (t *Transport) RoundTrip(r *http.Request) (*http.Response, error) {
	if r.URL.Scheme != "http" {
		return t.secure().RoundTrip(r)
	}
	target, err := hostport.Parse(r.URL.Host, 80)
	var proxy *url.URL
	if err == nil {
		proxy, err = t.guard.proxyFor(r.Context(), "http", target)
	}
	switch {
	case err != nil:
		if r.Body != nil {
			r.Body.Close()
		}
		return nil, err
	case proxy != nil:
		return t.proxied.RoundTrip(r)
	}
	return t.plain.RoundTrip(r)
}

// CloseIdleConnections closes the connections that no request is using.
func (t *Transport) CloseIdleConnections() {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, pool := range t.pools {
		pool.CloseIdleConnections()
	}
}

package egress

import (
	"bufio"
	"io"
	"net"
	"net/http"
	"net/http/httputil"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
)

// forward judges one request and carries it to the host. Only a request to a model is buffered, and no reply.
func (p *Proxy) forward(rt route, scheme string, w http.ResponseWriter, r *http.Request) {
	r = r.Clone(r.Context())
	// Written afresh, so that the host that was judged is the only one the request names.
	r.Host = strings.TrimSuffix(rt.String(), ":"+strconv.Itoa(schemePort(scheme)))
	r.URL.Scheme, r.URL.Host, r.URL.User, r.URL.Opaque = scheme, r.Host, nil, ""
	dropHopHeaders(r.Header)

	rt, refused := rt.renewed(r)
	if refused != nil {
		p.refuse(w, rt.Endpoint, refused)
		return
	}
	counter, forModel := p.meters.choose(rt, r) // While the request still has its placeholder.
	secrets, refused := rt.admit(r, scheme == "https")
	if refused != nil {
		p.refuse(w, rt.Endpoint, refused)
		return
	}
	for _, c := range rt.credentials {
		secrets = append(secrets, c.forms()...)
		if c.Upstream != "" {
			r.Host, r.URL.Host = c.Upstream, c.Upstream
		}
	}
	exchange, ok := p.beginExchange(counter, forModel, rt, w, r)
	if !ok {
		return
	}
	if exchange != nil {
		defer exchange.End()
		r = exchange.Request
	}
	m := newMask(secrets)
	readsReply := m != nil || exchange != nil
	if readsReply {
		m.request(r)
	}

	var moved atomic.Int64
	r.Body = readCloser{counted{r.Body, &moved}, r.Body}
	var entry *tally
	defer func() {
		if entry != nil {
			entry.bytes.Add(moved.Load())
		}
	}()
	reverse := httputil.ReverseProxy{
		Rewrite:       func(pr *httputil.ProxyRequest) { pr.Out.URL.RawQuery = pr.In.URL.RawQuery },
		Transport:     p.transportFor(rt),
		FlushInterval: -1,
		BufferPool:    buffers{},
		ErrorLog:      quiet,
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) {
			if r.Context().Err() == nil {
				p.noteAnswer(rt, unanswered)
			}
			p.fail(w, rt, err, m)
		},
		ModifyResponse: func(response *http.Response) error {
			entry = p.ledger.allow(rt)
			p.noteAnswer(rt, response.StatusCode)
			response.Header.Del("Alt-Svc") // a box has no UDP to try HTTP/3 on
			if conn, ok := response.Body.(io.ReadWriteCloser); ok {
				response.Body = countedConn{conn, &entry.bytes}
			} else {
				response.Body = readCloser{counted{response.Body, &entry.bytes}, response.Body}
			}
			if !readsReply {
				return nil
			}
			err := m.response(response)
			if exchange != nil {
				exchange.Watch(response)
			}
			return err
		},
	}
	_ = http.NewResponseController(w).EnableFullDuplex()
	reverse.ServeHTTP(finalOnly{w}, r)
}

// dropHopHeaders removes the headers that Connection names, before the request is judged. Left to
// ReverseProxy, they would go afterwards, and a client could so shed the credential it was admitted with.
func dropHopHeaders(h http.Header) {
	upgrade := false
	for name := range strings.SplitSeq(strings.Join(h.Values("Connection"), ","), ",") {
		if name = strings.TrimSpace(name); strings.EqualFold(name, "Upgrade") {
			upgrade = true
		} else {
			h.Del(name)
		}
	}
	h.Del("Connection")
	if upgrade {
		h.Set("Connection", "Upgrade")
	}
}

// finalOnly drops informational replies, whose headers would pass unmasked.
type finalOnly struct{ http.ResponseWriter }

func (w finalOnly) WriteHeader(status int) {
	if status >= http.StatusOK {
		w.ResponseWriter.WriteHeader(status)
	}
}

func (w finalOnly) Unwrap() http.ResponseWriter { return w.ResponseWriter }

func (w finalOnly) Hijack() (net.Conn, *bufio.ReadWriter, error) { return hijack(w.ResponseWriter) }

type countedConn struct {
	io.ReadWriteCloser
	total *atomic.Int64
}

func (c countedConn) Read(p []byte) (int, error) { return counted{c.ReadWriteCloser, c.total}.Read(p) }

func (c countedConn) Write(p []byte) (int, error) {
	c.total.Add(int64(len(p)))
	return c.ReadWriteCloser.Write(p)
}

type copyBuffer [64 << 10]byte

var bufferPool = sync.Pool{New: func() any { return new(copyBuffer) }}

type buffers struct{}

func (buffers) Get() []byte  { return bufferPool.Get().(*copyBuffer)[:] }
func (buffers) Put(b []byte) { bufferPool.Put((*copyBuffer)(b)) }

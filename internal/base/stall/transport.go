package stall

import (
	"context"
	"errors"
	"io"
	"net/http"
	"sync/atomic"
	"time"
)

// Transport fails a request with an *Error once its server has been silent for Limit, before the first
// byte or after it.
type Transport struct {
	Next interface {
		http.RoundTripper
		CloseIdleConnections()
	}
	Limit time.Duration
}

// CloseIdleConnections closes those of Next.
func (t Transport) CloseIdleConnections() { t.Next.CloseIdleConnections() }

// RoundTrip implements http.RoundTripper.
func (t Transport) RoundTrip(r *http.Request) (*http.Response, error) {
	w := &watch{limit: t.Limit}
	w.ctx, w.cancel = context.WithCancelCause(r.Context())
	w.timer = time.AfterFunc(t.Limit, func() { w.cancel(&Error{t.Limit}) })
	r = r.WithContext(w.ctx)
	if r.Body != nil && r.Body != http.NoBody {
		r.Body = sentBody{r.Body, w}
	}
	response, err := t.Next.RoundTrip(r)
	w.answered.Store(true)
	w.timer.Stop()
	if err != nil {
		w.cancel(nil)
		return nil, w.explain(err)
	}
	response.Body = receivedBody{response.Body, w}
	return response, nil
}

// watch is one request's timer.
type watch struct {
	ctx      context.Context
	cancel   context.CancelCauseFunc
	limit    time.Duration
	timer    *time.Timer
	answered atomic.Bool
}

func (w *watch) explain(err error) error {
	if stalled, ok := errors.AsType[*Error](context.Cause(w.ctx)); ok && err != nil && !errors.Is(err, io.EOF) {
		return stalled
	}
	return err
}

// sentBody is read again only when the server has taken what came before.
type sentBody struct {
	io.ReadCloser
	*watch
}

func (b sentBody) Read(p []byte) (int, error) {
	if !b.answered.Load() {
		b.timer.Reset(b.limit)
	}
	return b.ReadCloser.Read(p)
}

type receivedBody struct {
	io.ReadCloser
	*watch
}

func (b receivedBody) Read(p []byte) (int, error) {
	b.timer.Reset(b.limit)
	n, err := b.ReadCloser.Read(p)
	b.timer.Stop()
	return n, b.explain(err)
}

func (b receivedBody) Close() error {
	defer b.cancel(nil)
	return b.ReadCloser.Close()
}

package gateway

import (
	"context"
	"net/http"
	"sync"
	"time"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"
	"github.com/danielgtaylor/huma/v2"

	"github.com/drydock/drydock/pkg/access"
	"github.com/drydock/drydock/pkg/api"
	"github.com/drydock/drydock/pkg/problem"
)

const (
	maxCarried   = 16 // The streams on one socket.
	sendPatience = time.Minute
)

// liveRoute carries streams on a WebSocket. A browser has only six connections to a server, for all of its tabs, and sockets do not count.
func (g *Gateway) liveRoute(mux *http.ServeMux) {
	route(g, access.Read, "GET /v1/live", huma.Operation{
		OperationID: "live", Summary: "Read several streams of server-sent events over one WebSocket",
		Description: `Send {"id": 1, "path": "/v1/runs/live"} to open a stream, with "after" for Last-Event-ID, and {"id": 1} to close it. ` +
			`Each answer has the id, and either a piece of the body as "text" or, at its end, its "status".`,
	}, func(ctx context.Context, _ string, in *struct{ Stream }) (*huma.StreamResponse, error) {
		return &huma.StreamResponse{Body: func(huma.Context) {
			conn, err := websocket.Accept(in.writer, in.request, &websocket.AcceptOptions{InsecureSkipVerify: true}) // The guard has checked the origin.
			if err != nil {
				return // Accept has answered.
			}
			defer conn.CloseNow()
			c := carrier{conn: conn, opening: in.request, mux: mux, streams: g.streams}
			c.serve(ctx)
		}}, nil
	})
}

// carrier is one socket. Each of its streams is an ordinary request with the socket's credentials, and is guarded as one.
type carrier struct {
	conn    *websocket.Conn
	opening *http.Request
	mux     *http.ServeMux
	streams map[string]bool // The patterns of the routes that it carries.
}

type liveAsk struct {
	ID    int64  `json:"id"`
	Path  string `json:"path"`
	After string `json:"after"`
}

type liveAnswer struct {
	ID     int64  `json:"id"`
	Text   string `json:"text,omitempty"`
	Status int    `json:"status,omitempty"`
}

// serve returns when the socket closes, or its sender breaks the rules.
func (c carrier) serve(ctx context.Context) {
	var carrying sync.WaitGroup
	defer carrying.Wait()
	ctx, hangUp := context.WithCancel(ctx)
	defer hangUp()
	open := map[int64]context.CancelFunc{}
	for {
		var ask liveAsk
		if wsjson.Read(ctx, c.conn, &ask) != nil {
			return
		}
		if stop, isOpen := open[ask.ID]; isOpen {
			stop()
			delete(open, ask.ID)
		}
		if ask.Path == "" {
			continue
		}
		if len(open) == maxCarried {
			_ = c.conn.Close(websocket.StatusPolicyViolation, "too many streams are open; close those that have ended")
			return
		}
		wanted, stop := context.WithCancel(ctx)
		open[ask.ID] = stop
		carrying.Go(func() {
			w := &carried{ctx: ctx, conn: c.conn, id: ask.ID, header: http.Header{}, status: http.StatusOK}
			c.answer(wanted, w, ask)
			_ = w.send(liveAnswer{ID: ask.ID, Status: w.status}) // The reading ends too if this fails.
		})
	}
}

func (c carrier) answer(ctx context.Context, w http.ResponseWriter, ask liveAsk) {
	r, err := http.NewRequestWithContext(ctx, http.MethodGet, ask.Path, nil)
	pattern := ""
	if err == nil {
		_, pattern = c.mux.Handler(r)
	}
	if !c.streams[pattern] {
		problem.Write(w, problem.NotFound("stream", ask.Path))
		return
	}
	r.Host, r.Header = c.opening.Host, c.opening.Header.Clone()
	r.Header.Set(api.SessionKeyHeader, sessionKey(c.opening))
	r.Header.Set("Last-Event-ID", ask.After)
	c.mux.ServeHTTP(w, r)
}

// carried is the http.ResponseWriter of one stream.
type carried struct {
	ctx    context.Context // The socket's: ending a write's context would close it for every stream.
	conn   *websocket.Conn
	id     int64
	header http.Header
	status int
}

func (w *carried) Header() http.Header    { return w.header }
func (w *carried) WriteHeader(status int) { w.status = status }
func (w *carried) Flush()                 {}

func (w *carried) Write(p []byte) (int, error) {
	return len(p), w.send(liveAnswer{ID: w.id, Text: string(p)})
}

func (w *carried) send(answer liveAnswer) error {
	ctx, cancel := context.WithTimeout(w.ctx, sendPatience)
	defer cancel()
	return wsjson.Write(ctx, w.conn, answer)
}

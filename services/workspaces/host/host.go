// Package host keeps persistent workspaces open.
//
// A workspace is a directory: its definition, its box's files (a layer over a pinned snapshot), its
// history and its sessions. Whoever holds the directory's lock is its host, and any host can wake one that
// nobody holds. A host speaks HTTP over the bus, on one subject for each workspace that it has open, so
// package workspaces, once the gateway has checked the caller, only passes requests on.
package host

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"sync"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/drydock/drydock/internal/job"
	"github.com/drydock/drydock/internal/job/boxes"
	"github.com/drydock/drydock/internal/sandbox"
	"github.com/drydock/drydock/internal/state/bus"
	"github.com/drydock/drydock/internal/state/hosting"
	"github.com/drydock/drydock/pkg/problem"
	"github.com/drydock/drydock/pkg/run"
)

// Converse has the agent of a job's order take one turn in a box that is already running.
type Converse func(ctx context.Context, j *job.Job, box *boxes.Box) error

// Host is one process's open workspaces.
type Host struct {
	worker   *job.Worker
	converse Converse
	group    *bus.Group
	server   *http.Server

	root       string
	roamingDir string
	fetching   singleflight.Group

	mu       sync.Mutex
	open     map[string]*space // By directory.
	calls    int
	lastCall time.Time
}

// Serve starts a host in g. When g stops, its workspaces are suspended. root is where a workspace's
// directory is, unless that is absolute. With a roamingDir, which is
// this process's alone, workspaces roam between nodes, and are there only while they are open.
func Serve(g *bus.Group, w *job.Worker, converse Converse, root, roamingDir string) (*Host, error) {
	listener, err := w.Bus.Listen(hosting.Subject(hosting.AnyHost))
	if err != nil {
		return nil, err
	}
	h := &Host{worker: w, converse: converse, group: g, root: root, roamingDir: roamingDir, open: map[string]*space{}, lastCall: time.Now()}
	requests, abort := context.WithCancelCause(context.Background())
	h.server = &http.Server{Handler: h.routes(), BaseContext: func(net.Listener) context.Context { return requests }, ErrorLog: slog.NewLogLogger(slog.Default().Handler(), slog.LevelDebug)}
	g.Go(func(context.Context) { _ = h.server.Serve(listener) })
	g.Go(func(ctx context.Context) {
		<-ctx.Done()
		abort(problem.New(http.StatusServiceUnavailable, "Drydock is stopping; the workspace keeps its files, so try again"))
		_ = h.server.Shutdown(context.WithoutCancel(ctx))
	})
	return h, nil
}

// Idle returns how long the host has had no call, or zero if it has work or an open workspace.
func (h *Host) Idle() time.Duration {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.calls > 0 || len(h.open) > 0 {
		return 0
	}
	return time.Since(h.lastCall)
}

// call is one request about one workspace.
type call struct {
	*http.Request
	w   http.ResponseWriter
	dir string
}

func (c call) query(name string) string { return c.URL.Query().Get(name) }

// sender names who made the call, for the history.
func (c call) sender() string {
	name, _ := url.QueryUnescape(c.Header.Get(hosting.SenderHeader))
	return cmp.Or(name, "caller")
}

// cutOff ends a transfer whose caller has stopped sending or reading, since suspending waits for every call.
func (c call) cutOff() {
	conn := http.NewResponseController(c.w)
	switch {
	case c.Header.Get("Upgrade") != "": // A socket stays open for its exit code, and has its own limit.
	case c.Method == http.MethodGet:
		_ = conn.SetWriteDeadline(time.Now().Add(time.Second))
	default:
		_ = conn.SetReadDeadline(time.Now())
	}
}

// handled is the answer of a handler that has written its own.
type handled struct{}

func (h *Host) routes() http.Handler {
	mux := http.NewServeMux()
	handle := func(pattern string, do func(context.Context, call) (any, error)) {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			h.count(1)
			defer h.count(-1)
			answer, err := do(r.Context(), call{r, w, h.dirOf(r)})
			respond(w, answer, err)
		})
	}
	handle("POST /create", h.create)
	handle("POST /wake", h.wake)
	handle("POST /suspend", h.suspend)
	handle("POST /delete", h.delete)
	for pattern, do := range map[string]func(*space, context.Context, call) (any, error){
		"POST /fork": (*space).fork, "POST /change": (*space).change, "POST /restore": (*space).restore, "POST /checkpoint": (*space).checkpoint,
		"POST /pull": (*space).pull, "GET /order": (*space).order, "GET /log": (*space).log, "GET /diff": (*space).diff,
		"GET /files": (*space).read, "PUT /files": (*space).write, "PATCH /files": (*space).edit, "DELETE /files": (*space).remove,
		"POST /files/move": (*space).move, "GET /files/glob": (*space).glob, "GET /files/grep": (*space).grep,
		"GET /files/archive": (*space).copyOut, "PUT /files/archive": (*space).copyIn,
		"POST /exec": (*space).exec, "GET /exec": (*space).attach, "GET /ports/{port}": (*space).forward,
		"GET /processes": (*space).listProcesses, "DELETE /processes/{process}": (*space).stopProcess,
		"POST /sessions": (*space).startSession, "GET /sessions": (*space).listSessions, "DELETE /sessions/{session}": (*space).endSession,
		"GET /sessions/{session}/prompts": (*space).listPrompts, "POST /sessions/{session}/stop": (*space).stopAgent,
	} {
		handle(pattern, func(ctx context.Context, c call) (any, error) {
			use := h.use
			if !hosting.MayWake(c.URL.Query()) {
				use = h.useIfOpen
			}
			s, err := onceReady(use(ctx, c.dir))
			if err != nil {
				return nil, err
			}
			defer s.leave()
			ctx, cancel := s.bound(ctx)
			defer cancel()
			defer context.AfterFunc(ctx, c.cutOff)()
			answer, err := do(s, ctx, c)
			if ctx.Err() != nil && errors.Is(err, os.ErrDeadlineExceeded) {
				err = context.Cause(ctx)
			}
			return answer, err
		})
	}
	return mux
}

// dirOf returns the directory of the workspace that a request is about.
func (h *Host) dirOf(r *http.Request) string {
	dir, _ := url.QueryUnescape(r.Header.Get(hosting.DirHeader))
	switch {
	case h.roams():
		return filepath.Join(h.roamingDir, filepath.Base(dir))
	case filepath.IsAbs(dir):
		return dir
	}
	return filepath.Join(h.root, dir)
}

func (h *Host) count(more int) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.calls, h.lastCall = h.calls+more, time.Now()
}

func respond(w http.ResponseWriter, answer any, err error) {
	if _, done := answer.(handled); done {
		if err != nil {
			panic(http.ErrAbortHandler) // The only way left to say that the body is not whole.
		}
		return
	}
	if err != nil {
		problem.Write(w, explain(err))
		return
	}
	if answer == nil {
		w.WriteHeader(http.StatusNoContent)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(answer) // The caller may have gone.
}

// explain counts as the caller's fault what would end a run, and what the box's file system refused.
func explain(err error) *problem.Details {
	fault, isFault := errors.AsType[*run.Fault](err)
	if isFault && fault.Reason != run.ReasonInternal && fault.Reason != run.ReasonProvider || sandbox.Refused(err) {
		return problem.New(http.StatusUnprocessableEntity, "%v", err)
	}
	return problem.From(err)
}

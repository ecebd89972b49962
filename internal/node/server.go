package node

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/drydock/drydock/internal/base/dirlock"
	"github.com/drydock/drydock/internal/base/input"
	"github.com/drydock/drydock/internal/base/sleep"
	"github.com/drydock/drydock/internal/base/stall"
	"github.com/drydock/drydock/internal/base/telemetry"
	"github.com/drydock/drydock/internal/base/tree"
	"github.com/drydock/drydock/internal/state/bus"
	"github.com/drydock/drydock/internal/state/store"
	"github.com/drydock/drydock/pkg/access"
	"github.com/drydock/drydock/pkg/problem"
	"github.com/drydock/drydock/services/gateway"
	"github.com/drydock/drydock/services/gateway/console"
	"github.com/drydock/drydock/services/gateway/mcp"
)

const serverKind = "server"

// ServerOptions say what a server runs, and where it listens.
type ServerOptions struct {
	Backends
	Services   []string
	Listen     string
	NATSListen string // For the embedded NATS.
	NATSURL    string // An external NATS, in place of the embedded one.
	AdminToken string
	Version    string
	Drain      time.Duration
	TLSCert    string
	TLSKey     string
}

// Server is a node that takes orders from others.
type Server struct {
	*Node
	URL, NATSURL string
	// BrowserURL is URL as a browser on this machine can open it. Only a server with a gateway has one.
	BrowserURL string
	// FirstToken is set if the server had no token, and made one. It is never known again.
	FirstToken string
	// Failed gets an error if the HTTP server stops by itself.
	Failed chan error

	draining atomic.Bool
}

// Serve starts a server. Close drains it.
func Serve(ctx context.Context, c Config, options ServerOptions) (*Server, error) {
	s := &Server{Failed: make(chan error, 1)}
	listener, err := net.Listen("tcp", options.Listen)
	if err != nil {
		return nil, input.Refuse("--listen", "%v; choose another address", err)
	}
	withDatabase := slices.Contains(options.Services, "scheduler") || slices.Contains(options.Services, "gateway")
	_, err = start(ctx, c, serverKind, options.Backends, withDatabase, func(n *Node) error {
		s.Node, n.owner = n, store.ServerOwner
		metrics, err := telemetry.Metrics(s.loads)
		if err != nil {
			return err
		}
		if withDatabase {
			if err := n.checkSameInstallation(ctx, false); err != nil {
				return err
			}
			if err := s.ensureToken(ctx, options.AdminToken); err != nil {
				return err
			}
		}
		if err := s.joinBus(ctx, options); err != nil {
			return err
		}
		if err := n.startServices(options.Services, options.Drain); err != nil {
			return err
		}
		hostname, _ := os.Hostname()
		bus.Attend(n.workers, func() bus.Presence {
			return n.worker.Capacity.Room.Describe(bus.Presence{ID: n.id, Host: hostname, Version: options.Version, Services: options.Services})
		})
		n.gateway.Metrics, n.gateway.Ready = metrics, s.ready
		if slices.Contains(options.Services, "scheduler") {
			n.expires.Store(true)
			n.workers.Go(s.keepCollecting)
			n.workers.Go(s.keepStreamsOpen)
		}
		if err := s.serveHTTP(listener, options); err != nil || !slices.Contains(options.Services, "gateway") {
			return err
		}
		return s.startConsole()
	})
	if err != nil {
		_ = listener.Close()
		return nil, err
	}
	return s, nil
}

func (s *Server) ensureToken(ctx context.Context, given string) error {
	token, value := access.NewToken("first", access.DefaultProject, access.Admin, time.Now())
	if given != "" { // Its id is fixed, so a new value replaces the last.
		token.ID, token.Name = "tok_environment", "DRYDOCK_ADMIN_TOKEN"
		if known, err := s.store.Authenticate(ctx, given); err == nil && known.Allows(access.Operator) {
			return nil
		}
		return s.store.Transact(ctx, func(q store.Queries) error { return q.PutToken(ctx, token, given) })
	}
	return s.store.Transact(ctx, func(q store.Queries) error {
		if tokens, err := q.Tokens(ctx, ""); err != nil || len(tokens) > 0 {
			return err
		}
		s.FirstToken = value
		return q.PutToken(ctx, token, value)
	})
}

func (s *Server) joinBus(ctx context.Context, options ServerOptions) (err error) {
	if options.NATSURL != "" {
		if s.bus, err = bus.Connect(options.NATSURL, bus.External); err != nil {
			return fmt.Errorf("DRYDOCK_NATS_URL: %w", err)
		}
		s.onCloseDo(s.bus.Close)
		return nil
	}
	if len(options.Services) < len(Services) {
		return input.Refuse("DRYDOCK_NATS_URL", "services in separate processes need a NATS server to share; set it, or name no services")
	}
	host, portText, err := net.SplitHostPort(options.NATSListen)
	port, portErr := strconv.ParseUint(portText, 10, 16)
	if err != nil || portErr != nil {
		return input.Refuse("--nats-listen", "%q is not an address; write it like 127.0.0.1:4222", options.NATSListen)
	}
	dir := s.path(processesDir, store.ServerOwner)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	lock, err := dirlock.Try(dir, dirlock.Exclusive)
	if err != nil {
		return problem.Conflict("another drydock serve is using %s; stop it, or set DRYDOCK_HOME", s.Home)
	}
	s.onClose(func() error { return errors.Join(tree.Remove(dir), lock.Close()) })
	config := bus.EmbeddedConfig{Dir: s.path("nats"), Mode: bus.Server, Host: host, Port: int(port), Admits: s.admits}
	if port == 0 {
		config.Port = -1
	}
	if err := s.embedBus(config); err != nil {
		return input.Refuse("--nats-listen", "%v", err)
	}
	s.NATSURL = s.embedded.URL()
	// No worker of the last server can be alive, and none of this one has started.
	return s.newScheduler().Resume(ctx)
}

// admits lets operators in. Every project's events share one subject, so NATS is not for tenants.
// While the database is down it admits nobody.
func (s *Server) admits(value string) bool {
	token, err := s.store.Authenticate(context.Background(), value)
	return err == nil && token.Allows(access.Operator)
}

func (s *Server) serveHTTP(listener net.Listener, options ServerOptions) error {
	handler := console.Before(s.gateway.Handler(s.gateway.Identify))
	s.gateway.MCP = mcp.Handler(options.Version, s.inMemory(handler))
	if !slices.Contains(options.Services, "gateway") {
		handler = s.probes()
	}
	requests, endStreams := context.WithCancel(context.Background())
	server := &http.Server{
		Handler: handler, ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute, MaxHeaderBytes: 64 << 10,
		BaseContext: func(net.Listener) context.Context { return requests }, ErrorLog: slog.NewLogLogger(slog.Default().Handler(), slog.LevelDebug),
	}
	s.URL = "http://" + listener.Addr().String()
	var secure *tls.Config
	if options.TLSCert != "" || options.TLSKey != "" {
		pair, err := tls.LoadX509KeyPair(options.TLSCert, options.TLSKey)
		if err != nil {
			endStreams()
			return input.Refuse("--tls-cert", "%v; give a certificate and --tls-key, both PEM files", err)
		}
		s.URL, secure = "https://"+listener.Addr().String(), &tls.Config{Certificates: []tls.Certificate{pair}}
	}
	served := make(chan struct{})
	go func() {
		defer close(served)
		if err := stall.Serve(server, listener, secure); !errors.Is(err, http.ErrServerClosed) {
			s.Failed <- err
		}
	}()
	// The API stays up while the workers drain, so that callers see their runs to the end.
	s.onClose(func() error {
		s.draining.Store(true)
		s.workers.Stop()
		// Short requests get a moment to finish. Streams do not end by themselves; their clients resume.
		grace, cancel := context.WithTimeout(context.Background(), time.Second)
		defer cancel()
		_ = server.Shutdown(grace)
		endStreams()
		err := server.Close()
		<-served
		return err
	})
	return nil
}

// probes is all that a server with no gateway answers. It may have no database, so a scheduler checks tokens for it.
func (s *Server) probes() http.Handler {
	api, probes := s.gateway.Handler(func(r *http.Request) (access.Token, error) {
		return bus.Identify.Ask(r.Context(), s.bus, gateway.BearerToken(r))
	}), http.NewServeMux()
	for _, path := range []string{"/healthz", "/readyz", "/metrics"} {
		probes.Handle(path, api)
	}
	return probes
}

func (s *Server) loads(ctx context.Context, observe func(project string, queued, active int64)) error {
	if s.store == nil {
		return nil
	}
	loads, err := s.store.Loads(ctx)
	for _, l := range loads {
		observe(l.Project, l.Queued, l.Active)
	}
	return err
}

// keepCollecting applies retention and frees space: at the start, and then every hour.
func (s *Server) keepCollecting(ctx context.Context) {
	for {
		done, err := s.Collect(ctx, Collection{})
		if err != nil && ctx.Err() == nil {
			slog.WarnContext(ctx, "could not free disk space", "error", err)
		} else if done != (Collected{}) {
			slog.InfoContext(ctx, "freed disk space", "runs", done.Runs, "bytes", done.BlobBytes+done.SnapshotBytes+done.SourceBytes+done.ImageBytes)
		}
		if !sleep.For(ctx, time.Hour) {
			return
		}
	}
}

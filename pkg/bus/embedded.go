package bus

import (
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
)

// Embedded is a NATS server inside this process.
type Embedded struct {
	server *server.Server
	config EmbeddedConfig
}

// EmbeddedConfig says where an embedded server listens and keeps its streams.
type EmbeddedConfig struct {
	Dir     string
	Storage Storage
	Host    string
	Port    int    // -1 picks a free one.
	Token   string // Every client must give it.
}

// Embed starts a server, and returns once it accepts clients.
func Embed(config EmbeddedConfig) (*Embedded, error) {
	s, err := server.NewServer(&server.Options{
		ServerName: "drydock", Host: config.Host, Port: config.Port, Authorization: config.Token,
		JetStream: true, StoreDir: config.Dir, SyncAlways: config.Storage == Disk,
		MaxPayload: 8 << 20, NoSigs: true,
	})
	if err != nil {
		return nil, fmt.Errorf("configure embedded NATS: %w", err)
	}
	var failure fatalLog
	s.SetLogger(&failure, false, false)
	s.Start() // It listens before it returns; ReadyForConnections would only add its polling delay.
	if err := failure.err.Load(); err != nil {
		s.Shutdown()
		return nil, fmt.Errorf("start embedded NATS: %w", *err)
	}
	if !s.ReadyForConnections(10 * time.Second) {
		s.Shutdown()
		return nil, errors.New("start embedded NATS: it did not become ready")
	}
	return &Embedded{server: s, config: config}, nil
}

// URL is where other processes reach the server.
func (e *Embedded) URL() string { return e.server.ClientURL() }

// Connect joins the server without going through the network.
func (e *Embedded) Connect() (*Bus, error) {
	return Connect("", e.config.Storage, nats.InProcessServer(e.server), nats.Token(e.config.Token))
}

// Close stops the server.
func (e *Embedded) Close() {
	e.server.Shutdown()
	e.server.WaitForShutdown()
}

// fatalLog keeps the reason that a server could not start, which it reports only to its logger.
type fatalLog struct{ err atomic.Pointer[error] }

func (l *fatalLog) Fatalf(format string, v ...any) { l.err.Store(new(fmt.Errorf(format, v...))) }
func (*fatalLog) Errorf(string, ...any)            {}
func (*fatalLog) Warnf(string, ...any)             {}
func (*fatalLog) Noticef(string, ...any)           {}
func (*fatalLog) Debugf(string, ...any)            {}
func (*fatalLog) Tracef(string, ...any)            {}

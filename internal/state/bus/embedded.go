package bus

import (
	"cmp"
	"crypto/subtle"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
)

// noQuota is what JetStream may set aside for its streams, each of which has a limit of its own. By default
// that is a share of what is free, and then streams that hold nothing cannot be opened on a small disk.
const noQuota = 1 << 50

// Embedded is a NATS server inside this process.
type Embedded struct {
	server *server.Server
	config EmbeddedConfig
	users  sync.Map // The token of each user's connection, by its id.
}

// EmbeddedConfig says where an embedded server listens and keeps its streams.
type EmbeddedConfig struct {
	Dir   string
	Mode  Mode
	Host  string
	Port  int    // -1 picks a free one.
	Token string // The services' own, which may do anything.
	// Admits says whether a user's token may publish orders and follow events. Nil admits none.
	Admits func(token string) bool
}

// Embed starts a server, and returns once it accepts clients.
func Embed(config EmbeddedConfig) (*Embedded, error) {
	e := &Embedded{config: config}
	s, err := server.NewServer(&server.Options{
		ServerName: "drydock", Host: config.Host, Port: config.Port, CustomClientAuthentication: doorkeeper{e},
		JetStream: true, StoreDir: config.Dir, SyncAlways: config.Mode == Server,
		JetStreamMaxMemory: noQuota, JetStreamMaxStore: noQuota,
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
	e.server = s
	return e, nil
}

type doorkeeper struct{ *Embedded }

// Check takes the token as a token or as a password, since clients differ in which they can send.
func (d doorkeeper) Check(c server.ClientAuthentication) bool {
	token := cmp.Or(c.GetOpts().Token, c.GetOpts().Password)
	if subtle.ConstantTimeCompare([]byte(token), []byte(d.config.Token)) == 1 {
		c.RegisterUser(&server.User{})
		return true
	}
	if d.config.Admits == nil || !d.config.Admits(token) {
		return false
	}
	d.users.Store(c.GetID(), token)
	c.RegisterUser(&server.User{Permissions: &server.Permissions{
		Publish:   &server.SubjectPermission{Allow: []string{OrderSubject}},
		Subscribe: &server.SubjectPermission{Allow: []string{"drydock.runs.>", "_INBOX.>"}},
	}})
	return true
}

// DisconnectRevoked disconnects the users whose tokens are no longer admitted.
func (e *Embedded) DisconnectRevoked() {
	for id, token := range e.users.Range {
		if e.server.GetClient(id.(uint64)) == nil || !e.config.Admits(token.(string)) {
			e.users.Delete(id)
			_ = e.server.DisconnectClientByID(id.(uint64)) // It may be gone already.
		}
	}
}

// Check returns why a stream takes no messages, or nil. One that has failed to write, as on a full disk,
// stays so until Reopen.
func (e *Embedded) Check() error {
	if !e.server.JetStreamEnabled() {
		return errors.New("JetStream is stopped")
	}
	if health := e.server.Healthz(nil); health.Error != "" {
		return errors.New(health.Error)
	}
	return nil
}

// Reopen opens the streams again from the disk. Those in memory start empty.
func (e *Embedded) Reopen() error {
	if err := e.server.ShutdownJetStream(); err != nil {
		return err
	}
	return e.server.EnableJetStream(&server.JetStreamConfig{
		StoreDir: e.config.Dir, MaxMemory: noQuota, MaxStore: noQuota, SyncAlways: e.config.Mode == Server, Strict: true,
	})
}

// URL is where other processes reach the server.
func (e *Embedded) URL() string { return e.server.ClientURL() }

// Connect joins the server without going through the network.
func (e *Embedded) Connect() (*Bus, error) {
	return Connect("", e.config.Mode, nats.InProcessServer(e.server), nats.Token(e.config.Token))
}

// Close stops the server.
func (e *Embedded) Close() {
	if e.config.Mode == Command { // Shutdown would pause 50 ms to tell consumers, who are gone, and every command would wait.
		_ = e.server.DisableJetStream()
	}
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

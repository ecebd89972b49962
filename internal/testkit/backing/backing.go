// Package backing starts the real services that a cluster stands on, for tests: each on loopback, with
// temporary data, and able to be killed and started again at the same address.
package backing

import (
	"crypto/rand"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/drydock/drydock/internal/testkit/need"
)

// Service is a server that a test started.
type Service struct {
	URL     string // As Drydock takes it.
	Address string
	Dir     string

	t       testing.TB
	command func() *exec.Cmd
	crash   syscall.Signal
	ready   func() bool
	running *exec.Cmd
	exited  chan struct{}
}

// FreeAddress returns a loopback address with a FreePort.
func FreeAddress(t testing.TB) string { return fmt.Sprint("127.0.0.1:", FreePort(t)) }

// FreePort returns a port that nothing listens on. It lies below the ports that the kernel hands to
// connections, so that it stays free while its server starts or restarts.
func FreePort(t testing.TB) int {
	for {
		var random [2]byte
		_, _ = rand.Read(random[:])
		port := 12000 + (int(random[0])<<8|int(random[1]))%20000
		if l, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", port)); err == nil {
			defer l.Close()
			return port
		} else if t.Context().Err() != nil {
			t.Fatal(err)
		}
	}
}

func newService(t testing.TB) *Service {
	// Not t.TempDir, whose parent another user cannot enter.
	dir, err := os.MkdirTemp("", "drydock-backing-")
	if err != nil {
		t.Fatal(err)
	}
	s := &Service{t: t, Dir: dir, Address: FreeAddress(t), crash: syscall.SIGKILL}
	t.Cleanup(func() {
		s.Kill()
		_ = os.RemoveAll(dir)
	})
	return s
}

// Start starts the service, and returns once it answers.
func (s *Service) Start() *Service {
	s.t.Helper()
	log, err := os.Create(filepath.Join(s.Dir, "log"))
	if err != nil {
		s.t.Fatal(err)
	}
	defer log.Close()
	cmd, exited := s.command(), make(chan struct{})
	cmd.Stdout, cmd.Stderr = log, log
	if err := cmd.Start(); err != nil {
		s.t.Fatal(err)
	}
	s.running, s.exited = cmd, exited
	go func() { _ = cmd.Wait(); close(exited) }()
	for !s.ready() {
		select {
		case <-exited:
			said, _ := os.ReadFile(log.Name())
			s.t.Fatalf("%s did not start:\n%s", cmd.Path, said)
		case <-time.After(50 * time.Millisecond):
		}
	}
	return s
}

// Kill ends the service as a crash would.
func (s *Service) Kill() {
	if s.running != nil {
		_ = s.running.Process.Signal(s.crash)
		<-s.exited
	}
}

// PID returns the id of the service's first process.
func (s *Service) PID() int { return s.running.Process.Pid }

// PostgresBin returns the directory of the server's programs, which Debian keeps off PATH.
func PostgresBin(t testing.TB) string {
	t.Helper()
	if bins, _ := filepath.Glob("/usr/lib/postgresql/*/bin"); len(bins) > 0 {
		return bins[len(bins)-1]
	}
	return filepath.Dir(need.Program(t, "initdb"))
}

// Postgres starts an empty database.
func Postgres(t testing.TB) *Service {
	need.Time(t)
	t.Helper()
	bin, s := PostgresBin(t), newService(t)
	var attr syscall.SysProcAttr
	if os.Geteuid() == 0 { // It refuses to run as root.
		attr.Credential = &syscall.Credential{Uid: 65534, Gid: 65534}
		if err := os.Chown(s.Dir, 65534, 65534); err != nil {
			t.Fatal(err)
		}
	}
	program := func(name string, args ...string) *exec.Cmd {
		cmd := exec.Command(filepath.Join(bin, name), append(args, "-D", filepath.Join(s.Dir, "data"))...)
		cmd.Dir, cmd.SysProcAttr = s.Dir, &attr
		return cmd
	}
	if said, err := program("initdb", "-U", "drydock", "--auth=trust", "--no-sync", "--encoding=UTF8", "--locale=C").CombinedOutput(); err != nil {
		t.Fatalf("initdb: %v\n%s", err, said)
	}
	_, port, _ := net.SplitHostPort(s.Address)
	s.URL, s.crash = "postgres://drydock@"+s.Address+"/postgres?sslmode=disable", syscall.SIGQUIT // It stops at once, and recovers from its log.
	s.command = func() *exec.Cmd { return program("postgres", "-p", port, "-h", "127.0.0.1", "-k", "") }
	s.ready = func() bool {
		conn, err := pgx.Connect(t.Context(), s.URL)
		return err == nil && conn.Close(t.Context()) == nil
	}
	return s.Start()
}

// MinIO starts an S3 store with no bucket.
func MinIO(t testing.TB) *Service {
	need.Time(t)
	t.Helper()
	program, s, secret := need.Program(t, "minio"), newService(t), rand.Text()
	s.URL = "s3://drydock:" + secret + "@" + s.Address + "/drydock?tls=false"
	s.command = func() *exec.Cmd {
		cmd := exec.Command(program, "server", "--quiet", "--address", s.Address, filepath.Join(s.Dir, "data"))
		cmd.Env = []string{"HOME=" + s.Dir, "MINIO_ROOT_USER=drydock", "MINIO_ROOT_PASSWORD=" + secret, "MINIO_BROWSER=off", "MINIO_UPDATE=off", "MINIO_PROMETHEUS_AUTH_TYPE=public"}
		return cmd
	}
	s.ready = func() bool { return answers("http://" + s.Address + "/minio/health/cluster") }
	return s.Start()
}

// Program starts any server. It is ready once its address takes connections.
func Program(t testing.TB, command func(s *Service) *exec.Cmd) *Service {
	t.Helper()
	s := newService(t)
	s.command = func() *exec.Cmd { return command(s) }
	s.ready = func() bool {
		conn, err := net.Dial("tcp", s.Address)
		return err == nil && conn.Close() == nil
	}
	return s.Start()
}

func answers(url string) bool {
	response, err := http.Get(url)
	return err == nil && response.Body.Close() == nil && response.StatusCode == http.StatusOK
}

// Package cluster_test runs the services as separate processes with no disk in common, on three NATS
// servers, Postgres and MinIO.
package cluster_test

import (
	"crypto/rand"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	natsserver "github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	. "github.com/drydock/drydock/e2e/harness"
	"github.com/drydock/drydock/internal/testkit/backing"
)

const natsConfigVariable = "DRYDOCK_TEST_NATS_CONFIG"

var services = []string{"scheduler", "gateway", "materializer", "executor", "verifier", "collector"}

func TestMain(m *testing.M) {
	config := os.Getenv(natsConfigVariable)
	if config == "" {
		Main(m)
	}
	// This process is a NATS server, so that a test can kill it.
	options, err := natsserver.ProcessConfigFile(config)
	if err != nil {
		panic(err)
	}
	s, err := natsserver.NewServer(options)
	if err != nil {
		panic(err)
	}
	s.ConfigureLogger()
	s.Start()
	s.WaitForShutdown()
}

// cluster is what the services stand on.
type cluster struct {
	t               testing.TB
	nats            []*backing.Service
	monitors        []string // Those servers' HTTP addresses.
	postgres, minio *backing.Service
	password        string
	env             []string // For every service.
}

func newCluster(t testing.TB, env ...string) *cluster {
	c := &cluster{t: t, postgres: backing.Postgres(t), minio: backing.MinIO(t), password: "p" + rand.Text(), env: env}
	routes := []string{backing.FreeAddress(t), backing.FreeAddress(t), backing.FreeAddress(t)}
	for i, route := range routes {
		c.monitors = append(c.monitors, backing.FreeAddress(t))
		c.nats = append(c.nats, backing.Program(t, func(s *backing.Service) *exec.Cmd {
			// The settings and permissions are those that Compose and the chart ship.
			Sh(t, ".", `cp ../../deploy/helm/drydock/files/nats*.conf "$1"`, s.Dir)
			Write(t, s.Dir, Files{"server.conf": fmt.Sprintf("include ./nats.conf\nserver_name: n%d\nlisten: %q\nhttp: %q\njetstream {store_dir: %q, sync_interval: always}\ncluster {name: test, listen: %q, routes: [\"nats://%s\"]}\n",
				i, s.Address, c.monitors[i], filepath.Join(s.Dir, "data"), route, strings.Join(routes, `", "nats://`))})
			cmd := exec.Command(os.Args[0])
			cmd.Env = []string{natsConfigVariable + "=" + filepath.Join(s.Dir, "server.conf")}
			for _, user := range append(slices.Clone(services), "orders") {
				cmd.Env = append(cmd.Env, "NATS_PASSWORD_"+strings.ToUpper(user)+"="+c.password+user)
			}
			return cmd
		}))
	}
	return c
}

func (c *cluster) natsURL(user string) string {
	var urls []string
	for _, s := range c.nats {
		urls = append(urls, "nats://"+user+":"+c.password+user+"@"+s.Address)
	}
	return strings.Join(urls, ",")
}

func (c *cluster) join(user string, options ...nats.Option) *nats.Conn {
	conn, err := nats.Connect(c.natsURL(user), options...)
	if err != nil {
		c.t.Fatal(err)
	}
	c.t.Cleanup(conn.Close)
	return conn
}

// operator is a machine with all of the installation's settings.
func (c *cluster) operator() *User {
	u := NewUser(c.t)
	u.Env = append([]string{"DRYDOCK_BLOB_URL=" + c.minio.URL, "DRYDOCK_DATABASE_URL=" + c.postgres.URL, "DRYDOCK_KEY=" + c.password}, c.env...)
	return u
}

// replica is one service on a machine of its own.
type replica struct {
	*Server
	service, address string
	past             string // What it logged before its last restart.
}

// start gives a worker neither the database nor the key.
func (c *cluster) start(service string, env ...string) *replica {
	u := c.operator()
	if service != "scheduler" && service != "gateway" {
		u.Env = slices.DeleteFunc(u.Env, func(v string) bool {
			return strings.HasPrefix(v, "DRYDOCK_DATABASE_URL=") || strings.HasPrefix(v, "DRYDOCK_KEY=")
		})
	}
	u.Env = slices.Concat(u.Env, []string{"DRYDOCK_NATS_URL=" + c.natsURL(service)}, env)
	r := &replica{service: service, address: backing.FreeAddress(c.t)}
	r.Server = u.Serve(service, "--listen="+r.address)
	c.t.Cleanup(func() {
		log := r.past + r.Wait().Stderr
		if c.t.Failed() {
			lines := slices.DeleteFunc(strings.Split(log, "\n"), func(line string) bool { return strings.Contains(line, `"INFO"`) })
			c.t.Logf("%s logged:\n%s", service, strings.Join(lines[max(len(lines)-25, 0):], "\n"))
		}
		Lacks(c.t, log, "Permissions Violation")
	})
	return r
}

func (c *cluster) startAll(each int) map[string][]*replica {
	all := map[string][]*replica{}
	for _, service := range services {
		for range each {
			all[service] = append(all[service], c.start(service))
		}
	}
	return all
}

func (r *replica) crash() {
	r.past += r.Stop(syscall.SIGKILL).Stderr
	r.Server = r.Host.Serve(r.service, "--listen="+r.address)
}

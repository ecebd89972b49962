package cluster_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/nats-io/nats.go"

	. "github.com/drydock/drydock/e2e/harness"
	"github.com/drydock/drydock/internal/state/blob"
	"github.com/drydock/drydock/pkg/api"
	"github.com/drydock/drydock/pkg/run"
)

// These share one cluster, and take turns.
func TestServicesWithNoDiskInCommon(t *testing.T) {
	t.Parallel()
	source, address := HostRepo(t, Files{"file": "one\n", "old": "x\n", ".gitignore": "ignored\nstamp\n"})
	c := newCluster(t, "DRYDOCK_ALLOW_PRIVATE="+address, "DRYDOCK_CPU=2", "DRYDOCK_MEMORY=4Gi")
	all := c.startAll(1)
	a, b := all["gateway"][0], c.start("gateway")
	atA, atB := a.Remote(AdminToken), b.Remote(AdminToken)
	order := func(script string, more ...Order) Order {
		return Script("", script, append([]Order{{"workspaceSource": source}}, more...)...)
	}

	t.Run("every stage has the very same snapshot, and a damaged one is built again", func(*testing.T) {
		o := order("cp stamp copy", Order{"setup": []string{"head -c 16 /dev/urandom | od -x >stamp"}, "checks": Checks("cmp stamp copy")})
		first := atA.Run(o).Want(run.Passed, "")
		Contains(t, atB.Must("verify", first.ID), "passed")
		cached := func(service string) []string {
			found, _ := filepath.Glob(all[service][0].Host.Data("snapshots", "*"))
			return found
		}
		if atB.Run(o).Want(run.Passed, ""); len(cached("executor")) != 1 || len(cached("verifier")) != 1 || len(cached("collector")) != 0 {
			t.Fatalf("the executor has %q, and the verifier %q", cached("executor"), cached("verifier"))
		}
		damage(t, c, filepath.Base(cached("verifier")[0]))
		for _, service := range []string{"materializer", "executor", "verifier"} {
			all[service][0].Host.Must("gc", "--all")
		}
		atA.Run(o).Want(run.Passed, "")
	})

	t.Run("a worker takes what it has room for, and any gateway follows and cancels", func(*testing.T) {
		half := Order{"limits": Order{"cpu": 1, "memory": "1Gi"}}
		var ids []string
		for range 2 {
			ids = append(ids, a.Submit(AdminToken, order("echo started; sleep 1000", half)).ID)
			atB.Start("", "logs", "-f", ids[len(ids)-1]).Await("started")
		}
		third := a.Submit(AdminToken, order("echo third", half)).ID
		atB.Start("", "logs", "-f", third).Await("snapshot")
		roll := c.join("gateway", nats.CustomInboxPrefix("_DRYDOCK.gateway"))
		Eventually(t, "the executor to hand the third ticket back", func() bool {
			reply, err := roll.RequestWithContext(t.Context(), "$JS.API.CONSUMER.INFO.DRYDOCK_TASKS.drydock-tasks-execute", nil)
			var info struct {
				Redelivered int `json:"num_redelivered"`
			}
			return err == nil && json.Unmarshal(reply.Data, &info) == nil && info.Redelivered > 0
		})
		Lacks(t, atB.Must("logs", third), "third")
		atB.Drydock("cancel", ids[0])
		b.Ended(AdminToken, third, run.Unchanged)
		atB.Drydock("cancel", ids[1])
		a.Ended(AdminToken, ids[1], run.Canceled)
	})

	t.Run("any gateway shows an agent's work, and passes on a remark", func(*testing.T) {
		id := a.Submit(AdminToken, order(`case $DRYDOCK_PROMPT in *tabs*) ;; *) echo draft >notes; echo started; sleep 1000;; esac`)).ID
		atB.Start("", "logs", "-f", id).Await("started")
		Contains(t, atB.Must("diff", id), "+draft")
		Contains(t, b.Do(AdminToken, "GET /v1/runs/"+id+"/transcript", "").Body, "started")
		atB.Must("say", id, "Use tabs.")
		a.Ended(AdminToken, id, run.Passed)
	})

	t.Run("a workspace outlives its node", func(*testing.T) {
		if r := atA.Pipe("a-value-to-keep-out-of-blobs", "secret", "set", "TOKEN"); r.Code != 0 {
			t.Fatal(r)
		}
		created := a.Do(AdminToken, "POST /v1/workspaces", JSON(Order{"name": "w", "workspaceSource": source, "secrets": []Order{{"name": "TOKEN", "env": "TOKEN"}},
			"overrides": Order{"initCommands": []string{"echo $TOKEN >~/.token"}}}))
		if created.Status != http.StatusCreated {
			t.Fatal(created)
		}
		sh := func(u *User, name, script string) string {
			return u.Must("workspace", "exec", name, "--", "sh", "-ec", script)
		}
		sh(atA, "w", `echo two >>file; rm old; echo i >ignored; mkdir -p empty gone/deep; touch gone/deep/x; ln -s file link; git -c user.name=a -c user.email=a@b commit -qam Mine`)
		sh(atB, "w", `rm -r gone; echo x >tool; chmod +x tool`)
		session := b.Do(AdminToken, "POST /v1/workspaces/w/sessions", `{"name": "sam"}`)
		const describe = `ls -d ~/.token empty; ls -F; cat file ignored; wc -c <~/.token; git log --format=%s; git status --short; git -C .state log --format=%s`
		before := sh(atA, "w", describe)
		Contains(t, before, "Mine", "tool*", "29")

		all["executor"][0].Stop(syscall.SIGKILL)
		all["executor"][0].Host.Must("gc") // It removes what the killed box left on that machine.
		c.start("executor")
		c.start("executor")
		if after := sh(atB, "w", describe); after != before || session.Status != http.StatusOK {
			t.Errorf("it was\n%s\nand is\n%s", before, after)
		}
		Contains(t, a.Do(AdminToken, "GET /v1/workspaces/w/sessions", "").Body, "sam")
		atA.Must("workspace", "fork", "w", "--name", "copy")
		sh(atB, "copy", "echo three >>file")
		for i := range 70 { // Past the length of a chain.
			a.Do(AdminToken, "PUT /v1/workspaces/w/files?path=count", fmt.Sprint(i))
		}
		a.Do(AdminToken, "POST /v1/workspaces/w/suspend", "")
		if got := sh(atA, "w", "cat file count ignored") + sh(atA, "copy", "cat file"); got != "one\ntwo\n69i\none\ntwo\nthree\n" {
			t.Errorf("the two have %q", got)
		}
		Contains(t, atB.Must("workspace", "submit", "copy", "--check", "grep three file"), "passed")
		Lacks(t, Sh(t, c.minio.Dir, "grep -rl a-value-to-keep data || true"), "data")
		atA.Must("workspace", "delete", "w")
		Contains(t, sh(atB, "copy", "cat ignored"), "i")
	})

	t.Run("a browser's session holds at every gateway", func(*testing.T) {
		var link api.SignInLink
		var session api.Session
		_ = json.Unmarshal([]byte(a.Do(AdminToken, "POST /v1/session/links", "").Body), &link)
		_, secret, _ := strings.Cut(link.Path, "#link=")
		signIn := func(at *replica) Response {
			return at.Do("", "POST /v1/session", JSON(Order{"link": secret}), "Content-Type", "application/json")
		}
		in := signIn(b)
		_ = json.Unmarshal([]byte(in.Body), &session)
		cookie, _, _ := strings.Cut(in.Header.Get("Set-Cookie"), ";")
		as := func(at *replica, route string) int {
			return at.Do("", route, "", "Cookie", cookie, api.SessionKeyHeader, session.Key).Status
		}
		got := fmt.Sprint(in.Status, signIn(a).Status, as(a, "GET /v1/overview"), as(b, "GET /v1/tokens"), as(a, "DELETE /v1/session"), as(b, "GET /v1/session"))
		if got != "200 401 200 200 204 401" {
			t.Error(got)
		}
	})

	t.Run("a worker's metrics need a token", func(*testing.T) {
		worker := all["verifier"][0]
		if without, with := worker.Do("", "GET /metrics", ""), worker.Do(AdminToken, "GET /metrics", ""); without.Status != http.StatusUnauthorized || !strings.Contains(with.Body, "drydock_task") {
			t.Error(without, with.Status)
		}
	})

	t.Run("a worker cannot hear another's replies, or send work", func(*testing.T) {
		conn := c.join("verifier", nats.ErrorHandler(func(*nats.Conn, *nats.Subscription, error) {}))
		for _, subject := range []string{"_DRYDOCK.executor.>", "drydock.worker.secrets"} {
			_, _ = conn.SubscribeSync(subject)
			_ = conn.Flush()
			Contains(t, fmt.Sprint(conn.LastError()), "Permissions Violation", subject)
		}
		for _, subject := range []string{"drydock.control.submit", "drydock.tasks.execute", "drydock.collector.signer"} {
			_, _ = conn.Publish(subject, nil), conn.Flush()
			Contains(t, fmt.Sprint(conn.LastError()), "Permissions Violation", subject)
		}
	})

	t.Run("settings of another installation are refused", func(*testing.T) {
		for setting, named := range map[string]string{
			"DRYDOCK_KEY=": "DRYDOCK_KEY", "DRYDOCK_DATABASE_URL=": "not of one installation", "DRYDOCK_BLOB_URL=": "not of one installation",
			"DRYDOCK_DATABASE_URL=mysql://a:hunter2@b/c": "write it like postgres://", "DRYDOCK_CPU=lots": "DRYDOCK_CPU",
		} {
			u := c.operator()
			u.Env = append(u.Env, "DRYDOCK_NATS_URL="+c.natsURL("gateway"), setting)
			if r := u.Drydock("serve", "gateway", "--listen=127.0.0.1:0"); r.Code != 2 || !strings.Contains(r.Stderr, named) || strings.Contains(r.Stderr, "hunter2") {
				t.Errorf("%s: %v", setting, r)
			}
		}
	})
}

// damage replaces the second half of a blob.
func damage(t *testing.T, c *cluster, digest string) {
	blobs, err := blob.OpenS3(t.Context(), c.minio.URL)
	var content bytes.Buffer
	if err == nil {
		err = blob.Copy(t.Context(), blobs, digest, &content)
	}
	if clear(content.Bytes()[content.Len()/2:]); err == nil {
		err = blobs.Put(t.Context(), blob.Key(digest), &content)
	}
	if err != nil {
		t.Fatal(err)
	}
}

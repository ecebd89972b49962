package cluster_test

import (
	"encoding/json"
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	. "github.com/drydock/drydock/e2e/harness"
	"github.com/drydock/drydock/internal/state/bus"
	"github.com/drydock/drydock/internal/testkit/backing"
	"github.com/drydock/drydock/pkg/run"
)

// onSmallDisk returns a user whose data directory has a disk of its own, and a function that fills
// that to the last byte and returns another that undoes it.
func onSmallDisk(t *testing.T) (u *User, fill func() (empty func())) {
	disk := t.TempDir()
	if err := syscall.Mount("tmpfs", disk, "tmpfs", 0, "size=64m"); errors.Is(err, syscall.EPERM) {
		t.Skip("mounting a disk needs root")
	} else if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = syscall.Unmount(disk, syscall.MNT_DETACH) })
	u = NewUser(t)
	u.Home = filepath.Join(disk, "home")
	return u, func() func() {
		filler := filepath.Join(disk, "filler")
		if err := os.WriteFile(filler, make([]byte, 64<<20), 0o600); !errors.Is(err, syscall.ENOSPC) {
			t.Fatalf("filling the disk ended with %v", err)
		}
		return func() { _ = os.Remove(filler) }
	}
}

func awaitReadiness(t *testing.T, s *Server, status int) {
	t.Helper()
	Eventually(t, "/readyz to answer "+http.StatusText(status), func() bool { return s.Do("", "GET /readyz", "").Status == status })
}

func TestAServerOnASmallDiskIsNotReadyWhileThatIsFull(t *testing.T) {
	t.Parallel()
	host, fill := onSmallDisk(t)
	source, address := HostRepo(t, Files{"file": "one\n"})
	host.Env = []string{"DRYDOCK_ALLOW_PRIVATE=" + address}
	s := host.Serve()
	conn, err := nats.Connect(s.NATSURL, nats.Token(AdminToken))
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	order := []byte(JSON(Script("", "echo two >>file", Order{"workspaceSource": source})))
	takesOrders := func() {
		t.Helper()
		awaitReadiness(t, s, http.StatusOK)
		answer, err := conn.Request(bus.OrderSubject, order, time.Minute)
		if err != nil {
			t.Fatal(err)
		}
		var r run.Run
		if err := json.Unmarshal(answer.Data, &r); err != nil {
			t.Fatal(err)
		}
		s.Ended(AdminToken, r.ID, run.Passed)
	}
	takesOrders()
	empty := fill()
	if err := conn.Publish(bus.OrderSubject, []byte(strings.Repeat("#", 100_000))); err != nil { // NATS fails to store it.
		t.Fatal(err)
	}
	if err := conn.Flush(); err != nil {
		t.Fatal(err)
	}
	awaitReadiness(t, s, http.StatusServiceUnavailable)
	s.Await("its disk is full")
	empty()
	takesOrders()
}

func TestCollectionWorksOnAFullDisk(t *testing.T) {
	t.Parallel()
	u, fill := onSmallDisk(t)
	u.Must("runs")
	empty := fill()
	u.Must("gc", "--all") // With no cache to give room.
	empty()
	empty = fill()
	u.Must("gc", "--all")
	empty()

	u.Run(Script(Repo(t, Files{"file": strings.Repeat("large\n", 1<<19)}), "echo new >new")).Want(run.Passed, "")
	if err := os.Remove(u.Data("reserve")); err != nil { // An earlier version made none.
		t.Fatal(err)
	}
	fill()
	Lacks(t, u.Must("gc", "--all"), "0 B of snapshots")
	Contains(t, u.Must("runs"), "passed")
}

func TestAServerIsNotReadyWhileAStoreIsAway(t *testing.T) {
	t.Parallel()
	host, postgres, minio := NewUser(t), backing.Postgres(t), backing.MinIO(t)
	host.Env = []string{"DRYDOCK_DATABASE_URL=" + postgres.URL, "DRYDOCK_BLOB_URL=" + minio.URL}
	s := host.Serve()
	for name, store := range map[string]*backing.Service{"the database": postgres, "the blob store": minio} {
		store.Kill()
		awaitReadiness(t, s, http.StatusServiceUnavailable)
		s.Await("reach " + name)
		store.Start()
		awaitReadiness(t, s, http.StatusOK)
	}
}

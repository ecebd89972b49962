package docker

import (
	"fmt"
	"strings"
	"testing"

	"github.com/docker/docker/api/types/container"

	"github.com/drydock/drydock/internal/sandbox"
	"github.com/drydock/drydock/internal/sandbox/guest"
	"github.com/drydock/drydock/internal/sandbox/sandboxtest"
	"github.com/drydock/drydock/internal/testkit/dockertest"
	"github.com/drydock/drydock/pkg/order"
)

func TestWhichLimitsWereDropped(t *testing.T) {
	limits := sandbox.Limits{CPU: 1.5, Memory: 64}
	for _, c := range []struct {
		kept container.Resources
		want guest.Dropped
	}{
		{container.Resources{Memory: 64, MemorySwap: 64, CPUQuota: 150_000}, guest.Dropped{}},
		{container.Resources{Memory: 64, MemorySwap: -1, CPUQuota: 150_000}, guest.Dropped{Memory: true}},
		{container.Resources{Memory: 64, MemorySwap: 64}, guest.Dropped{CPU: 1.5}},
		{container.Resources{MemorySwap: -1}, guest.Dropped{Memory: true, CPU: 1.5}},
	} {
		if got := missingFrom(c.kept, limits); got != c.want {
			t.Errorf("got %+v, want %+v", got, c.want)
		}
	}
}

func TestLimitsHoldOnAnEngineThatDropsThem(t *testing.T) {
	daemon := dockertest.StartWithout(t, "memory", "cpu", "pids")
	daemon.Import(t, "suite", dockertest.Image{Busybox: true, Programs: sandboxtest.Programs(t)})
	var log strings.Builder
	supplies := sandbox.Supplies{Logf: func(format string, args ...any) { fmt.Fprintf(&log, format, args...) }}
	f := sandboxtest.NewFixture(t, connect(t, daemon, "test").Provider(order.Sandbox{Container: order.Container{Image: "suite"}}, supplies))
	box := f.Open(sandbox.Spec{Limits: sandbox.Limits{CPU: 1, Memory: 128 << 20, Processes: 20}})
	f.Equal(box.Sh("nproc"), "1")
	for script, want := range map[string]string{"$PROBE hog 300": "memory limit", "for i in $(seq 40); do sleep 1000 & done; wait": "limit of 20 processes"} {
		if _, _, err := box.Try(script); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", script, err)
		}
	}
	if !strings.Contains(log.String(), "discarded") || !strings.Contains(log.String(), "runtime holds the limits") {
		t.Errorf("the log says: %s", &log)
	}
}

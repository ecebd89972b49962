package docker

import (
	"flag"
	"os"
	"testing"

	"github.com/drydock/drydock/internal/sandbox"
	"github.com/drydock/drydock/internal/sandbox/sandboxtest"
	"github.com/drydock/drydock/internal/testkit/dockertest"
	"github.com/drydock/drydock/pkg/order"
)

func TestMain(m *testing.M) {
	sandboxtest.Main()
	// Defaults only: the command line is parsed after this.
	_ = flag.Set("rapid.seed", "1")
	_ = flag.Set("rapid.checks", "5")
	os.Exit(m.Run())
}

func connect(t testing.TB, daemon *dockertest.Engine, installation string) *Engine {
	engine, err := Connect(Config{Host: daemon.Host, Installation: installation})
	if err != nil {
		t.Fatal(err)
	}
	return engine
}

func TestConformance(t *testing.T) {
	daemon := dockertest.Start(t)
	daemon.Import(t, "suite", dockertest.Image{Busybox: true, Programs: sandboxtest.Programs(t)})
	sandboxtest.Run(t, connect(t, daemon, "test").Provider(order.Sandbox{Container: order.Container{Image: "suite"}}, sandbox.Supplies{}))
	t.Cleanup(func() {
		if left := daemon.Containers(t); left != nil {
			t.Errorf("left behind: %v", left)
		}
	})
}

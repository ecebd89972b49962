package job

import (
	"testing"

	"github.com/drydock/drydock/internal/build/snapshot"
	"github.com/drydock/drydock/pkg/order"
)

func TestAStrangersRepositoryNamesNoImage(t *testing.T) {
	snap := &snapshot.Snapshot{}
	snap.Defaults.Services = []order.Service{{Name: "private", Image: "example.com/private"}, {Name: "postgres", Type: order.Postgres}}
	j := &Job{}
	if got := j.Services(snap); len(got) != 2 {
		t.Errorf("a trusted repository has %+v", got)
	}
	j.Untrusted = true
	if got := j.Services(snap); len(got) != 1 || got[0].Name != "postgres" {
		t.Errorf("a stranger's has %+v", got)
	}
}

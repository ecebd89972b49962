package kubernetes

import (
	"crypto/rand"
	"os"
	"path/filepath"
	"testing"

	"github.com/drydock/drydock/internal/sandbox"
)

func TestAPodAsksForItsDisk(t *testing.T) {
	snapshot, content := t.TempDir(), make([]byte, 3<<20)
	_, _ = rand.Read(content)
	if err := os.WriteFile(filepath.Join(snapshot, "large"), content, 0o644); err != nil {
		t.Fatal(err)
	}
	run := sandbox.Spec{Snapshot: snapshot, Limits: sandbox.Limits{Disk: 4 << 30}}
	workspace := sandbox.Spec{Name: "w", Snapshot: snapshot, Limits: run.Limits, TakesKits: true}
	for name, c := range map[string]struct {
		spec      sandbox.Spec
		resources string
		mebibytes int64
	}{
		"a run":                {run, "{}", 128 + 1024 + 3},
		"a workspace":          {workspace, "{}", 128 + 512},
		"a template's request": {run, "{requests: {ephemeral-storage: 9Gi}}", 9 << 10},
		"a template's limit":   {run, "{limits: {ephemeral-storage: 1Gi}}", 1 << 10},
	} {
		pod, ps := podOf(t, "pod_overrides: {containers: [{name: sandbox, resources: "+c.resources+"}]}")
		if len(ps) > 0 {
			t.Fatal(ps)
		}
		err := requestStorage(pod, c.spec)
		if got := pod.Spec.Containers[0].Resources.Requests.StorageEphemeral().Value() >> 20; err != nil || got != c.mebibytes {
			t.Errorf("%s asks for %d MiB: %v", name, got, err)
		}
	}
}

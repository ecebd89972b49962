//go:build linux

package providers_test

import (
	"net/http/httptest"
	"os"
	"testing"

	"github.com/drydock/drydock/e2e/agents/model"
	. "github.com/drydock/drydock/e2e/harness"
	"github.com/drydock/drydock/internal/testkit/need"
	"github.com/drydock/drydock/pkg/run"
)

// agent brings the largest of the agents into a Pod, and has it work for a scripted model.
func (c cluster) agent(t *testing.T) {
	if os.Getenv("DRYDOCK_TEST_ALL") != "1" {
		need.Missing(t, "DRYDOCK_TEST_ALL=1, to download an agent from npm")
	}
	scripted := &model.Server{}
	server := httptest.NewServer(scripted)
	defer server.Close()
	scripted.Play(model.Turn{Run: "echo 2 >a"}, model.Turn{Say: "Done."})
	u := NewUser(t)
	u.Env = append([]string{"OPENAI_API_KEY=made-up-key-5f1c9e7a", "OPENAI_BASE_URL=" + server.URL + "/v1"}, c.env...)
	o := Script(Repo(t, Files{"a": ""}), "", Order{"agent": Order{"type": "codex"}, "checks": Checks("grep 2 a"), "limits": Order{"disk": "200Mi"}})
	Contains(t, u.Run(o).Want(run.Passed, "").Files()["agent.log"], "the image has no codex")
}

package agents_test

import (
	"strings"
	"testing"

	"github.com/drydock/drydock/e2e/agents/model"
	"github.com/drydock/drydock/e2e/harness"
)

func TestTakesTurnsInAWorkspace(t *testing.T) {
	each(t, []cli{claude, codex}, func(t *testing.T, c cli) {
		u := signedIn(t, c)
		u.Play(model.Turn{Run: "echo one >notes"}, model.Turn{Say: "Wrote the first."}, model.Turn{Run: "echo two >>notes"})
		u.Must("workspace", "create", "--source", harness.Repo(t, nil), "--name", "w")
		defer harness.AwaitKeeper(u.User)
		defer u.Must("workspace", "delete", "w")
		session := strings.TrimSpace(u.Must("workspace", "session", "start", "w", "--agent", c.agent["type"].(string)))
		harness.Contains(t, u.Must("workspace", "session", "prompt", "w", session, "Start notes."), "Wrote the first.")
		u.Must("workspace", "suspend", "w")
		u.Must("workspace", "session", "prompt", "w", session, "Go on.")
		harness.Contains(t, u.Conversation()[2].Body, "Start notes.", "Wrote the first.", "Go on.")
		harness.Contains(t, u.Must("workspace", "log", "w", "--session", session), "prompt Start notes.", "prompt Go on.")
		harness.Contains(t, u.Must("workspace", "exec", "w", "--", "cat", "notes"), "one\ntwo\n")
		u.sawOnly(realKey)
		harness.Lacks(t, u.stored(), realKey)
	})
}

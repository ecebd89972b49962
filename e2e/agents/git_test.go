package agents_test

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/drydock/drydock/e2e/agents/model"
	"github.com/drydock/drydock/e2e/harness"
	"github.com/drydock/drydock/pkg/run"
)

func TestStartsInASubdirectoryAndResolvesAConflict(t *testing.T) {
	each(t, makers, func(t *testing.T, c cli) {
		u := signedIn(t, c)
		const rule = "Never use a semicolon here."
		harness.Commit(t, u.repo, harness.Files{"CLAUDE.md": rule, "AGENTS.md": rule, "GEMINI.md": rule, "sub/word": "old\n"})
		u.Dir = filepath.Join(u.repo, "sub")
		u.Play(model.Turn{Run: "echo mine >word"}, model.Turn{Say: "I chose a word."}, model.Turn{Run: `sed -i '/^[<=>]/d' word`})
		args := []string{"run", "Choose a word.", "--agent", c.name, "--check", "grep mine word", "--proof", "off", "--json"}
		if name, named := c.agent["model"].(string); named {
			args = append(args, "--model", name)
		}
		first := u.Drydock(args...).Want(run.Passed, "")
		harness.Contains(t, u.Conversation()[0].Body, rule)

		harness.Commit(t, u.repo, harness.Files{"sub/word": "theirs\n"})
		r := u.Drydock("continue", first.ID, "--onto", "HEAD", "--json").Want(run.Passed, "")
		harness.Contains(t, u.Conversation()[2].Body, "I chose a word.", "sub/word: both changed the same lines")
		u.Must("apply", r.ID)
		if got := fmt.Sprint(r.ChangedFiles, harness.ReadTree(t, u.repo)["sub/word"]); got != "[sub/word]theirs\nmine\n" {
			t.Errorf("got %q", got)
		}
	})
}

package executor

import (
	"context"
	"strings"

	"github.com/drydock/drydock/pkg/sandbox"
	"github.com/drydock/drydock/pkg/worker"
)

const (
	promptFile = "prompt.txt"
	// maxVariable is the kernel's limit on one variable, less room for its name and a note.
	maxVariable = 127 << 10
)

// fullPrompt is for an agent that remembers nothing: the task, what people added, and what failed.
func fullPrompt(j *worker.Job) string {
	parts := []string{j.Order.TaskPrompt}
	for _, request := range j.Requests {
		parts = append(parts, "Work on this is already in the workspace. A reviewer then asked:\n\n"+request)
	}
	if j.Work.Feedback != "" {
		parts = append(parts, j.Work.Feedback)
	}
	return strings.ReplaceAll(strings.Join(parts, "\n\n"), "\x00", "")
}

// givePrompt writes the prompt in the box, and returns the variables that carry it.
func givePrompt(ctx context.Context, box *worker.Box, prompt string) ([]string, error) {
	const path = sandbox.Control + "/" + promptFile
	err := box.WriteFile(ctx, sandbox.Control, promptFile, []byte(prompt), 0o644)
	if len(prompt) > maxVariable {
		prompt = strings.ToValidUTF8(prompt[:maxVariable], "") + "\n\n[This is cut short. Read all of it in " + path + ".]"
	}
	return []string{"DRYDOCK_PROMPT=" + prompt, "DRYDOCK_PROMPT_FILE=" + path}, err
}

package executor

import (
	"context"
	"slices"
	"strings"

	"github.com/drydock/drydock/internal/build/snapshot"
	"github.com/drydock/drydock/internal/job"
	"github.com/drydock/drydock/internal/job/boxes"
	"github.com/drydock/drydock/internal/sandbox"
	"github.com/drydock/drydock/internal/verdict/proof"
	"github.com/drydock/drydock/pkg/order"
)

const (
	promptFile = "prompt.txt"
	// maxVariable is the kernel's limit on one variable, less room for its name and a note.
	maxVariable = 127 << 10

	questionBrief = "This is a question about the code in your workspace. Your last message is all that the user sees, and no change to the files is kept."
)

// fullPrompt is for an agent that remembers nothing: the task, how it is judged, what people added, and what failed.
func fullPrompt(j *job.Job, brief string) string {
	parts := []string{j.Order.TaskPrompt}
	if brief != "" {
		parts = append(parts, brief)
	}
	for i, request := range j.Requests {
		lead := "Work on this is already in the workspace. A reviewer then asked:"
		if question := j.QuestionBefore(i); question != "" {
			lead = "You changed nothing, and said:\n\n" + question + "\n\nThe reply was:"
		}
		parts = append(parts, lead+"\n\n"+request)
	}
	for _, remark := range j.Remarks[:j.Work.Heard] {
		parts = append(parts, asRemark(remark))
	}
	if j.Work.Feedback != "" {
		parts = append(parts, j.Work.Feedback)
	}
	return strings.ReplaceAll(strings.Join(parts, "\n\n"), "\x00", "")
}

// briefOf says how the work will be judged. A suite's prompts are its author's alone, since they are what it compares.
func briefOf(j *job.Job, snap *snapshot.Snapshot) string {
	if j.Order.Question {
		return questionBrief
	}
	proving := j.Proving(snap)
	if proving.Proof == order.ProofOff || j.Order.Execution != nil || j.Order.InPlace != nil {
		return ""
	}
	return proof.Brief(j.Checks(snap), proving.RequiresProof())
}

// withoutBrief returns a prompt for a script, which takes the task as data.
func withoutBrief(prompt, brief string) string {
	if brief == "" {
		return prompt
	}
	return strings.Replace(prompt, "\n\n"+brief, "", 1)
}

// followUp is for an agent that remembers: only what is new since its last turn.
func followUp(j *job.Job) string {
	text := j.Work.Feedback
	if j.Iteration == 1 && len(j.Requests) > 0 {
		asked := strings.Join(slices.Concat(j.Missed, j.Requests[len(j.Requests)-1:]), "\n\n")
		text = strings.TrimSuffix(asked+"\n\n"+text, "\n\n")
	}
	return strings.ReplaceAll(text, "\x00", "")
}

// givePrompt writes the prompt in the box, and returns as much of it as a variable or an argument holds.
func givePrompt(ctx context.Context, box *boxes.Box, file, prompt string) (string, error) {
	err := box.WriteFile(ctx, sandbox.Control, file, []byte(prompt), 0o644)
	if len(prompt) > maxVariable {
		prompt = strings.ToValidUTF8(prompt[:maxVariable], "") + "\n\n[This is cut short. Read all of it in " + sandbox.Control + "/" + file + ".]"
	}
	return prompt, err
}

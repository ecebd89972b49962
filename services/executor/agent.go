package executor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/drydock/drydock/internal/agent"
	"github.com/drydock/drydock/internal/base/clip"
	"github.com/drydock/drydock/internal/base/sleep"
	"github.com/drydock/drydock/internal/job"
	"github.com/drydock/drydock/internal/job/boxes"
	"github.com/drydock/drydock/internal/sandbox"
	"github.com/drydock/drydock/internal/sandbox/egress/meter"
	"github.com/drydock/drydock/pkg/run"
)

const (
	// exitGrace is how long an agent has to exit by itself once its dialogue is over.
	exitGrace = 3 * time.Second
	// latest is the id of a text agent's conversation, which has none of its own.
	latest = "latest"
	// maxLastWords is how much of an agent's standard error explains a failure that it didn't.
	maxLastWords = 2 << 10
)

var errLingered = errors.New("the agent did not exit after its last answer")

// iteration is one spell of an agent's work, in one box.
type iteration struct {
	*job.Job
	box        *boxes.Box
	plan       *agent.Plan
	transcript *agent.Transcript
	meter      *meter.Meter
	brief      string      // How its work will be judged. It may be empty.
	resident   bool        // The box is a workspace's, which other agents share, and which keeps the conversation.
	session    run.Session // The conversation that the agent had, still without its files.
	began      bool        // The agent has acted on its turn's prompt.
	heard      int         // How many of the run's remarks have been taken for it.
	unsaid     string      // The remarks that it was stopped for.
}

func (it *iteration) runAgent(ctx context.Context) (err error) {
	f, err := openTranscript(it.Job)
	if err != nil {
		return err
	}
	it.transcript = agent.NewTranscript(f, it.Iteration, it.Secrets)
	defer func() {
		transcriptErr := it.transcript.Close()
		err = cmp.Or(it.attributeToOutage(err), transcriptErr, f.Close())
		it.Result.Answer = it.transcript.Answer()
	}()

	ctx, settle := it.underMeter(ctx)
	defer func() { err = settle(err) }()

	if err := budgetOf(it.Job).exhausted(); err != nil {
		return err
	}
	if err := it.box.Locate(ctx, it.plan); err != nil {
		return err
	}
	if err := it.prepare(ctx); err != nil {
		return err
	}
	turn := agent.Turn{Prompt: fullPrompt(it.Job, it.brief), FollowUp: followUp(it.Job), Model: it.Order.Agent.Model}
	if turn.Dir, err = it.startingDir(ctx); err != nil {
		return err
	}
	if it.resident {
		turn.Session, turn.FollowUp = it.Work.Session, turn.Prompt
	}
	turn.Streamed = it.plan.TakesStreamedInput()
	if it.plan.Format == agent.Text {
		return it.takeTurns(ctx, turn, func(turn agent.Turn) error { return it.runText(ctx, turn) })
	}
	return it.takeTurns(ctx, turn, func(turn agent.Turn) error { return it.resumeOrStart(ctx, turn) })
}

// resumeOrStart runs a turn, and starts a new conversation if the agent cannot go on with its own.
func (it *iteration) resumeOrStart(ctx context.Context, turn agent.Turn) error {
	before := it.Result.Usage.Tokens()
	err := it.runStream(ctx, turn)
	// An agent that fails before it names its conversation could not read it, as after an upgrade.
	fault, failed := errors.AsType[*run.Fault](err)
	idle := !it.began && it.session.ID == "" && it.Result.Usage.Tokens() == before
	if !failed || fault.Reason != run.ReasonAgent || turn.Session.ID == "" || !idle || it.plan.Format == agent.ACP {
		return err
	}
	it.Log.Printf("%s could not resume its conversation, so it starts a new one", it.plan.Name)
	turn, it.unsaid = turn.With(it.unsaid), ""
	turn.Session = run.Session{}
	return it.runStream(ctx, turn)
}

// attributeToOutage makes an error of a suite's agent that gave up because its model's API was down. It goes by what the
// proxy saw, since an agent could say so falsely.
func (it *iteration) attributeToOutage(err error) error {
	if fault, ok := errors.AsType[*run.Fault](err); !ok || fault.Reason != run.ReasonAgent || it.Order.Execution == nil {
		return err
	}
	for _, c := range it.plan.Credentials {
		if outage := it.box.Outage(c.Host); outage != "" {
			return run.Abort(run.ReasonModel, "the model's API %s: %v", outage, err)
		}
	}
	return err
}

// prepare writes the agent's settings in the box, and says how it signs in.
func (it *iteration) prepare(ctx context.Context) error {
	if it.plan.Source != "" && it.Iteration == 1 {
		it.Log.Printf("%s signs in with %s, which stays outside the sandbox", it.plan.Name, it.plan.Source)
	}
	for _, name := range it.plan.Ignored {
		it.Log.Printf("overrides.env.%s does not apply to %s, whose credential sets it", name, it.plan.Name)
	}
	if len(it.plan.Files) == 0 {
		return nil
	}
	files := map[string][]byte{}
	for path, text := range it.plan.Files {
		files[path] = []byte(text)
	}
	return it.box.WriteAll(ctx, sandbox.Home, files)
}

// command returns what starts the agent on a turn, with its output still to be connected.
func (it *iteration) command(ctx context.Context, turn agent.Turn) (sandbox.Command, error) {
	file := promptFile
	if it.resident {
		file = fmt.Sprintf("prompt-%d.txt", it.Try)
	}
	promptPath := sandbox.Control + "/" + file
	prompt, err := givePrompt(ctx, it.box, file, turn.Text())
	cmd := sandbox.Command{
		Argv: it.plan.Argv(turn, prompt, promptPath), Dir: turn.Dir,
		Env: append(slices.Clone(it.plan.Env), "DRYDOCK_PROMPT="+prompt, "DRYDOCK_PROMPT_FILE="+promptPath),
	}
	cmd.Env = append(cmd.Env, "DRYDOCK_TASK="+withoutBrief(prompt, it.brief))
	if e := it.Order.Execution; e != nil && err == nil {
		var env []string
		env, err = it.box.WriteGivenFiles(ctx, e.Env, e.Files)
		cmd.Env = append(env, cmd.Env...)
	}
	if it.plan.ReadsPrompt() {
		cmd.Stdin = strings.NewReader(turn.Text())
	}
	return cmd, err
}

// runText runs an agent whose output is for people, and whose exit code is all that it reports.
func (it *iteration) runText(ctx context.Context, turn agent.Turn) error {
	cmd, err := it.command(ctx, turn)
	if err != nil {
		return err
	}
	it.session.ID = latest
	cmd.Stdout = io.MultiWriter(it.Log, it.transcript)
	cmd.Stderr = cmd.Stdout
	running, stop := context.WithCancelCause(ctx)
	listened := it.listen(running, func(string) bool { return false }, stop)
	code, err := it.box.Exec(running, "the agent", cmd)
	stop(nil)
	listened()
	it.began = it.transcript.HasOutput()
	if err == nil && code != 0 {
		return run.Fail(run.ReasonAgent, "the agent exited with %d", code)
	}
	return err
}

// runStream runs an agent that reports what it does, and stops it when that goes past the budget.
func (it *iteration) runStream(ctx context.Context, turn agent.Turn) error {
	budget := budgetOf(it.Job).after(it.Result.Usage)
	turn.Cost = budget.costLeft()
	cmd, err := it.command(ctx, turn)
	if err != nil {
		return err
	}
	running, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	var stream *agent.Stream
	stream = agent.NewStream(it.plan.Format, turn, func(e agent.Event) {
		_, _ = io.WriteString(it.Log, it.transcript.Add(e).Render()) // An error shows when the log is closed.
		if e.Type == agent.ToolCall || e.Type == agent.Spent {
			if err := budget.crossed(stream.Usage); err != nil {
				stop(err)
			}
		}
	})
	// Masked apart, since the events that come between its pieces could split a secret in the log.
	lastWords := &clip.Tail{Max: maxLastWords}
	stderr := it.Secrets.Masking(io.MultiWriter(it.Log, lastWords))
	cmd.Stdout, cmd.Stderr = stream, stderr
	if stream.Stdin != nil {
		cmd.Stdin = stream.Stdin
	}
	var watcher sync.WaitGroup
	watcher.Go(func() { stopLingering(running, stream.Finished, stop) })
	watcher.Go(it.listen(running, stream.Say, stop))
	code, err := it.box.Exec(running, "the agent", cmd)
	stop(nil)
	watcher.Wait()
	stream.Close()
	_ = stderr.Close()
	it.session, it.began, it.Result.Usage = stream.Session, stream.Began, it.Result.Usage.Plus(stream.Usage)

	if errors.Is(err, errLingered) {
		err = nil
	}
	if stream.Finished != nil && stream.Concluded { // Its last answer is what counts, however it then exits.
		code = 0
	}
	if err = cmp.Or(err, budget.crossed(stream.Usage)); err != nil {
		return err
	}
	said := strings.TrimSuffix(":\n"+strings.TrimSpace(lastWords.String()), ":\n")
	switch {
	case stream.OverBudget && turn.Cost > 0:
		return budget.overCost()
	case stream.Failure != "":
		return run.Fail(run.ReasonAgent, "%s: %s", it.plan.Name, it.Secrets.Mask(stream.Failure))
	case code != 0:
		return run.Fail(run.ReasonAgent, "%s exited with %d%s", it.plan.Name, code, said)
	case !stream.Concluded:
		return run.Fail(run.ReasonAgent, "%s exited without finishing its turn%s", it.plan.Name, said)
	}
	return nil
}

// stopLingering stops an agent that has finished its dialogue and waits for another.
func stopLingering(running context.Context, finished <-chan struct{}, stop func(error)) {
	select {
	case <-finished:
	case <-running.Done():
	}
	if sleep.For(running, exitGrace) {
		stop(errLingered)
	}
}

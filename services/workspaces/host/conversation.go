package host

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/drydock/drydock/internal/base/clip"
	"github.com/drydock/drydock/internal/base/input"
	"github.com/drydock/drydock/internal/job"
	"github.com/drydock/drydock/internal/state/hosting"
	"github.com/drydock/drydock/pkg/problem"
	"github.com/drydock/drydock/pkg/run"
	"github.com/drydock/drydock/pkg/workspace"
)

const (
	// maxKeptOutput is how much of what an agent printed stays with its prompt.
	maxKeptOutput = 64 << 10
	promptsAtOnce = 20
)

var errStopped = errors.New("it was stopped")

// talk is a session that is taken: by its agent's turn, or while it is being ended.
type talk struct {
	stop  context.CancelCauseFunc
	ended chan struct{}

	mu      sync.Mutex
	prompt  workspace.Prompt
	output  clip.Tail
	printed int
}

func (t *talk) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.printed += len(p)
	return t.output.Write(p)
}

// soFar returns the prompt, with what has been printed.
func (t *talk) soFar() workspace.Prompt {
	t.mu.Lock()
	defer t.mu.Unlock()
	p := t.prompt
	p.Output, p.OutputCut = strings.ToValidUTF8(t.output.String(), ""), t.printed > maxKeptOutput
	return p
}

// startTalking takes a session. The context that it returns also ends if the turn is stopped.
func (s *space) startTalking(ctx context.Context, id string) (context.Context, *talk, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.talking[id] != nil {
		return nil, nil, problem.Conflict("the session's agent is taking a turn; wait for it to end, or stop it")
	}
	t := &talk{ended: make(chan struct{}), output: clip.Tail{Max: maxKeptOutput}}
	ctx, t.stop = context.WithCancelCause(ctx)
	s.talking[id] = t
	return ctx, t, nil
}

func (s *space) endTalking(id string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	t := s.talking[id]
	t.stop(nil)
	close(t.ended)
	delete(s.talking, id)
}

// talkOf returns nil unless the session is taken.
func (s *space) talkOf(id string) *talk {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.talking[id]
}

// promptFile holds a workspace.Prompt. Its JSON is a stored format.
func (s *space) promptFile(session string, number int) string {
	return filepath.Join(s.dir, promptsDir, session, strconv.Itoa(number))
}

// accepted is a prompt that has its place in a session's conversation. Whoever has one carries it out.
type accepted struct {
	who  session
	talk *talk
	done func() // Ends its place among what is at work.
}

// acceptPrompt stores a prompt before its turn comes, so that even a crash leaves word of it.
func (s *space) acceptPrompt(ctx context.Context, caller session, text string) (_ context.Context, a accepted, err error) {
	id := caller.ID
	if ctx, a.talk, err = s.startTalking(ctx, id); err != nil {
		return nil, a, err
	}
	if a.done, err = s.beginWork("the turn", caller); err != nil {
		s.endTalking(id)
		return nil, a, err
	}
	defer func() {
		if err != nil {
			a.done()
			s.endTalking(id)
		}
	}()
	if a.who, err = s.session(id); err != nil {
		return nil, a, err
	}
	a.who.Turns++
	a.who.PromptKey = hosting.KeyOf(caller.key, text)
	p := workspace.Prompt{Number: a.who.Turns, Text: s.job.Secrets.Mask(text), By: caller.sender, StartedAt: time.Now().UTC()}
	a.talk.mu.Lock()
	a.talk.prompt = p
	a.talk.mu.Unlock()
	if err := writeJSON(s.promptFile(id, p.Number), p); err != nil {
		return nil, a, err
	}
	if err := writeJSON(s.sessionFile(id), a.who); err != nil {
		return nil, a, err
	}
	s.warnIfBehind(ctx, s.save(context.WithoutCancel(ctx))) // Another node may be the one to tell of it.
	return ctx, a, nil
}

// prompt has a session's agent take its next turn while the caller waits.
func (s *space) prompt(ctx context.Context, who session, e workspace.Exec, out io.Writer) (workspace.Exit, error) {
	ctx, a, err := s.acceptPrompt(ctx, who, e.Prompt)
	if err != nil {
		return workspace.Exit{}, err
	}
	return s.carryOut(ctx, a, e, out)
}

// startPrompt has it take a turn that goes on without the caller, and keeps the workspace awake.
func (s *space) startPrompt(who session, e workspace.Exec) (workspace.Exit, error) {
	if who.key != "" {
		s.keyed.Lock()
		defer s.keyed.Unlock()
		now, err := s.session(who.ID) // A copy of this call may have been accepted since it began.
		if err != nil {
			return workspace.Exit{}, err
		}
		if now.PromptKey == hosting.KeyOf(who.key, e.Prompt) {
			return workspace.Exit{Prompt: now.Turns}, nil
		}
	}
	ctx, release := s.bound(context.Background())
	ctx, a, err := s.acceptPrompt(ctx, who, e.Prompt)
	if err != nil {
		release()
		return workspace.Exit{}, err
	}
	s.stay()
	go func() { // Suspending waits for it, as for every user.
		defer s.leave()
		defer release()
		_, _ = s.carryOut(ctx, a, e, io.Discard) // The conversation says how it went.
	}()
	return workspace.Exit{Prompt: a.who.Turns}, nil
}

func (s *space) carryOut(ctx context.Context, a accepted, e workspace.Exec, out io.Writer) (workspace.Exit, error) {
	defer s.endTalking(a.who.ID)
	defer a.done()
	own := a.who.turn("prompt", e.Prompt)
	own.Unfinished = true // Until it is known to have ended well, which a crash never tells.
	exit, err := s.execute(ctx, own, patient, e, func(ctx context.Context) (int, error) {
		err := s.converse(ctx, a.who, e.Prompt, io.MultiWriter(a.talk, out))
		own.finished.Store(err == nil)
		return 0, err
	})
	if err != nil && errors.Is(context.Cause(ctx), errStopped) {
		exit.ExitCode, exit.Error, err = exitKilled, errStopped.Error(), nil
	}
	p := a.talk.soFar()
	p.EndedAt, p.Error, p.Commit = time.Now().UTC(), exit.Error, exit.Commit
	if err != nil {
		p.Error = s.job.Secrets.Mask(cmp.Or(context.Cause(ctx), err).Error())
	}
	exit.Prompt = p.Number
	if writeErr := writeJSON(s.promptFile(a.who.ID, p.Number), p); writeErr != nil {
		return exit, cmp.Or(err, writeErr)
	}
	saveErr := s.save(context.WithoutCancel(ctx))
	return exit, cmp.Or(err, saveErr)
}

// converse runs the agent, in the conversation that it has had so far.
func (s *space) converse(ctx context.Context, who session, prompt string, out io.Writer) error {
	result, err := s.subjob(ctx, func(t *run.Task) {
		t.Order.Agent, t.Order.TaskPrompt, t.Iteration = *who.Agent, prompt, who.Turns
		t.Work = run.Work{Session: who.Conversation, Usage: who.Usage}
	}, func(ctx context.Context, j *job.Job) error {
		j.Log.Echo(out)
		return s.host.converse(ctx, j, s.box.For(j).As(who.ID))
	})
	who.Usage = who.Usage.Plus(result.Usage)
	if result.Session.ID != "" {
		who.Conversation = result.Session
	}
	writeErr := writeJSON(s.sessionFile(who.ID), who)
	return cmp.Or(writeErr, err)
}

// listPrompts answers with some of a session's conversation: from a number on, or else its end.
func (s *space) listPrompts(_ context.Context, c call) (any, error) {
	who, err := s.session(c.PathValue("session"))
	if err != nil {
		return nil, err
	}
	from := max(who.Turns-promptsAtOnce+1, 1)
	if given := c.query("from"); given != "" {
		if from, err = strconv.Atoi(given); err != nil || from < 1 {
			return nil, input.Refuse("from", "write a prompt's number, from 1")
		}
	}
	all := []workspace.Prompt{}
	for number := from; number <= who.Turns && len(all) < promptsAtOnce; number++ {
		p, err := s.promptAt(who.ID, number)
		if errors.Is(err, fs.ErrNotExist) { // The session is older than the keeping of prompts.
			continue
		} else if err != nil {
			return nil, err
		}
		all = append(all, p)
	}
	return all, nil
}

func (s *space) promptAt(session string, number int) (p workspace.Prompt, err error) {
	if t := s.talkOf(session); t != nil {
		if p = t.soFar(); p.Number == number {
			return p, nil
		}
	}
	p = workspace.Prompt{}
	err = readJSON(s.promptFile(session, number), &p)
	if p.EndedAt.IsZero() {
		p.EndedAt, p.Error = p.StartedAt, "Drydock was stopped during it"
	}
	return p, err
}

// stopAgent ends a session's turn, if it is taking one, and answers once its work is committed.
func (s *space) stopAgent(ctx context.Context, c call) (any, error) {
	who, err := s.session(c.PathValue("session"))
	t := s.talkOf(who.ID)
	if t == nil {
		return nil, err
	}
	t.stop(errStopped)
	select {
	case <-t.ended:
		return nil, nil
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

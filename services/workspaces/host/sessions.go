package host

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"time"

	"github.com/drydock/drydock/internal/base/input"
	"github.com/drydock/drydock/internal/sandbox"
	"github.com/drydock/drydock/pkg/problem"
	"github.com/drydock/drydock/pkg/run"
	"github.com/drydock/drydock/pkg/workspace"
	"github.com/drydock/drydock/services/workspaces/history"
)

const sessionPrefix = "ses"

var sessionID = regexp.MustCompile(`^` + sessionPrefix + `_[0-9a-z]{26}$`)

// session is a file in the workspace's directory, so it outlasts suspension. Its JSON is a stored format.
type session struct {
	workspace.Session
	Turns        int         `json:"turns,omitempty"`
	Conversation run.Session `json:"conversation,omitzero"` // Its files are in the box's home.
	PromptKey    string      `json:"promptKey,omitempty"`   // Of its last prompt, if that was sent with an idempotency key.

	sender string // Who is making a call as this session.
	key    string // That call's idempotency key.
}

func (who session) turn(operation, summary string) *turn {
	return &turn{Turn: history.Turn{Session: who.ID, Agent: who.Name, Operation: operation, Summary: summary}}
}

func (s *space) sessionFile(id string) string { return filepath.Join(s.dir, sessionsDir, id) }

func (s *space) session(id string) (who session, err error) {
	err = fs.ErrNotExist
	if sessionID.MatchString(id) {
		err = readJSON(s.sessionFile(id), &who)
	}
	if errors.Is(err, fs.ErrNotExist) {
		err = problem.NotFound("session", id)
	}
	return who, err
}

// caller returns the session that a call names.
func (s *space) caller(c call) (session, error) {
	id := cmp.Or(c.Header.Get(workspace.SessionHeader), workspace.Direct)
	if id == workspace.Direct {
		return session{Session: workspace.Session{ID: id, Name: c.sender()}}, nil
	}
	who, err := s.session(id)
	who.sender, who.key = c.sender(), c.Header.Get("Idempotency-Key")
	return who, err
}

func (s *space) startSession(ctx context.Context, c call) (any, error) {
	var asked workspace.Session
	if err := input.DecodeBody(c.Body, &asked); err != nil {
		return nil, err
	}
	who := session{Session: workspace.Session{ID: workspace.NewID(sessionPrefix), Name: input.Clip(asked.Name), Agent: asked.Agent, CreatedAt: time.Now().UTC()}}
	if who.Agent != nil {
		var ps input.Problems
		who.Agent.Complete(&ps, "agent")
		if len(ps) > 0 {
			return nil, ps
		}
		o := s.Order
		o.Agent, who.Name = *who.Agent, cmp.Or(who.Name, who.Agent.Type)
		plan, err := s.job.Agents.Plan(ctx, o, s.job.Lookup)
		if err != nil {
			return nil, err
		}
		if err := s.box.Locate(ctx, plan); err != nil {
			return nil, err
		}
	}
	who.Name = cmp.Or(who.Name, c.sender())
	if err := writeJSON(s.sessionFile(who.ID), who); err != nil {
		return who.Session, err
	}
	return who.Session, s.save(ctx)
}

func (s *space) listSessions(context.Context, call) (any, error) {
	all := []workspace.Session{}
	entries, _ := os.ReadDir(filepath.Join(s.dir, sessionsDir))
	for _, e := range entries {
		if who, err := s.session(e.Name()); err == nil {
			who.Working = s.talkOf(who.ID) != nil
			all = append(all, who.Session)
		} else if !problem.Refused(err) {
			return nil, err
		}
	}
	return all, nil
}

// endSession also ends its background processes, and removes its output and its prompts.
func (s *space) endSession(ctx context.Context, c call) (any, error) {
	who, err := s.session(c.PathValue("session"))
	if err != nil {
		return nil, err
	}
	if _, _, err := s.startTalking(ctx, who.ID); err != nil {
		return nil, err
	}
	defer s.endTalking(who.ID)
	s.stopWhere(func(p *process) bool { return p.Session == who.ID })
	if err := os.Remove(s.sessionFile(who.ID)); err != nil {
		return nil, err
	}
	forgetErr := os.RemoveAll(filepath.Join(s.dir, promptsDir, who.ID))
	removeErr := s.box.Remove(ctx, sandbox.Workspace, []string{s.TmpPath + "/" + who.ID})
	saveErr := s.save(ctx) // The session has ended, even if its output stays.
	return nil, errors.Join(forgetErr, removeErr, saveErr)
}

package workspaces_test

import (
	"path"
	"strings"
	"sync"
	"syscall"
	"testing"

	. "github.com/drydock/drydock/e2e/harness"
	"github.com/drydock/drydock/pkg/order"
	"github.com/drydock/drydock/pkg/run"
	"github.com/drydock/drydock/pkg/workspace"
)

func (w *space) want(status int, route, body string, headers ...string) Response {
	w.t.Helper()
	method, below, _ := strings.Cut(route, " ")
	r := w.server.Do(AdminToken, method+" /v1/workspaces/"+w.id+below, body, headers...)
	if r.Status != status {
		w.t.Fatalf("%s: got %d, want %d: %.500s", route, r.Status, status, r.Body)
	}
	return r
}

// scripted starts a session whose agent runs each prompt in a shell.
func (w *space) scripted() string {
	agent := &order.Agent{Type: order.AgentCommand, Command: order.Shell(`eval "$DRYDOCK_PROMPT"`)}
	return must[workspace.Session](w.t)(w.StartSession(w.t.Context(), workspace.Session{Name: "helper", Agent: agent})).ID
}

// startTurn returns once the agent has run the script, and waits for the file go.
func (w *space) startTurn(session, script string) {
	w.t.Helper()
	prompt := script + "; echo re''ached; until test -e go; do sleep 0.05; done; rm go"
	number := must[workspace.Exit](w.t)(w.As(session).Exec(w.t.Context(), workspace.Exec{Prompt: prompt, Background: true})).Prompt
	w.promptOnce(session, number, func(p workspace.Prompt) bool { return strings.Contains(p.Output, "reached") })
}

func (w *space) promptOnce(session string, number int, ready func(workspace.Prompt) bool) workspace.Prompt {
	w.t.Helper()
	for {
		if p := must[[]workspace.Prompt](w.t)(w.Prompts(w.t.Context(), session, number))[0]; ready(p) {
			return p
		} else if !p.EndedAt.IsZero() {
			w.t.Fatalf("it ended as %+v", p)
		}
	}
}

func (w *space) endedPrompt(session string, number int) workspace.Prompt {
	return w.promptOnce(session, number, func(p workspace.Prompt) bool { return !p.EndedAt.IsZero() })
}

func TestATurnGoesOnWithoutItsCallerAndSaysHowItEnded(t *testing.T) {
	t.Parallel()
	w := newSpace(t, Files{"notes": "one\n"})
	session := w.scripted()
	newest := func() workspace.Commit { return must[[]workspace.Commit](t)(w.Log(t.Context(), "", "", 1))[0] }

	read := w.want(200, "GET /files?path=notes", "").Header.Get("ETag")
	w.startTurn(session, "echo two >notes")
	w.want(412, "PUT /files?path=notes", "mine", "If-Match", read)
	Contains(t, w.want(409, "POST /suspend?ifIdle=true", "").Body, "the turn of helper")
	w.want(409, "POST /exec", `{"prompt": "true", "background": true}`, workspace.SessionHeader, session)
	w.want(200, "PUT /files?path=go", "", "If-None-Match", "*")
	if p := w.endedPrompt(session, 1); p.Error != "" || newest().Unfinished {
		t.Errorf("a whole turn ended as %+v, with %+v", p, newest())
	}

	w.startTurn(session, "echo half >stopped")
	w.server.Remote(AdminToken).Must("workspace", "session", "stop", w.id, session)
	if p := w.endedPrompt(session, 2); p.Error != "it was stopped" || !newest().Unfinished || p.Commit != newest().ID {
		t.Errorf("a stopped turn ended as %+v, with %+v", p, newest())
	}

	w.startTurn(session, "echo half >suspended")
	w.want(204, "POST /suspend", "")
	w.want(409, "GET /sessions?wake=false", "")
	Contains(t, w.want(200, "GET ", "").Body, `"phase":"suspended"`)
	Contains(t, w.endedPrompt(session, 3).Error, "suspended")

	w.startTurn(session, "echo half >crashed")
	w.server.Stop(syscall.SIGKILL)
	w.server = w.server.Restart()
	Contains(t, w.server.Remote(AdminToken).Must("workspace", "session", "show", w.id, session), "1. ", "echo two >notes", "reached", "[unfinished: Drydock was stopped")
	if c := newest(); !c.Unfinished || c.Files[0] != "crashed" {
		t.Errorf("after a crash, the last commit is %+v", c)
	}
}

func TestAPromptThatIsSentAgainWithItsKeyIsGivenOnce(t *testing.T) {
	t.Parallel()
	w := newSpace(t, nil)
	session := w.scripted()
	send := func(key string) string {
		const prompt = `{"prompt": "echo turn >>turns; until test -e go; do sleep 0.05; done", "background": true}`
		return w.want(200, "POST /exec", prompt, workspace.SessionHeader, session, "Idempotency-Key", key).Body
	}
	first := send("one")
	equal(t, send("one"), first)
	w.write("go", "")
	w.endedPrompt(session, 1)
	w.want(204, "POST /suspend?ifIdle=true", "")
	equal(t, send("one"), first)
	Contains(t, send("two"), `"prompt":2`)
	w.endedPrompt(session, 2)
	equal(t, w.sh("cat turns"), "turn\nturn")
}

func TestCopiesOfAPromptThatArriveAtOnceGetOneAnswer(t *testing.T) {
	t.Parallel()
	w := newSpace(t, nil)
	session := w.scripted()
	var copies sync.WaitGroup
	for range 16 {
		copies.Go(func() {
			const prompt = `{"prompt": "echo turn >>turns", "background": true}`
			r := w.server.Do(AdminToken, "POST /v1/workspaces/"+w.id+"/exec", prompt, workspace.SessionHeader, session, "Idempotency-Key", "one")
			if !strings.Contains(r.Body, `"prompt":1`) {
				t.Errorf("got %d %s", r.Status, r.Body)
			}
		})
	}
	copies.Wait()
	w.endedPrompt(session, 1)
	equal(t, w.sh("cat turns"), "turn")
}

func TestAFileIsWrittenOnlyAsItWasRead(t *testing.T) {
	t.Parallel()
	w := newSpace(t, Files{"data.json": "{}"})
	w.sh("head -c 2000000 /dev/zero >large; : >empty")
	for _, name := range []string{"data.json", "large", "empty"} {
		file := " /files?path=" + name
		read := w.want(200, "GET"+file, "").Header.Get("ETag")
		w.want(412, "PUT"+file, "", "If-None-Match", "*")
		written := w.want(200, "PUT"+file, "mine", "If-Match", read).Header.Get("ETag")
		w.want(412, "PATCH"+file, `{"old": "mine", "new": "x"}`, "If-Match", read)
		w.want(412, "DELETE"+file, "", "If-Match", read)
		w.want(422, "PUT"+file+"/", "")
		w.want(422, "DELETE"+file+"/", "")
		w.want(422, "POST /files/move", JSON(workspace.Move{From: name, To: "new/"}))
		w.want(200, "DELETE"+file, "", "If-Match", written)
		w.want(412, "PUT"+file, "back", "If-Match", written)
	}
}

func TestAKeyGivesARunAgainOnlyForTheSameFiles(t *testing.T) {
	t.Parallel()
	w := newSpace(t, Files{"notes": "one\n"})
	submit := func(status int) Response {
		return w.want(status, "POST /submit", JSON(Order{"checks": Checks("true")}), "Idempotency-Key", "once")
	}
	w.sh("echo two >notes")
	first := submit(202).Header.Get("Location")
	w.server.Ended(AdminToken, path.Base(first), run.Passed)
	if again := submit(202).Header.Get("Location"); again != first {
		t.Errorf("the same files started %s and %s", first, again)
	}
	w.sh("echo three >notes")
	Contains(t, submit(409).Body, "files differ")
}

func TestTheHistoryNamesTheToken(t *testing.T) {
	t.Parallel()
	w := newSpace(t, Files{"a": "1"})
	made := w.server.Do(AdminToken, "POST /v1/tokens", JSON(Order{"name": "Büro 3", "scope": "submit"}), "Content-Type", "application/json").Body
	_, token, _ := strings.Cut(made, `"token":"`)
	token, _, _ = strings.Cut(token, `"`)
	w.server.Do(token, "PUT /v1/workspaces/"+w.id+"/files?path=a", "2", "Drydock-Sender", "somebody else")
	if c := must[[]workspace.Commit](t)(w.Log(t.Context(), "", "", 1))[0]; c.Agent != "Büro 3" {
		t.Errorf("the commit is %+v", c)
	}
}

func TestATemplatesVariablesReachARepository(t *testing.T) {
	t.Parallel()
	source, forge := HostRepo(t, Files{"own": "own\n"})
	u := NewUser(t)
	u.Env = []string{"DRYDOCK_ALLOW_PRIVATE=" + forge}
	s := u.Serve()
	saveTemplate(t, s, Order{"id": "t", "files": inline(Files{"team": "{{team}}\n"}), "variables": []Order{{"name": "team"}}})
	w := create(t, s, Order{"template": "t", "variables": Order{"team": "billing"}, "workspaceSource": source})
	Contains(t, w.sh("cat own team"), "own\nbilling")
}

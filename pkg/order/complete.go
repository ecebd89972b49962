package order

import (
	"cmp"
	"maps"
	"net/url"
	"path"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/net/http/httpguts"

	"github.com/drydock/drydock/internal/base/hostport"
	"github.com/drydock/drydock/internal/base/input"
)

// Complete fills in the defaults, and returns what is wrong with the order.
func (o *Order) Complete() input.Problems {
	var ps input.Problems
	if strings.TrimSpace(o.TaskPrompt) == "" {
		ps.Add("taskPrompt", "required; say what the agent should do")
	}
	if strings.ContainsRune(o.TaskPrompt, 0) {
		ps.Add("taskPrompt", "has a NUL character; remove it")
	}
	o.WorkspaceSource.Complete(&ps, "workspaceSource")
	o.Agent.Complete(&ps, "agent")
	o.completeStartIn(&ps)
	o.completeQuestion(&ps)
	o.completeContents(&ps)
	cleanGlobs(&ps, "protect", o.Protect)
	o.KnownFailures.complete(&ps)
	o.completeProving(&ps)
	cleanGlobs(&ps, "artifacts", o.Artifacts)
	completeCount(&ps, "maxIterations", &o.MaxIterations, 3, 50)
	completeCount(&ps, "attempts", &o.Attempts, 1, 16)
	o.completeAllowances(&ps)
	if o.PullRequest != nil {
		o.PullRequest.Complete(&ps, "pullRequest", o.WorkspaceSource)
	}
	if o.Callback != nil {
		checkHTTP(&ps, "callback.url", o.Callback.URL)
		if o.Callback.Secret == "" {
			ps.Add("callback.secret", "required; store one with: drydock secret set NAME, and write its name here")
		}
	}
	if o.Priority < -100 || o.Priority > 100 {
		ps.Add("priority", "%d is out of range; write a number from -100 to 100", o.Priority)
	}
	o.Keep = cmp.Or(o.Keep, KeepOnFailure)
	ps.Choose("keep", &o.Keep, KeepNever, KeepOnFailure, KeepAlways)
	checkLine(&ps, "idempotencyKey", o.IdempotencyKey, 255)
	checkLabels(&ps, o.Labels)
	o.checkSize(&ps)
	return ps
}

// CompleteEnvironment is Complete for the fields that say what a sandbox holds and may do. A persistent
// workspace has an order with only those: no task and no agent.
func (o *Order) CompleteEnvironment() input.Problems {
	var ps input.Problems
	o.WorkspaceSource.Complete(&ps, "workspaceSource")
	o.completeContents(&ps)
	o.completeAllowances(&ps)
	o.checkSize(&ps)
	return ps
}

func (o *Order) completeStartIn(ps *input.Problems) {
	if path.Clean(o.StartIn) == "." {
		o.StartIn = ""
		return
	}
	o.StartIn = cleanPath(ps, "startIn", o.StartIn)
	if o.InPlace != nil && o.InPlace.Dir != "" {
		ps.Add("startIn", "inPlace.dir says where the agent starts too; give one of them")
	}
}

// completeQuestion turns the checks off for an order that wants only an answer.
func (o *Order) completeQuestion(ps *input.Problems) {
	if !o.Question {
		return
	}
	if len(o.Checks) > 0 || o.PullRequest != nil || o.Attempts > 1 {
		ps.Add("question", "keeps no change, so it cannot have checks, a pullRequest or several attempts; remove those, or this")
	}
	o.Checks = []Check{}
}

// completeContents is for what a sandbox holds and runs, besides the source and the agent.
func (o *Order) completeContents(ps *input.Problems) {
	o.Overrides.Complete(ps, "overrides.")
	o.Sandbox.Complete(ps, "sandbox")
	CompleteServices(ps, o.Services)
	CompleteSteps(ps, o.Setup, o.Checks)
	o.completeExecution(ps)
}

// completeAllowances is for what a sandbox may use and reach.
func (o *Order) completeAllowances(ps *input.Problems) {
	o.Limits.Complete(ps, "limits")
	o.Network.Complete(ps, "network")
	for i := range o.Secrets {
		o.Secrets[i].complete(ps, input.Index("secrets", i))
	}
}

func (o *Order) checkSize(ps *input.Problems) {
	if len(*ps) == 0 && len(o.JSON()) > MaxBytes {
		ps.Add("", "the order is larger than %d KiB; give big files by url", MaxBytes>>10)
	}
}

// CompleteSteps completes the fields setup and checks, which orders, templates and repositories all have.
func CompleteSteps(ps *input.Problems, setup []Command, checks []Check) {
	checkCommands(ps, "setup", setup)
	completeChecks(ps, "checks", checks)
}

// Complete normalises the agent and records what is wrong. Whether its type exists is for the
// worker to say, which knows its own agents.
func (a *Agent) Complete(ps *input.Problems, field string) {
	a.Type = strings.ToLower(strings.TrimSpace(a.Type))
	switch {
	case a.Type == "":
		ps.Add(field+".type", "required; write {type: claude-code}, or {type: command, command: ./fix.sh}")
	case a.Type == AgentCommand || a.Type == AgentACP:
		CheckCommand(ps, field+".command", a.Command)
	case !a.Command.IsZero():
		ps.Add(field+".command", "applies only to the types command and acp; use args to extend an agent's command line")
	}
	checkLine(ps, field+".model", a.Model, 200)
	checkArguments(ps, field+".args", a.Args...)
	var names []string
	for i, entry := range a.MCP {
		at := input.Index(field+".mcp", i)
		name, hosts := SplitMCP(entry)
		checkLine(ps, at, name, 200)
		if name == "" || slices.Contains(names, name) {
			ps.Add(at, "name each server once, with all its hosts, like github@api.github.com,uploads.github.com")
		}
		names = append(names, name)
		for _, host := range hosts {
			if completeHost(ps, at, &host); strings.Contains(host, "*") {
				ps.Add(at, "a credential goes to the hosts that are named; write each in full")
			}
		}
	}
}

// Complete normalises the hosts and records what is wrong.
func (n *Network) Complete(ps *input.Problems, field string) {
	for i := range n.Allow {
		completeHost(ps, input.Index(field+".allow", i), &n.Allow[i])
	}
	for i := range n.Passthrough {
		completeHost(ps, input.Index(field+".passthrough", i), &n.Passthrough[i])
	}
}

func (s *Secret) complete(ps *input.Problems, field string) {
	CheckName(ps, field+".name", s.Name)
	if s.Header == "" {
		s.Env = cmp.Or(s.Env, s.Name)
	}
	if s.Env != "" {
		checkVariable(ps, field+".env", s.Env)
	}
	if s.Host != "" {
		completeHost(ps, field+".host", &s.Host)
	}
	if strings.Contains(s.Host, "*") {
		ps.Add(field+".host", "a secret goes to one host; write its full name")
	}
	name, value, _ := strings.Cut(s.Header, ":")
	if s.Header != "" && (s.Host == "" || !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(value) || !strings.Contains(value, "{}")) {
		ps.Add(field+".header", `needs a host, and {} where the secret goes, like "Authorization: Bearer {}"`)
	}
}

func completeHost(ps *input.Problems, field string, host *string) {
	*host = strings.ToLower(strings.TrimSpace(*host))
	if err := hostport.CheckPattern(*host); err != nil {
		ps.Add(field, "%v", err)
	}
}

func completeCount(ps *input.Problems, field string, n *int, fallback, most int) {
	if *n = cmp.Or(*n, fallback); *n < 1 || *n > most {
		ps.Add(field, "%d is out of range; write a number from 1 to %d", *n, most)
	}
}

func checkLabels(ps *input.Problems, labels map[string]string) {
	if len(labels) > 64 {
		ps.Add("labels", "there are more than 64")
		return
	}
	for _, name := range slices.Sorted(maps.Keys(labels)) {
		if name == "" || strings.Contains(name, "=") {
			ps.Add("labels", "%q cannot name a label; write a name without =", input.Clip(name))
		}
		checkLine(ps, "labels", name, 100)
		checkLine(ps, "labels."+input.Clip(name), labels[name], 500)
	}
}

func checkLine(ps *input.Problems, field, text string, most int) {
	if len(text) > most || strings.ContainsFunc(text, unicode.IsControl) {
		ps.Add(field, "write one line of at most %d bytes", most)
	}
}

func checkHTTP(ps *input.Problems, field, address string) {
	if u, err := url.Parse(address); err != nil || u.Host == "" || u.Scheme != "https" && u.Scheme != "http" {
		ps.Add(field, "write a full URL that starts with https:// or http://")
	}
}

// Package order defines the work order: a task, a source and an agent, with optional settings.
//
// Parse reads one, checks every field and fills in the defaults, so the rest of Drydock never sees
// a half-made order. A nil Setup, Checks or Services means "detect"; an empty one means "none".
package order

import (
	"fmt"
	"iter"
	"path/filepath"
	"slices"
	"strings"

	"github.com/drydock/drydock/internal/base/input"
)

// MaxBytes bounds an order as compact JSON, so that it fits in one bus message with room to spare.
const MaxBytes = 512 << 10

// When a finished run's workspace can be reopened.
const (
	KeepNever     = "never"
	KeepOnFailure = "onFailure"
	KeepAlways    = "always"
)

// Order is a work order.
type Order struct {
	TaskPrompt      string `json:"taskPrompt" doc:"What the agent is asked to do."`
	Question        bool   `json:"question,omitempty" doc:"Only the agent's answer is wanted: nothing is checked, and no change is kept."`
	WorkspaceSource Source `json:"workspaceSource" doc:"Where the workspace's files come from."`
	Agent           Agent  `json:"agent" doc:"Who does the work."`
	StartIn         string `json:"startIn,omitempty" doc:"The directory of the source in which the agent starts. The default is its top, where setup and checks always run."`
	Template        string `json:"template,omitempty" doc:"A template for the environment: env, files, init commands and limits."`
	TemplateMerged  bool   `json:"templateMerged,omitempty" doc:"Set by Drydock: overrides already holds the run's own copy of the template."`
	// TemplateVariables are a workspace's values for the template's files, until those are merged.
	TemplateVariables map[string]string `json:"-"`
	Overrides         Environment       `json:"overrides,omitzero" doc:"Variables, files and commands added to the workspace."`
	Sandbox           Sandbox           `json:"sandbox,omitzero" doc:"The provider and the image to work in."`
	Services          []Service         `json:"services,omitzero" doc:"Servers that the tests need, such as postgres. Left out: those of the repository's CI. Empty: none."`
	Setup             []Command         `json:"setup,omitzero" doc:"Commands that install dependencies. Left out: detected. Empty: none."`
	Bootstrap         *Bootstrap        `json:"bootstrap,omitempty" doc:"A command that prepares this run's workspace, and is never cached."`
	Checks            []Check           `json:"checks,omitzero" doc:"What must pass. Left out: detected. Empty: none."`
	InPlace           *InPlace          `json:"inPlace,omitempty" doc:"Run the checks in the agent's own sandbox, which it can have tampered with."`
	Protect           []string          `json:"protect,omitempty" doc:"Globs of files that are restored before checks and are never part of the change."`
	KnownFailures     KnownFailures     `json:"knownFailures,omitzero" doc:"Names or globs of tests that may go on failing, or the word baseline for all that failed there."`
	AllowTestChanges  bool              `json:"allowTestChanges,omitempty" doc:"Accept a change that passes only with its own edits to existing tests."`
	Proving
	Reuse          *bool             `json:"reuse,omitempty" doc:"false has every check run whole, without the caches or the results of a baseline."`
	MaxIterations  int               `json:"maxIterations,omitempty" minimum:"1" maximum:"50" doc:"How often the agent may try. The default is 3."`
	Attempts       int               `json:"attempts,omitempty" minimum:"1" maximum:"16" doc:"How many agents work side by side. The best verified change is kept."`
	Limits         Limits            `json:"limits,omitzero"`
	Network        Network           `json:"network,omitzero"`
	Secrets        []Secret          `json:"secrets,omitempty" doc:"Stored secrets that the run may use."`
	Artifacts      []string          `json:"artifacts,omitempty" doc:"Globs of workspace files to keep."`
	PullRequest    *PullRequest      `json:"pullRequest,omitempty" doc:"Open a pull request with the change. Left out: none. Empty: the defaults."`
	Callback       *Callback         `json:"callback,omitempty" doc:"Where to post the run when it ends."`
	Priority       int               `json:"priority,omitempty" minimum:"-100" maximum:"100" doc:"In a project's queue, higher goes first."`
	Keep           string            `json:"keep,omitempty" enum:"never,onFailure,always" doc:"When the workspace can be reopened. The default is onFailure."`
	IdempotencyKey string            `json:"idempotencyKey,omitempty" doc:"The same order with the same key gives the same run."`
	Execution      *Execution        `json:"execution,omitempty" doc:"Set by a suite: the run's case and runner."`
	Labels         map[string]string `json:"labels,omitempty"`
}

// Agent names the program that does the work.
type Agent struct {
	Type    string   `json:"type" doc:"claude-code, codex, opencode, gemini, acp, command, or an agent from agents.yaml."`
	Command Command  `json:"command,omitzero" doc:"command, acp: what to run."`
	Model   string   `json:"model,omitempty"`
	Args    []string `json:"args,omitempty" doc:"Added to the agent's command line."`

	NoPersonal bool     `json:"noPersonal,omitempty" doc:"Leave out your own instructions and skills, which a command otherwise brings. Servers and suites never do."`
	MCP        []string `json:"mcp,omitempty" doc:"Your own MCP servers to bring, by name. NAME@HOST,HOST gives the hosts that one which is a program reaches, and that its credentials are for."`
}

// SplitMCP takes an entry of Agent.MCP apart. An @ that starts it is part of the name.
func SplitMCP(entry string) (name string, hosts []string) {
	if at := strings.LastIndexByte(entry, '@'); at > 0 {
		return entry[:at], strings.Split(entry[at+1:], ",")
	}
	return entry, nil
}

// The agent types that run a command which the order gives.
const (
	AgentCommand = "command"
	AgentACP     = "acp"
)

// Network widens what a sandbox can reach.
type Network struct {
	Allow       []string `json:"allow,omitempty" doc:"Hosts to reach besides the defaults: a name or *.suffix, with an optional port."`
	Public      bool     `json:"public,omitempty" doc:"Also reach ports 80 and 443 of every host that has a public address."`
	Passthrough []string `json:"passthrough,omitempty" doc:"Hosts whose TLS is tunnelled untouched."`
}

// Secret hands a stored secret to a run.
type Secret struct {
	Name   string `json:"name" doc:"The stored secret."`
	Env    string `json:"env,omitempty" doc:"The variable to set. The default is the name."`
	Host   string `json:"host,omitempty" doc:"Keep the value outside: the variable holds a placeholder, swapped in requests to this host."`
	Header string `json:"header,omitempty" doc:"With host: a header, like 'Authorization: Bearer {}', that the proxy adds to every request."`
}

// Callback is a URL that is told when the run ends.
type Callback struct {
	URL    string `json:"url"`
	Secret string `json:"secret" doc:"The stored secret that signs it, as a Standard Webhook."`
}

// Parse reads an order in YAML or JSON. Its error is an input.Problems that carries name.
func Parse(name string, data []byte) (Order, error) {
	var o Order
	file, err := input.Decode(name, data, &o)
	if err != nil {
		return Order{}, err
	}
	return o, file.Locate(o.Complete())
}

// Load reads an order from a file, and makes the path of its source absolute.
func Load(path string) (Order, error) {
	data, err := input.ReadFile(path)
	if err != nil {
		return Order{}, input.Refuse("", "read the order: %v", err)
	}
	o, err := Parse(path, data)
	if err != nil {
		return Order{}, err
	}
	if err := o.Sandbox.Anchor("sandbox", filepath.Dir(path)); err != nil {
		return Order{}, err
	}
	return o, o.WorkspaceSource.Anchor(filepath.Dir(path))
}

// JSON returns the order's canonical form, which its digest covers.
func (o Order) JSON() []byte {
	text, err := input.FormatJSON(o)
	if err != nil {
		panic(fmt.Sprintf("encode order: %v", err)) // Every field is plain data.
	}
	return text
}

// Title is the start of the prompt, for lists and subjects.
func (o Order) Title() string {
	line, _, _ := strings.Cut(strings.TrimSpace(o.TaskPrompt), "\n")
	return input.Clip(strings.Join(strings.Fields(line), " "))
}

// SecretNames yields each field that names a stored secret for a sandbox, with that name.
func (o Order) SecretNames() iter.Seq2[string, string] {
	return func(yield func(string, string) bool) {
		for i, s := range o.Secrets {
			if !yield(input.Index("secrets", i)+".name", s.Name) {
				return
			}
		}
		if name := o.Sandbox.RegistrySecret; name != "" && !yield("sandbox.registry_secret", name) {
			return
		}
		for field, f := range o.Files {
			if f.Source.Kind == FileSecret && !yield(field+".source.name", f.Source.Name) {
				return
			}
		}
	}
}

// DropSecrets takes every stored secret out of the order's sandboxes.
func (o *Order) DropSecrets() {
	drop := func(files []File) []File {
		return slices.DeleteFunc(files, func(f File) bool { return f.Source.Kind == FileSecret })
	}
	o.Secrets, o.Overrides.Files, o.WorkspaceSource.Files = nil, drop(o.Overrides.Files), drop(o.WorkspaceSource.Files)
	for i := range o.Checks {
		o.Checks[i].Files = drop(o.Checks[i].Files)
	}
}

// Redacted returns the order without credentials in its URLs, for showing.
func (o Order) Redacted() Order {
	redact := func(files []File) []File {
		files = slices.Clone(files)
		for i := range files {
			files[i].Source.URL = redactURL(files[i].Source.URL)
		}
		return files
	}
	o.WorkspaceSource.Files, o.Sandbox.Context = redact(o.WorkspaceSource.Files), redact(o.Sandbox.Context)
	o.WorkspaceSource, o.Overrides.Files, o.Checks = o.WorkspaceSource.Redacted(), redact(o.Overrides.Files), slices.Clone(o.Checks)
	if o.InPlace != nil && o.InPlace.Apart != nil {
		o.InPlace = new(*o.InPlace)
		o.InPlace.Apart = new(*o.InPlace.Apart)
		o.InPlace.Apart.Sandbox.Context = redact(o.InPlace.Apart.Sandbox.Context)
	}
	if o.Bootstrap != nil {
		o.Bootstrap = new(*o.Bootstrap)
		o.Bootstrap.Files = redact(o.Bootstrap.Files)
	}
	if o.Execution != nil {
		o.Execution = new(*o.Execution)
		o.Execution.Files = redact(o.Execution.Files)
	}
	if o.Callback != nil {
		o.Callback = &Callback{URL: redactURL(o.Callback.URL), Secret: o.Callback.Secret}
	}
	for i := range o.Checks {
		o.Checks[i].Files = redact(o.Checks[i].Files)
	}
	return o
}

// PutsSecretsInside reports whether a sandbox of the order holds a secret's value.
func (o Order) PutsSecretsInside() bool {
	return slices.ContainsFunc(o.Secrets, func(s Secret) bool { return s.Host == "" }) ||
		slices.ContainsFunc(o.Overrides.Files, func(f File) bool { return f.Source.Kind == FileSecret })
}

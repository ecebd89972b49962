// Package template holds what workspaces are made from: providers, templates and documents.
//
// They are resolved once, when an order is admitted or a workspace is created, into the order itself.
// So a run or a workspace has its own copy, and later edits to a template don't touch it.
package template

import (
	"cmp"
	"regexp"
	"strings"

	"github.com/drydock/drydock/internal/base/digest"
	"github.com/drydock/drydock/internal/base/input"
	"github.com/drydock/drydock/pkg/order"
)

// Where a workspace has its history and its long output, unless its template says otherwise.
const (
	StatePath = ".state"
	TmpPath   = ".tmp"
)

var variableName = regexp.MustCompile(`^[A-Za-z_]\w{0,63}$`)

// Template is an environment to work in, and with variables, a project to start from.
type Template struct {
	ID          string  `json:"id"`
	Name        string  `json:"name,omitempty"`
	Description string  `json:"description,omitempty"`
	ProviderID  string  `json:"providerId,omitempty" doc:"The default is local: whichever a worker has as its own."`
	Provider    string  `json:"provider,omitempty" doc:"Another name for providerId."`
	Backend     Backend `json:"backend,omitzero"`
	order.Environment
	Variables []Variable      `json:"variables,omitempty" doc:"Filled in for {{name}} in the paths and inline contents of files."`
	Services  []order.Service `json:"services,omitzero" doc:"Used when the order has none."`
	Setup     []order.Command `json:"setup,omitzero" doc:"Used when the order has none."`
	Checks    []order.Check   `json:"checks,omitzero" doc:"Used when the order has none."`
	StatePath string          `json:"statePath,omitempty" doc:"Where a workspace sees its history. The default is .state."`
	TmpPath   string          `json:"tmpPath,omitempty" doc:"Where long tool output goes. The default is .tmp."`
	Limits    order.Limits    `json:"limits,omitzero" doc:"For the limits that the order leaves at their defaults."`
}

// Backend is a template's settings for its provider's type.
type Backend struct {
	BasePath string `json:"basePath,omitempty" doc:"local: the directory, below the provider's root path, that holds the workspaces."`
	order.Container
	order.Resources
}

// Variable is a value that a template asks for.
type Variable struct {
	Name        string  `json:"name"`
	Description string  `json:"description,omitempty"`
	Default     *string `json:"default,omitempty" doc:"Without one, the variable is required."`
	Pattern     string  `json:"pattern,omitempty" doc:"A regular expression that the whole value must match."`
	Cosmetic    bool    `json:"cosmetic,omitempty" doc:"It has no effect on what setup installs, so all its values share one install. It needs a default."`
}

// Parse reads a template in YAML or JSON. If id is given, the text need not have one.
func Parse(name, id string, data []byte) (Template, error) {
	var t Template
	file, err := input.Decode(name, data, &t)
	if err != nil {
		return t, err
	}
	var ps input.Problems
	if t.ID = cmp.Or(t.ID, id); id != "" && t.ID != id {
		ps.Add("id", "differs from %q, the id that it is being saved under", id)
	}
	t.complete(&ps)
	return t, file.Locate(ps)
}

func (t *Template) complete(ps *input.Problems) {
	order.CheckName(ps, "id", t.ID)
	if t.Provider != "" && t.ProviderID != "" && t.Provider != t.ProviderID {
		ps.Add("provider", "differs from providerId; keep one")
	}
	t.ProviderID, t.Provider = cmp.Or(t.ProviderID, t.Provider, Local), ""
	t.StatePath, t.TmpPath = ownName(ps, "statePath", t.StatePath, StatePath), ownName(ps, "tmpPath", t.TmpPath, TmpPath)
	if t.StatePath == t.TmpPath {
		ps.Add("tmpPath", "is the same as statePath; give each its own")
	}
	t.Complete(ps, "")
	t.Backend.Container.Complete(ps, "backend")
	t.Backend.Resources.Complete(ps, "backend")
	for i, f := range t.Files {
		if top, _, _ := strings.Cut(f.Path, "/"); top == t.StatePath || top == t.TmpPath {
			ps.Add(input.Index("files", i)+".path", "%s is Drydock's own; put the file elsewhere", top)
		}
	}
	order.CompleteServices(ps, t.Services)
	order.CompleteSteps(ps, t.Setup, t.Checks)
	limits := t.Limits // What it leaves out stays left out.
	limits.Complete(ps, "limits")
	named := map[string]bool{}
	for i, v := range t.Variables {
		at := input.Index("variables", i)
		if !variableName.MatchString(v.Name) || named[v.Name] {
			ps.Add(at+".name", "%q cannot name a variable; use letters, digits and _, and each name once", input.Clip(v.Name))
		}
		named[v.Name] = true
		if _, err := regexp.Compile(v.Pattern); err != nil {
			ps.Add(at+".pattern", "%v", err)
		} else if v.Default != nil {
			v.check(ps, at+".default", *v.Default)
		} else if v.Cosmetic {
			ps.Add(at+".default", "required for a cosmetic variable")
		}
	}
	if len(*ps) == 0 && len(t.AsOrder().JSON()) > order.MaxBytes*3/4 {
		ps.Add("files", "they are larger than %d KiB in all; store the big ones as documents", order.MaxBytes*3/4>>10)
	}
}

// AllFiles yields the template's file entries, those of its checks too, by their fields.
func (t Template) AllFiles(yield func(string, *order.File) bool) {
	o := t.AsOrder()
	o.Files(func(field string, f *order.File) bool {
		return yield(strings.NewReplacer("overrides.", "", "sandbox.", "backend.").Replace(field), f)
	})
}

// AsOrder returns an order that shares the template's files and names its secrets.
func (t Template) AsOrder() *order.Order {
	return &order.Order{Overrides: t.Environment, Checks: t.Checks, Sandbox: order.Sandbox{Container: t.Backend.Container, Resolved: &order.Placement{Resources: t.Backend.Resources}}}
}

// ownName checks the name of one of the workspace's own directories, which is at its top.
func ownName(ps *input.Problems, field, given, fallback string) string {
	name := strings.TrimSuffix(strings.TrimPrefix(strings.TrimPrefix(cmp.Or(given, fallback), "/workspace/"), "./"), "/")
	if !regexp.MustCompile(`^\.?\w[\w.-]{0,63}$`).MatchString(name) || strings.EqualFold(name, ".git") {
		ps.Add(field, "%q is not the name of a directory at the top of the workspace; write it like %s", input.Clip(given), fallback)
	}
	return name
}

func (v Variable) check(ps *input.Problems, field, value string) {
	if len(value) > 4096 || strings.ContainsRune(value, 0) {
		ps.Add(field, "a variable can hold 4 KiB of text")
	} else if matches, _ := regexp.MatchString(`^(?:`+v.Pattern+`)$`, value); v.Pattern != "" && !matches {
		ps.Add(field, "%q does not match %s. %s", input.Clip(value), v.Pattern, v.Description)
	}
}

// MaxDocument bounds one document.
const MaxDocument = 64 << 20

// Document is a stored text or file, which file entries name by its id.
type Document struct {
	ID string `json:"id"`
	digest.Ref
}

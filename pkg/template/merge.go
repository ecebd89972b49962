package template

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/drydock/drydock/internal/base/input"
	"github.com/drydock/drydock/pkg/order"
)

// Extend puts the template under an order as its environment. Its variables have their defaults.
func (t Template) Extend(o *order.Order, ps *input.Problems) {
	field := "template"
	if o.TemplateVariables != nil {
		field = "variables"
	}
	t.Files = order.Source{Files: t.Files, Variables: t.values(ps, field, o.TemplateVariables)}.Rendered()
	t.underlay(o)
}

// Start makes the template's files an order's source, and puts the rest of it under the order.
func (t Template) Start(o *order.Order, ps *input.Problems) {
	from := &o.WorkspaceSource
	from.Variables, from.Cosmetic, from.Files = t.values(ps, "workspaceSource.variables", from.Variables), map[string]string{}, []order.File{}
	for _, v := range t.Variables {
		if v.Cosmetic {
			from.Cosmetic[v.Name] = *v.Default
		}
	}
	var outside []order.File // Of the project: secrets, and what goes in the home directory.
	for _, f := range t.Files {
		if f.Source.Kind == order.FileSecret || strings.HasPrefix(f.Path, order.HomePrefix) {
			outside = append(outside, f)
		} else {
			from.Files = append(slices.DeleteFunc(from.Files, func(earlier order.File) bool { return earlier.Path == f.Path }), f)
		}
	}
	t.Files = order.Source{Files: outside, Variables: from.Variables}.Rendered()
	t.underlay(o)
}

// values returns the value of every variable: the one given, or its default.
func (t Template) values(ps *input.Problems, field string, given map[string]string) map[string]string {
	values, names := map[string]string{}, []string{}
	for _, v := range t.Variables {
		value, isGiven := given[v.Name]
		names = append(names, v.Name)
		switch {
		case isGiven:
			v.check(ps, field+"."+v.Name, value)
		case v.Default != nil:
			value = *v.Default
		default:
			ps.Add(field+"."+v.Name, "the template %s requires it. %s", t.ID, v.Description)
		}
		values[v.Name] = value
	}
	for _, name := range slices.Sorted(maps.Keys(given)) {
		if len(names) == 0 {
			ps.Add(field+"."+input.Clip(name), "the template %s has no variables", t.ID)
		} else if !slices.Contains(names, name) {
			ps.Add(field+"."+input.Clip(name), "the template %s has no such variable; %s", t.ID, input.Suggest(name, names))
		}
	}
	return values
}

// underlay merges: the order's env is layered on top, and its files and commands come after.
func (t Template) underlay(o *order.Order) {
	env := map[string]string{}
	maps.Copy(env, t.Env)
	maps.Copy(env, o.Overrides.Env)
	replaced := func(f order.File) bool {
		return slices.ContainsFunc(o.Overrides.Files, func(own order.File) bool { return own.Path == f.Path })
	}
	files := slices.Concat(slices.DeleteFunc(slices.Clone(t.Files), replaced), o.Overrides.Files)
	o.Overrides = order.Environment{Env: env, Files: files, InitCommands: slices.Concat(t.InitCommands, o.Overrides.InitCommands)}
	if o.Services == nil {
		o.Services = slices.Clone(t.Services)
	}
	if o.Setup == nil {
		o.Setup = slices.Clone(t.Setup)
	}
	if o.Checks == nil {
		o.Checks = slices.Clone(t.Checks)
	}
	o.Sandbox.Underlay(t.Backend.Container)
	var d order.Limits
	d.Complete(&input.Problems{}, "")
	l, own := &o.Limits, t.Limits
	inherit(&l.CPU, d.CPU, cmp.Or(t.Backend.CPUCores, t.Backend.CPULimit, own.CPU))
	inherit(&l.Memory, d.Memory, cmp.Or(t.Backend.MemoryBytes, t.Backend.MemoryLimit, own.Memory))
	inherit(&l.Disk, d.Disk, own.Disk)
	inherit(&l.Processes, d.Processes, own.Processes)
	inherit(&l.Duration, d.Duration, own.Duration)
	inherit(&l.Tokens, 0, own.Tokens)
	inherit(&l.Steps, 0, own.Steps)
	inherit(&l.Cost, 0, own.Cost)
}

func inherit[T comparable](limit *T, byDefault, own T) {
	if *limit == byDefault {
		*limit = cmp.Or(own, byDefault)
	}
}

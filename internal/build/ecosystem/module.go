package ecosystem

import (
	"path"
	"slices"
	"strings"

	"github.com/drydock/drydock/pkg/order"
)

// Module is a project of the workspace that may be broken without every run being so.
type Module struct {
	Dir   string      `json:"dir"`
	Kind  string      `json:"kind"`            // Its package manager.
	Inner []string    `json:"inner,omitempty"` // Other projects of its language that lie inside it.
	Needs []string    `json:"needs,omitempty"` // If it is OnDemand, the directories of the projects that it depends on.
	Check order.Check `json:"check"`
	// OnDemand says that Check is not among the plan's checks, and is only for a change that touches the module.
	OnDemand bool `json:"onDemand,omitempty"`
	// Main marks one of the projects just below a top that is none, like backend/ beside frontend/.
	Main bool `json:"main,omitempty"`
}

// prose is the extensions of files that no build depends on.
var prose = []string{".md", ".markdown", ".rst", ".adoc"}

// IsProse reports whether a file is documentation.
func IsProse(file string) bool { return slices.Contains(prose, strings.ToLower(path.Ext(file))) }

// Owns reports whether a file is the module's own, and so whether changing it touches the module. Prose is not,
// and neither is another language's source or manifest.
func (m Module) Owns(file string) bool {
	inside := func(dir string) bool { return project{dir: dir}.holds(file) }
	if !inside(m.Dir) || slices.ContainsFunc(m.Inner, inside) || IsProse(file) {
		return false
	}
	claims := func(f *family) bool {
		return slices.Contains(f.sources, path.Ext(file)) || matchesAny(f.markers, path.Base(file))
	}
	return claims(m.family()) || !slices.ContainsFunc(families, func(f *family) bool { return f.isLanguage() && claims(f) })
}

// DependsOn reports whether a file is in a project that the module needs.
func (m Module) DependsOn(file string) bool {
	return slices.ContainsFunc(m.Needs, func(dir string) bool { return Module{Dir: dir, Kind: m.Kind}.Owns(file) })
}

// IsDefinedBy reports whether a file is one that makes the directory a module.
func (m Module) IsDefinedBy(file string) bool {
	return path.Dir(file) == m.Dir && matchesAny(m.family().markers, path.Base(file))
}

func (m Module) family() *family {
	for _, f := range families {
		if f.row(m.Kind) != nil {
			return f
		}
	}
	return &family{}
}

// MainChecks returns the checks of the project at the top, or else of those just below it.
func (plan Plan) MainChecks() []order.Check {
	return slices.DeleteFunc(slices.Clone(plan.Checks), func(c order.Check) bool {
		return slices.ContainsFunc(plan.Modules, func(m Module) bool { return m.Check.Name == c.Name && !m.Main })
	})
}

// AllModules returns the modules, and as such too the projects that must pass.
func (plan Plan) AllModules() []Module {
	all := slices.Clone(plan.Modules)
	for _, c := range plan.Checks {
		if !slices.ContainsFunc(plan.Modules, func(m Module) bool { return m.Check.Name == c.Name }) {
			all = append(all, Module{Dir: path.Dir(c.Name), Kind: path.Base(c.Name), Check: c})
		}
	}
	return all
}

// MayBeFixture reports whether the module lies among tests, where one can be broken on purpose.
func (m Module) MayBeFixture() bool { return placeOf(m.Dir) == inTests }

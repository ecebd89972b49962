package ecosystem

import (
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/drydock/drydock/internal/base/bounded"
	"github.com/drydock/drydock/internal/base/bounded/manifests"
	"github.com/drydock/drydock/internal/base/lazyregexp"
	"github.com/drydock/drydock/pkg/order"
)

// members are the directories that a project builds along with itself, as globs from the top of the workspace.
type members struct{ include, exclude []string }

// members reads globs that start at the project. One that starts with ! excludes.
func (p project) members(globs ...string) (m members) {
	for _, glob := range globs {
		if excluded, ok := strings.CutPrefix(glob, "!"); ok {
			m.exclude = append(m.exclude, p.glob(excluded))
		} else {
			m.include = append(m.include, p.glob(glob))
		}
	}
	return m
}

func (m members) has(dir string) bool {
	matches := func(glob string) bool {
		matched, _ := doublestar.Match(glob, dir) // What is no pattern names no member.
		return matched
	}
	return slices.ContainsFunc(m.include, matches) && !slices.ContainsFunc(m.exclude, matches)
}

// owners returns, by name, the projects that are part of another, with the one that each is part of.
func owners(all []found) map[string]found {
	owner := map[string]found{}
	for _, root := range all {
		family := root.row.family
		if root.place >= fixture {
			continue
		}
		var listed members
		if family.members != nil {
			listed = family.members(root.project)
		}
		for _, f := range all {
			if f.row.family != family || f.dir == root.dir || f.holds(root.dir) {
				continue
			}
			_, owned := owner[f.name()]
			_, rootIsOwned := owner[root.name()]
			// Two that list each other must not both drop out.
			if owned || rootIsOwned && !root.holds(f.dir) && ownerOf(owner, root).dir == f.dir {
				continue
			}
			if listed.has(f.dir) || family.absorbs != nil && root.holds(f.dir) && family.absorbs(root.project, f) {
				owner[f.name()] = root
			}
		}
	}
	return owner
}

// ownerOf returns the outermost project that f is part of, or f.
func ownerOf(owner map[string]found, f found) found {
	for range len(owner) {
		next, owned := owner[f.name()]
		if !owned {
			break
		}
		f = next
	}
	return f
}

func goMembers(p project) members {
	work, err := manifests.GoWork("go.work", p.read("go.work"))
	if err != nil {
		return members{}
	}
	var dirs []string
	for _, use := range work.Use {
		dirs = append(dirs, order.Literal(use.Path))
	}
	return p.members(dirs...)
}

func nodeMembers(p project) members {
	var pnpm struct{ Packages []string }
	_ = bounded.YAML(p.read("pnpm-workspace.yaml"), &pnpm)
	globs, workspaces := pnpm.Packages, p.nodeManifest().Workspaces
	if long, ok := workspaces.(map[string]any); ok {
		workspaces = long["packages"]
	}
	list, _ := workspaces.([]any)
	for _, item := range list {
		if glob, ok := item.(string); ok {
			globs = append(globs, glob)
		}
	}
	return p.members(globs...)
}

// tomlWorkspace is how Cargo and uv list members.
type tomlWorkspace struct {
	Members []string `toml:"members"`
	Exclude []string `toml:"exclude"`
}

func (w tomlWorkspace) of(p project) members {
	return members{include: p.members(w.Members...).include, exclude: p.members(w.Exclude...).include}
}

func uvMembers(p project) members {
	var manifest struct {
		Tool struct {
			UV struct{ Workspace tomlWorkspace }
		}
	}
	_ = manifests.TOML(p.read("pyproject.toml"), &manifest)
	return manifest.Tool.UV.Workspace.of(p)
}

var cargoPath = lazyregexp.New(`(?m)^[^#\n]*\bpath\s*=\s*["']([^"'\n]+)["']`)

// cargoMembers has those that are listed, and what they depend on by a path inside the workspace.
func cargoMembers(p project) members {
	var manifest struct{ Workspace *tomlWorkspace }
	_ = manifests.TOML(p.read("Cargo.toml"), &manifest)
	if manifest.Workspace == nil {
		return members{}
	}
	m := manifest.Workspace.of(p)
	for _, excluded := range slices.Clone(m.exclude) {
		m.exclude = append(m.exclude, excluded+"/**")
	}
	crates := []string{p.dir}
	for _, glob := range m.include {
		dirs, _ := doublestar.Glob(p.workspace, glob, doublestar.WithNoFollow())
		crates = append(crates, dirs...)
	}
	for i := 0; i < len(crates); i++ {
		for _, match := range cargoPath().FindAllSubmatch(project{p.workspace, crates[i]}.read("Cargo.toml"), -1) {
			if dir := path.Join(crates[i], string(match[1])); p.holds(dir) && !slices.Contains(crates, dir) {
				crates, m.include = append(crates, dir), append(m.include, order.Literal(dir))
			}
		}
	}
	return m
}

// mavenMembers leaves out the modules of a profile that has to be asked for.
func mavenMembers(p project) members {
	var pom struct {
		Modules  []string `xml:"modules>module"`
		Profiles []struct {
			Default bool     `xml:"activation>activeByDefault"`
			Modules []string `xml:"modules>module"`
		} `xml:"profiles>profile"`
	}
	_ = bounded.XML(xmlDeclaration().ReplaceAll(p.read("pom.xml"), nil), &pom)
	for _, profile := range pom.Profiles {
		if profile.Default {
			pom.Modules = append(pom.Modules, profile.Modules...)
		}
	}
	for i, module := range pom.Modules {
		pom.Modules[i] = order.Literal(strings.TrimSuffix(strings.TrimSpace(module), "/pom.xml"))
	}
	return p.members(pom.Modules...)
}

// xmlDeclaration may name an encoding, which the decoder would refuse.
var xmlDeclaration = lazyregexp.New(`^\s*<\?xml[^>]*>`)

var gradleSettings = []string{"settings.gradle", "settings.gradle.kts"}

// gradleAbsorbs goes by where the settings files are, since what one includes is a program's result.
func gradleAbsorbs(root project, f found) bool {
	if path.Base(f.dir) == "buildSrc" {
		return true
	}
	for p := f.project; p.dir != root.dir; p.dir = path.Dir(p.dir) {
		if p.has(gradleSettings...) {
			return false
		}
	}
	return root.has(gradleSettings...)
}

// pythonAbsorbs takes a directory that has only requirements or settings for the project's own tests or docs.
func pythonAbsorbs(_ project, f found) bool {
	return !f.has("pyproject.toml", "setup.py") && (f.place == inTests || len(f.pythonTests()) == 0)
}

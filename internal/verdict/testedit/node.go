package testedit

import (
	"encoding/json"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/drydock/drydock/internal/base/bounded"
	"github.com/drydock/drydock/internal/base/lazyregexp"
	"github.com/drydock/drydock/internal/change"
)

var (
	installHooks   = []string{"preinstall", "install", "postinstall", "prepublish", "preprepare", "prepare", "postprepare", "dependencies", "pnpm:devPreinstall"}
	runnerKeys     = []string{"jest", "mocha", "ava", "vitest", "tap", "nyc", "c8", "jasmine", "babel", "config", "wireit", "eslintConfig", "eslintIgnore"}
	dependencyKeys = []string{"dependencies", "devDependencies", "optionalDependencies"}
	// plainNpmrcKeys cannot change what a script runs, or where packages come from.
	plainNpmrcKeys = lazyregexp.New(`^\s*([#;]|$|(legacy-peer-deps|strict-peer-dep\w*|auto-install-peers|engine-strict|save(-[\w-]+)?|fund|audit(-level)?|package-lock|` +
		`lockfile-version|install-links|loglevel|progress|shamefully-hoist|node-linker|update-notifier)\s*=)`)
	// fromRegistry matches a version range or a tag, as opposed to a path, a URL or another package.
	fromRegistry = lazyregexp.New(`^([\w^~<>=*| +-][\w^~<>=*|. +-]*)?$|^catalog:`)
	tarballFile  = lazyregexp.New(`\.(tgz|tar|tar\.gz)$`)
)

func isRedirect(spec any) bool {
	text, ok := spec.(string)
	if t, nested := spec.(table); nested {
		return slices.ContainsFunc(slices.Collect(maps.Values(t)), isRedirect)
	}
	return ok && !strings.HasPrefix(text, "$") && (!fromRegistry().MatchString(text) || tarballFile().MatchString(text))
}

func splitPackageJSON(s *survey, f change.File, old, now []byte) (Kind, []byte) {
	return splitTables(old, now, bounded.JSON, json.Marshal, func(r *restorer) {
		for name := range r.keys("scripts") {
			switch isNew := lookup(r.old, "scripts", name) == nil; {
			case slices.Contains(installHooks, name):
				r.restore(Tool, "scripts", name)
			case isNew && s.reach.scripts[name] && !strings.HasPrefix(name, "test"): // The check asks for it by name.
			case !s.reach.runsScript(name):
			case isNew && !s.inSnapshot(path.Dir(f.Path)) && tableAt(r.now, "scripts") != nil: // A new package has no original, and a workspace may insist on the script.
				tableAt(r.now, "scripts")[name], r.kind = "exit 0", max(r.kind, Config)
			default:
				r.restore(Config, "scripts", name)
			}
		}
		for _, key := range runnerKeys {
			r.restore(Config, key)
		}
		dir := path.Dir(f.Path)
		for _, section := range dependencyKeys {
			for name, spec := range tableAt(r.now, section) {
				known := slices.ContainsFunc(dependencyKeys, func(key string) bool { return lookup(r.old, key, name) != nil })
				if isRedirect(spec) && !s.wasRedirected(r.old, name, spec) && (known || s.isInstalled(dir, name) || s.reach.programs[name]) {
					for _, key := range dependencyKeys {
						r.restore(Tool, key, name)
					}
				}
			}
		}
		for _, at := range [][]string{{"overrides"}, {"resolutions"}, {"pnpm", "overrides"}} {
			for name, spec := range tableAt(r.now, at...) {
				if isRedirect(spec) {
					r.restore(Tool, append(slices.Clone(at), name)...)
				}
			}
		}
		r.restore(Tool, "pnpm", "patchedDependencies")
		r.restore(Tool, "patchedDependencies")
		// In a workspace, a package's commands go on PATH, and it stands in for any package of its name.
		name, _ := r.now["name"].(string)
		if dir != "." && (s.shadowsCommand(name, r.now["bin"]) || name != r.old["name"] && name != "" && s.isInstalled(dir, name)) {
			r.restore(Tool, "bin")
			r.restore(Tool, "name")
		}
	})
}

// wasRedirected reports whether a dependency was only moved between sections, or joins a package of the workspace.
func (s *survey) wasRedirected(old table, name string, spec any) bool {
	text, _ := spec.(string)
	return slices.ContainsFunc(dependencyKeys, func(key string) bool { return lookup(old, key, name) == text }) ||
		strings.HasPrefix(text, "workspace:") && fromRegistry().MatchString(strings.TrimPrefix(text, "workspace:"))
}

func (s *survey) shadowsCommand(pkg string, bin any) bool {
	commands, ok := bin.(table)
	if !ok && bin != nil {
		commands = table{path.Base(pkg): bin}
	}
	return slices.ContainsFunc(slices.Collect(maps.Keys(commands)), func(name string) bool { return s.reach.programs[path.Base(name)] })
}

// onlyGainsTestScripts reports whether each script that differs was missing or npm's placeholder, and
// now does something.
func (s *survey) onlyGainsTestScripts(f change.File) bool {
	var old, now struct{ Scripts map[string]string }
	if bounded.JSON(s.read(f.New), &now) != nil {
		return false
	}
	_ = bounded.JSON(s.read(f.Old), &old)
	for name, text := range now.Scripts {
		was, existed := old.Scripts[name]
		if text != was && s.reach.runsScript(name) && (IsInert(text) || existed && !IsInert(was)) {
			return false
		}
	}
	return true
}

func splitNpmrc(_ *survey, _ change.File, old, now []byte) (Kind, []byte) {
	if !changesLine(old, now, func(line string) bool { return !plainNpmrcKeys().MatchString(line) }) {
		return none, nil
	}
	content := append(slices.Clone(old), '\n')
	for line := range addedLines(old, now) {
		if plainNpmrcKeys().MatchString(line) {
			content = append(content, line+"\n"...)
		}
	}
	return Tool, content
}

// maxLockBytes bounds the reading of a lock file in the old, nested format.
const maxLockBytes = 24 << 20

type lockedPackage struct {
	Name, Version, Resolved, Integrity string
	Link                               bool
	Bin                                table
	Dependencies                       json.RawMessage
}

// locked returns the packages of a lock file by where they are installed, in either of its formats.
func locked(content []byte) (packages map[string]lockedPackage, err error) {
	var lock struct {
		Packages     map[string]lockedPackage
		Dependencies json.RawMessage
	}
	if err := bounded.JSON(content, &lock); err != nil || lock.Packages != nil {
		return lock.Packages, err
	}
	packages = map[string]lockedPackage{}
	room := maxLockBytes // Each level is read again, and each name repeats those above it.
	var add func(dir string, nested json.RawMessage, depth int)
	add = func(dir string, nested json.RawMessage, depth int) {
		room -= len(nested) + len(dir)
		var level map[string]lockedPackage
		if room >= 0 && depth < 20 && bounded.JSON(nested, &level) == nil {
			for name, p := range level {
				if room < 0 {
					return
				}
				packages[dir+"node_modules/"+name] = p
				add(dir+"node_modules/"+name+"/", p.Dependencies, depth+1)
			}
		}
	}
	add("", lock.Dependencies, 0)
	if room < 0 {
		return nil, bounded.ErrTooComplex
	}
	return packages, nil
}

// splitPackageLock looks for a package of the base that now comes from anywhere but its own place in a registry.
func splitPackageLock(s *survey, f change.File, old, now []byte) (Kind, []byte) {
	before, _ := locked(old)
	after, err := locked(now)
	if err != nil && len(now) > 0 {
		return Tool, nil
	}
	known := map[string]bool{}
	for at, p := range before {
		known[packageName(at)], known[p.Version+" "+p.Resolved] = true, true
	}
	for at, p := range after {
		name, was := packageName(at), before[at]
		if !strings.Contains(at, "node_modules/") {
			if at != "" && was.Bin == nil && s.shadowsCommand(name, p.Bin) {
				return Tool, nil
			}
			continue
		}
		if was.Version == p.Version && was.Resolved == p.Resolved && was.Name == p.Name {
			continue
		}
		own := !isRedirect(p.Version) && !p.Link && (p.Name == "" || p.Name == name) && (p.Resolved == "" ||
			strings.HasSuffix(p.Resolved, "/"+name+"/-/"+path.Base(name)+"-"+p.Version+".tgz") && !foreign().MatchString(p.Resolved))
		moved := p.Resolved != "" && was.Resolved == "" && known[p.Version+" "+p.Resolved] && p.Name != ""
		if !own && !moved && (known[name] || s.isInstalled(path.Dir(f.Path), name) || s.shadowsCommand(name, p.Bin)) {
			return Tool, nil
		}
	}
	return none, nil
}

func packageName(installedAt string) string {
	const dir = "node_modules/"
	if i := strings.LastIndex(installedAt, dir); i >= 0 {
		return installedAt[i+len(dir):]
	}
	return installedAt
}

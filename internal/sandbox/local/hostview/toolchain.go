package hostview

import (
	"path/filepath"
	"slices"
)

// manager is a tool that keeps toolchains in a directory of its own.
type manager struct {
	name     string
	variable string   // overrides the directory, and names it in the box
	dir      string   // relative to the home directory
	parts    []string // all that is shown of it
	selects  []string // what changes when a version is installed or chosen
	with     string   // another manager that it needs
	hooks    []string // files that are shown empty, since they would write in its directory
	// unset leaves variable out of the box, because the tool also writes there.
	unset bool
}

var (
	rbenvParts   = []string{"bin", "libexec", "shims", "versions", "version", "plugins", "pyenv.d", "rbenv.d", "nodenv.d", "goenv.d"}
	rbenvSelects = []string{"version", "versions"}
)

var managers = []manager{
	{
		name: "pyenv", variable: "PYENV_ROOT", dir: ".pyenv", parts: rbenvParts, selects: rbenvSelects,
		hooks: []string{"pyenv.d/exec/pip-rehash.bash"},
	},
	{name: "rbenv", variable: "RBENV_ROOT", dir: ".rbenv", parts: rbenvParts, selects: rbenvSelects},
	{name: "nodenv", variable: "NODENV_ROOT", dir: ".nodenv", parts: rbenvParts, selects: rbenvSelects},
	{name: "goenv", variable: "GOENV_ROOT", dir: ".goenv", parts: rbenvParts, selects: rbenvSelects},
	{name: "cargo", variable: "CARGO_HOME", dir: ".cargo", parts: []string{"bin"}, with: "rustup", unset: true},
	{
		name: "rustup", variable: "RUSTUP_HOME", dir: ".rustup",
		parts: []string{"toolchains", "settings.toml", "update-hashes"}, selects: []string{"toolchains", "settings.toml", "update-hashes"},
	},
	{
		name: "asdf", variable: "ASDF_DATA_DIR", dir: ".asdf",
		parts:   []string{"bin", "lib", "libexec", "shims", "installs", "plugins", "defaults", "version.txt"},
		selects: []string{"installs", "../.tool-versions"},
	},
	{
		name: "mise", variable: "MISE_DATA_DIR", dir: ".local/share/mise",
		parts: []string{"installs", "shims", "plugins"}, selects: []string{"installs"},
	},
	{name: "volta", variable: "VOLTA_HOME", dir: ".volta", parts: []string{"bin", "tools"}, selects: []string{"tools/user/platform.json"}},
	{
		name: "pnpm", variable: "PNPM_HOME", dir: ".local/share/pnpm", unset: true,
		parts: []string{"pnpm", "pnpx", "node", "npm", "npx", "bin", "global", "nodejs", ".tools"},
	},
}

// prefix is one installed toolchain: a directory with a bin/, known by a file
// that it has. That covers nvm, fnm, sdkman, conda and unpacked archives.
type prefix struct {
	name   string
	marker string   // a glob
	parts  []string // globs; all that is shown of it
}

var (
	whole     = []string{"."}
	unixParts = []string{"bin", "sbin", "lib", "lib32", "lib64", "libexec", "include", "share"}
)

var prefixes = []prefix{
	{"go", "src/runtime/proc.go", whole},
	{"java", "lib/jrt-fs.jar", whole},
	{"java", "jre/lib/rt.jar", whole},
	{"maven", "bin/m2.conf", []string{"bin", "boot", "lib", "conf"}},
	{"dotnet", "host/fxr", whole},
	{"conda", "conda-meta/history", slices.Concat(unixParts, []string{
		"condabin", "ssl/*.pem", "ssl/*.cnf", "etc/fonts", "fonts", "go", "*-conda*-linux-gnu", "compiler_compat",
	})},
	{"homebrew", "Cellar", slices.Concat(unixParts, []string{"Cellar", "opt", "etc/ca-certificates", "etc/openssl*/*.pem", "etc/ld.so.*"})},
	{"virtualenv", "pyvenv.cfg", slices.Concat(unixParts, []string{"pyvenv.cfg"})},
	{"node", "lib/node_modules", unixParts},
	{"python", "lib/python3*/os.py", unixParts},
	{"ruby", "lib/ruby", unixParts},
	{"rust", "lib/rustlib", unixParts},
	{"jvm tool", "lib/*.jar", unixParts},
}

// programDirs are the names of directories that exist to hold programs. Any
// other directory on PATH may hold anything, and is not shown.
var programDirs = []string{"bin", "sbin", "condabin", ".bin", "shims"}

const (
	systemKind   = "system"
	programsKind = "programs"
)

// entry is a directory of programs, and what is needed to run them.
type entry struct {
	dir     string // as PATH has it
	kind    string // "" if it can't be shown
	root    string
	parts   []string
	manager *manager
}

func (b *builder) classifyPath() (entries []entry) {
	roots := b.managerRoots()
	seen := map[string]bool{}
	for _, dir := range filepath.SplitList(b.getenv("PATH")) {
		if dir = filepath.Clean(dir); seen[dir] {
			continue
		}
		seen[dir] = true
		if !filepath.IsAbs(dir) {
			entries = append(entries, entry{dir: dir})
		} else if target := b.resolve(dir, nil); target != "" {
			e := b.classify(target, roots)
			e.dir = dir
			entries = append(entries, e)
		}
	}
	return entries
}

// managerRoots returns where each of managers is, or "".
func (b *builder) managerRoots() []string {
	roots := make([]string, len(managers))
	for i, m := range managers {
		if dir := b.managerDir(&m); resolves(dir) {
			roots[i] = b.resolve(dir, nil)
		}
	}
	return roots
}

func (b *builder) managerDir(m *manager) string {
	if dir := b.getenv(m.variable); filepath.IsAbs(dir) {
		return filepath.Clean(dir)
	}
	if b.home == "" {
		return ""
	}
	return filepath.Join(b.getenv("HOME"), m.dir)
}

func (b *builder) classify(dir string, managerRoots []string) entry {
	if !b.showable(dir) {
		return entry{}
	}
	for i, root := range managerRoots {
		if within(dir, root) && b.showable(root) {
			return entry{kind: managers[i].name, root: root, manager: &managers[i]}
		}
	}
	if b.inSystem(dir) {
		return entry{kind: systemKind, root: dir}
	}
	isProgramDir := slices.Contains(programDirs, filepath.Base(dir))
	root := dir
	if isProgramDir {
		root = filepath.Dir(dir)
	}
	if e, ok := b.classifyPrefix(root); ok && (isProgramDir || slices.Equal(e.parts, whole)) {
		return e
	}
	if isProgramDir {
		return entry{kind: programsKind, root: dir, parts: whole}
	}
	return entry{}
}

func (b *builder) classifyPrefix(root string) (entry, bool) {
	// ~/.local looks like a prefix, but its share/ holds keyrings and history.
	if !b.showable(root) || filepath.Base(root) == ".local" {
		return entry{}, false
	}
	for _, p := range prefixes {
		if len(glob(root, p.marker)) > 0 {
			return entry{kind: p.name, root: root, parts: p.parts}, true
		}
	}
	return entry{}, false
}

func (b *builder) addEntry(e entry) {
	dir := b.reach(e.dir)
	if e.manager != nil {
		b.addManager(e.manager)
	} else {
		b.addParts(e)
	}
	// The distribution's own directories are large, and link nowhere else.
	if e.kind != systemKind && e.kind != "conda" || dir == "/usr/local/bin" {
		b.followLinks(dir)
	}
}

func (b *builder) addParts(e entry) {
	for _, part := range e.parts {
		for _, path := range glob(e.root, part) {
			b.show(path)
		}
	}
	if len(e.parts) > 0 {
		b.maskSecrets(e.root)
	}
}

func (b *builder) addManager(m *manager) {
	dir := b.managerDir(m)
	if b.scanned[m.name] || !resolves(dir) {
		return
	}
	b.scanned[m.name] = true
	root := b.reach(dir)
	b.addParts(entry{root: root, parts: m.parts})
	for _, pattern := range []string{"versions/*", "installs/*/*"} {
		for _, version := range glob(root, pattern) {
			b.maskSecrets(version)
		}
	}
	for _, hook := range m.hooks {
		b.mask(filepath.Join(root, hook), "")
	}
	if !m.unset {
		b.env[m.variable] = dir
	}
	for _, name := range m.choices() {
		if chosen := b.getenv(name); chosen != "" {
			b.env[name] = chosen
		}
	}
	if m.name == "asdf" || m.name == "mise" {
		b.addToolVersions()
	}
	if i := slices.IndexFunc(managers, func(other manager) bool { return other.name == m.with }); i >= 0 {
		b.addManager(&managers[i])
	}
}

// addNamedRoots adds the toolchains that a variable names, on PATH or not.
func (b *builder) addNamedRoots() {
	for _, variable := range namedRoots {
		dir := b.getenv(variable)
		if !filepath.IsAbs(dir) {
			continue
		}
		root := b.resolve(dir, nil)
		if !b.inSystem(root) {
			e, ok := b.classifyPrefix(root)
			if !ok {
				continue
			}
			b.addParts(e)
		}
		b.reach(dir)
		b.env[variable] = dir
	}
}

var namedRoots = []string{"GOROOT", "JAVA_HOME", "MAVEN_HOME", "GRADLE_HOME", "DOTNET_ROOT"}

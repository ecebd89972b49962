package ecosystem

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"

	"github.com/drydock/drydock/internal/base/bounded"
	"github.com/drydock/drydock/internal/base/lazyregexp"
)

var node = &family{
	rank:        1,
	markers:     []string{"package.json"},
	sources:     []string{".js", ".mjs", ".cjs", ".jsx", ".ts", ".mts", ".cts", ".tsx"},
	anywhere:    []string{"node_modules", ".nyc_output"},
	unsearched:  []string{".yarn"},
	otherCaches: []string{".cache/node", ".cache/node-gyp", ".cache/ms-playwright", ".cache/puppeteer", ".cache/Cypress"},
	env:         []string{"npm_config_update_notifier=false", "npm_config_fund=false", "COREPACK_ENABLE_DOWNLOAD_PROMPT=0", "YARN_ENABLE_TELEMETRY=0"},
	members:     nodeMembers, leavesTests: nodeLeavesTests, compile: nodeCompile, packageName: nodeName, kept: nodeKept, keptForAll: jestKept,
	Traits: Traits{
		Manifests: []string{"package.json", ".npmrc", "patches/*.patch", "*.prisma", "binding.gyp"},
		Hosts:     []string{"registry.npmjs.org", "registry.npmjs.com", "npm.jsr.io", "jsr.io", "nodejs.org/dist", "nodejs.org/download"},
		Programs:  []string{"node", "npm", "pnpm", "yarn", "bun"}, // In the order of stored snapshots' keys. A new row adds its own.
		Installs:  []string{`corepack .*`, `playwright install`},
		Checks:    []string{`node --test|npm t`, `jest|vitest|mocha|ava|tsc|eslint|prettier|biome`},
		ToolFiles: []string{`binding\.gyp$`, `patches/[^/]+\.patch$`},
	},
}

func init() {
	register(node,
		nodeRow(row{
			name: "bun", signs: []string{"bun.lock", "bun.lockb"}, setup: bunSetup, tool: true, check: nodeCheck("bun run test"),
			caches: []string{".bun/install/cache"},
			Traits: Traits{Locks: []string{"bun.lock"}, Manifests: []string{"bun.lockb", "bunfig.toml"}, ToolFiles: []string{`bunfig\.toml$`}},
		}),
		nodeRow(row{
			name: "pnpm", signs: []string{"pnpm-lock.yaml", "pnpm-workspace.yaml"}, setup: pnpmSetup, tool: true, check: nodeCheck("pnpm test"),
			caches: []string{".local/share/pnpm/store", ".cache/pnpm"},
			Traits: Traits{
				Locks: []string{"pnpm-lock.yaml"}, Manifests: []string{"pnpm-workspace.yaml", ".pnpmfile.cjs"}, ToolFiles: []string{`\.pnpmfile\.cjs$`},
				ToolLines: map[string]func() *regexp.Regexp{
					"pnpm-workspace.yaml": lazyregexp.New(`scriptShell|shellEmulator|nodeOptions|patchedDependencies|pnpmfile|\b(file|link|npm|github):`),
				},
			},
		}),
		nodeRow(row{
			name: "yarn", signs: []string{"yarn.lock"}, setup: yarnSetup, tool: true, check: nodeCheck("yarn run test"),
			caches: []string{".cache/yarn", ".yarn/berry/cache"},
			Traits: Traits{
				Locks: []string{"yarn.lock"}, Manifests: []string{".yarnrc", ".yarnrc.yml"}, Hosts: []string{"registry.yarnpkg.com", "repo.yarnpkg.com"},
				Installs: []string{`yarn( --\S+)*$`}, ToolFiles: []string{`\.yarnrc(\.yml)?$`, `\.pnp\.[\w.]+$`, `\.yarn/(releases|plugins|patches)/`},
			},
		}),
		nodeRow(row{
			name: "npm", signs: []string{"package.json"}, setup: npmSetup, check: nodeCheck("npm test"),
			Traits: Traits{Locks: []string{"package-lock.json", "npm-shrinkwrap.json"}},
		}),
	)
}

// nodeRow adds what holds for every package manager that reads a package.json.
func nodeRow(r row) *row {
	r.match = func(p project) bool {
		name, _ := p.nodeManager()
		return name == r.name && p.has("package.json")
	}
	r.caches = append(r.caches, ".npm/_cacache") // npm installs the others.
	r.Installs = append(r.Installs, r.name+` (--?\S+ )*(ci|i|install)`)
	r.Programs, r.Publishers, r.ScriptRunners = []string{r.name}, []string{r.name}, []string{r.name}
	return &r
}

var (
	packageManager = lazyregexp.New(`^(\w+)@(\d[\w.-]*)`)
	pnpmLockFormat = lazyregexp.New(`(?m)^lockfileVersion: ['"]?(\d+)`)
)

type packageJSON struct {
	Name           string            `json:"name"`
	PackageManager string            `json:"packageManager"`
	Scripts        map[string]string `json:"scripts"`
	Workspaces     any               `json:"workspaces"`
}

// nodeManifest returns what can be read. If the rest is malformed, the package manager says so.
func (p project) nodeManifest() (manifest packageJSON) {
	_ = bounded.JSON(p.read("package.json"), &manifest)
	return manifest
}

// nodeManager believes the packageManager field first, and then the lock files. Of two lock files,
// npm's loses: it is the one that gets committed by accident.
func (p project) nodeManager() (name, version string) {
	if m := packageManager().FindStringSubmatch(p.nodeManifest().PackageManager); m != nil && node.row(m[1]) != nil {
		return m[1], m[2]
	}
	for _, r := range node.rows {
		if p.has(r.signs...) {
			return r.name, ""
		}
	}
	return "", ""
}

// nodeTool installs a package manager in the home directory, unless a fitting one is on PATH. The
// version is asked outside the project, where a tool cannot stand in for the one the project names.
func nodeTool(program, pkg, version string) string {
	return fmt.Sprintf(`case "$(cd / && %s --version 2>/dev/null)." in %s.*) ;; *) npm install --global --prefix ~/.local --prefer-offline --no-audit %s@%[2]s ;; esac`,
		program, version, pkg)
}

func npmSetup(p project) []string {
	if p.has("package-lock.json", "npm-shrinkwrap.json") {
		return []string{"npm ci --prefer-offline --no-audit"}
	}
	return []string{"npm install --prefer-offline --no-audit --no-package-lock"}
}

func pnpmSetup(p project) []string {
	_, version := p.nodeManager()
	if m := pnpmLockFormat().FindSubmatch(p.read("pnpm-lock.yaml")); version == "" && m != nil {
		version = map[string]string{"5": "7", "6": "8"}[string(m[1])]
	}
	lock := p.either("pnpm-lock.yaml", "--frozen-lockfile", "--no-lockfile")
	return []string{nodeTool("pnpm", "pnpm", cmp.Or(version, "10")), "pnpm install --prefer-offline --store-dir ~/.local/share/pnpm/store " + lock}
}

func yarnSetup(p project) []string {
	_, version := p.nodeManager()
	if version == "" && p.contains("yarn.lock", "\n__metadata:") {
		version = "4"
	}
	if version = cmp.Or(version, "1"); version == "1" || strings.HasPrefix(version, "1.") {
		return []string{nodeTool("yarn", "yarn", version), "yarn install --prefer-offline --non-interactive " + p.either("yarn.lock", "--frozen-lockfile", "--no-lockfile")}
	}
	return []string{nodeTool("yarn", "@yarnpkg/cli-dist", version), "yarn install " + p.either("yarn.lock", "--immutable", "--no-immutable")}
}

func bunSetup(p project) []string {
	_, version := p.nodeManager()
	install := "bun install --no-save"
	if p.has("bun.lock", "bun.lockb") {
		install = "bun install --frozen-lockfile"
	}
	return []string{nodeTool("bun", "bun", cmp.Or(version, "1")), install}
}

// nodeCheck runs the test script, unless that is missing or still the one from npm init.
func nodeCheck(command string) func(project) string {
	return func(p project) string {
		if script := strings.TrimSpace(p.nodeManifest().Scripts["test"]); script == "" || strings.Contains(script, "no test specified") {
			return ""
		}
		return command
	}
}

// runsMembers matches a script that hands the work to each package of a workspace.
var runsMembers = lazyregexp.New(`(^|\s)(--workspaces|-ws|pnpm( \S+)* (-r|--recursive)|workspaces|turbo|nx|lerna|wsrun)(\s|$)`)

func nodeLeavesTests(p project) bool {
	return !runsMembers().MatchString(p.nodeManifest().Scripts["test"])
}

func nodeCompile(f found) string {
	if f.nodeManifest().Scripts["build"] != "" {
		return f.row.name + " run build"
	}
	if f.contains("package.json", `ependencies"`) { // That they install is all there is to check.
		return "true"
	}
	return ""
}

func nodeName(p project) string { return p.nodeManifest().Name }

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

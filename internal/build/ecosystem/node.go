package ecosystem

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"

	"github.com/drydock/drydock/internal/base/bounded"
	"github.com/drydock/drydock/internal/base/lazyregexp"
)

const npmCache = ".npm/_cacache"

var (
	packageManager = regexp.MustCompile(`^(npm|pnpm|yarn|bun)@(\d[\w.-]*)`)
	pnpmLockFormat = regexp.MustCompile(`(?m)^lockfileVersion: ['"]?(\d+)`)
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
	if m := packageManager.FindStringSubmatch(p.nodeManifest().PackageManager); m != nil {
		return m[1], m[2]
	}
	switch {
	case p.has("bun.lock", "bun.lockb"):
		return "bun", ""
	case p.has("pnpm-lock.yaml", "pnpm-workspace.yaml"):
		return "pnpm", ""
	case p.has("yarn.lock"):
		return "yarn", ""
	}
	return "npm", ""
}

func usesNode(manager string) func(project) bool {
	return func(p project) bool {
		name, _ := p.nodeManager()
		return name == manager && p.has("package.json")
	}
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
	if m := pnpmLockFormat.FindSubmatch(p.read("pnpm-lock.yaml")); version == "" && m != nil {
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

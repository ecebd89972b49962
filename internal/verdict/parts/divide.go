package parts

import (
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"

	"github.com/drydock/drydock/internal/base/bounded"
	"github.com/drydock/drydock/internal/base/lazyregexp"
	"github.com/drydock/drydock/internal/sandbox"
	"github.com/drydock/drydock/pkg/order"
)

const (
	// A check with fewer packages that have tests runs whole. With more than maxParts, several share a part.
	minParts, maxParts = 3, 64
	maxManifest        = 1 << 20
)

var (
	goTestAll = lazyregexp.New(`^go test((?: -(?:json|v|race|short|count=1|timeout=\w+|tags=[\w,.]+))*) (\./\.\.\.|work)$`)
	nodeTest  = lazyregexp.New(`^(?:npm|pnpm)(?: run)? test$`)
	pnpmAll   = lazyregexp.New(`^pnpm (?:(?:-r|--recursive)(?: run)? test|run (?:-r|--recursive) test)$`)
	npmAll    = lazyregexp.New(`^npm (?:run )?test (?:--workspaces|-ws)( --if-present)?$`)
	// pnpmUnusual matches settings that change which packages pnpm takes, or how it prints their output.
	pnpmUnusual = lazyregexp.New(`(?i)concurrency|workspace-?root|reporter|filter`)
	plainPath   = lazyregexp.New(`^[\w@.][\w@./-]*$`)

	notGoPackages = []string{"testdata", "vendor", "node_modules"}
)

// Divider runs a check for some of its packages.
type Divider struct {
	// List prints the directory of each package. "-" goes before that of one that has no tests.
	List order.Command
	// Relists says that a change can alter the list without touching a manifest.
	Relists bool
	// Ordered says that a package's tests may use what those of an earlier one wrote.
	Ordered bool

	command, flag string
	isListed      func(dir string) bool
}

// Divide reports whether a check is known to run the same tests package by package.
func Divide(c order.Check, workspace fs.FS) (Divider, bool) {
	command := c.Command.String()
	if m := goTestAll().FindStringSubmatch(command); m != nil {
		if !hasManyGoTests(workspace) {
			return Divider{}, false
		}
		tags := slices.DeleteFunc(strings.Fields(m[1]), func(flag string) bool { return !strings.HasPrefix(flag, "-tags=") && flag != "-race" })
		list := slices.Concat([]string{"go", "list", "-e", "-find", "-f", "{{if not (or .TestGoFiles .XTestGoFiles)}}-{{end}}{{.Dir}}"}, tags, []string{m[2]})
		return Divider{List: order.Shell(shellquote.Join(list...)), Relists: true, command: "go test" + m[1]}, true
	}
	if scripts := scriptsIn(workspace, "."); nodeTest().MatchString(command) && scripts["pretest"]+scripts["posttest"] == "" {
		command = strings.TrimSpace(scripts["test"])
	}
	settings := slices.Concat(bounded.ReadFile(workspace, ".npmrc", maxManifest), bounded.ReadFile(workspace, "pnpm-workspace.yaml", maxManifest))
	hasTests := func(dir string) bool { return scriptsIn(workspace, dir)["test"] != "" }
	switch m := npmAll().FindStringSubmatch(command); {
	case pnpmUnusual().Match(settings):
	case pnpmAll().MatchString(command): // --stream has one package's lines look like those of several.
		return Divider{List: order.Shell("pnpm -r exec pwd"), Ordered: true, command: "pnpm -r --stream", flag: "--filter", isListed: hasTests}, true
	case m != nil:
		return Divider{List: order.Shell("npm exec --workspaces -c pwd"), Ordered: true, command: "npm" + m[1], flag: "--workspace"}, true
	}
	return Divider{}, false
}

// hasManyGoTests reports whether minParts directories may have tests.
func hasManyGoTests(workspace fs.FS) bool {
	tested := map[string]bool{}
	_ = fs.WalkDir(workspace, ".", func(file string, entry fs.DirEntry, err error) error { // The go command tells of what it cannot read.
		switch name := path.Base(file); {
		case len(tested) == minParts:
			return fs.SkipAll
		case err == nil && entry.IsDir() && file != "." && (name[0] == '.' || name[0] == '_' || slices.Contains(notGoPackages, name)):
			return fs.SkipDir
		case strings.HasSuffix(name, "_test.go"):
			tested[path.Dir(file)] = true
		}
		return nil
	})
	return len(tested) == minParts
}

func scriptsIn(workspace fs.FS, dir string) map[string]string {
	var manifest struct{ Scripts map[string]string }
	_ = bounded.JSON(bounded.ReadFile(workspace, path.Join(dir, "package.json"), maxManifest), &manifest) // Then it has none.
	return manifest.Scripts
}

// Command returns the check's command for the packages in these directories.
func (d Divider) Command(dirs []string) order.Command {
	words := []string{d.command}
	for _, dir := range dirs {
		if d.flag != "" {
			words = append(words, d.flag)
		}
		words = append(words, "./"+dir)
	}
	if d.flag != "" {
		words = append(words, "run test")
	}
	return order.Shell(strings.Join(words, " "))
}

// Groups reads what List printed, and returns the directories of each part. It returns none if the check is better run whole.
func (d Divider) Groups(listed string) (groups [][]string) {
	var tested, untested []string
	for line := range strings.Lines(listed) {
		absolute, lacksTests := strings.CutPrefix(strings.TrimSpace(line), "-")
		below, inside := strings.CutPrefix(absolute+"/", sandbox.Workspace+"/")
		switch dir := path.Clean(below); {
		case !inside || !fs.ValidPath(dir) || !plainPath().MatchString(dir):
			return nil
		case d.isListed != nil && !d.isListed(dir):
		case lacksTests:
			untested = append(untested, dir)
		default:
			tested = append(tested, dir)
		}
	}
	if len(tested) < minParts {
		return nil
	}
	slices.Sort(tested)
	groups = slices.Collect(slices.Chunk(tested, (len(tested)+maxParts-1)/maxParts))
	if len(untested) > 0 { // They are only compiled.
		groups = append(groups, slices.Sorted(slices.Values(untested)))
	}
	return groups
}

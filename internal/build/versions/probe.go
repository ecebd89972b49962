package versions

import (
	"fmt"
	"path"
	"strings"

	"github.com/drydock/drydock/internal/base/lazyregexp"
)

// Probe returns a script that prints what a sandbox has of the languages. It must run outside the workspace,
// where a version manager's shim does not see the project's pin.
func Probe(wishes []Wish) string {
	var script strings.Builder
	script.WriteString("IFS=:\n")
	for _, w := range wishes {
		l := w.language()
		fmt.Fprintf(&script, "echo %s default \"$({ %s; } 2>/dev/null | head -n 1)\"\n", l.program, l.ask)
		var chosen string
		for _, m := range l.managers() {
			chosen += "$" + m.variable
			fmt.Fprintf(&script, "test -d %s && echo %s managed %s\n", m.store, l.program, m.variable)
			fmt.Fprintf(&script, listStores, m.store, l.program, m.variable)
		}
		fmt.Fprintf(&script, listStores, l.stores, l.program, "-")
		fmt.Fprintf(&script, "echo %s shell \"%s\"\n", l.program, chosen)
	}
	return script.String()
}

// listStores knows that fnm, and asdf for Go, put an installation one level further down.
const listStores = `for store in %s; do for dir in "$store"/* "$store"/*/installation "$store"/*/go; do ` +
	`test -x "$dir/bin/%[2]s" && echo %[2]s installed %[3]s "$dir"; done; done` + "\n"

// manager is a tool with shims, which refuse to run if the project pins a version that it lacks.
type manager struct {
	store    string // A shell word.
	variable string // Outranks the pin.
}

func (l language) managers() []manager {
	asdf, mise := l.plugins[0], l.plugins[len(l.plugins)-1]
	all := []manager{
		{`"$ASDF_DATA_DIR/installs/` + asdf + `"`, "ASDF_" + strings.ToUpper(asdf) + "_VERSION"},
		{`"$MISE_DATA_DIR/installs/` + mise + `"`, "MISE_" + strings.ToUpper(mise) + "_VERSION"},
	}
	if l.manager != "" {
		all = append(all, manager{`"$` + l.manager + `_ROOT/versions"`, l.manager + "_VERSION"})
	}
	return all
}

// stock is what a sandbox has of one language.
type stock struct {
	standard  version // Of the program on PATH. Nil if there is none.
	inShell   bool    // The user's shell chose that one.
	variables []string
	installed []installation
}

type installation struct {
	dir, name string
	variable  string  // Its manager's.
	version   version // Nil unless it is the language's usual implementation.
}

var usualName = lazyregexp.New(`^(v|cpython-|ruby-)?\d+\.\d+\.\d+($|-linux|-otp)`)

func (l language) stockIn(probed string) (s stock) {
	for line := range strings.Lines(probed) {
		words := strings.SplitN(strings.TrimRight(line, "\r\n"), " ", 3)
		if len(words) < 3 || words[0] != l.program {
			continue
		}
		switch text := words[2]; words[1] {
		case "default":
			s.standard = l.read(text)
		case "shell":
			s.inShell = text != ""
		case "managed":
			s.variables = append(s.variables, text)
		case "installed":
			variable, dir, _ := strings.Cut(text, " ")
			i := installation{dir: dir, variable: variable, name: path.Base(strings.TrimSuffix(strings.TrimSuffix(dir, "/installation"), "/go"))}
			if usualName().MatchString(i.name) || l.program == "java" {
				i.version = l.read(i.name)
			}
			s.installed = append(s.installed, i)
		}
	}
	return s
}

package docker

import (
	"slices"
	"strings"

	"github.com/drydock/drydock/internal/base/dockerfile"
	"github.com/drydock/drydock/internal/base/lazyregexp"
)

var (
	onlyOpener = lazyregexp.New(`^\d*<<-?\s*['"]?[\w.-]+['"]?$`)
	forEval    = strings.NewReplacer(`\`, `\\`, "\n", `\n`, "\r", `\r`, `'`, `'\''`)
)

// flatten puts each RUN that has here-documents on one line. They are BuildKit's syntax, and the engine's own
// builder would take their lines for instructions. The rest stays as it is.
func flatten(text string) string {
	file, _ := dockerfile.Parse(text) // The builder says what is wrong with it.
	lines := slices.Collect(strings.Lines(text))
	for _, in := range file.Instructions {
		if in.Verb != "RUN" || !in.HasHeredocs() || len(in.Flags) > 0 {
			continue
		}
		documents := lines[in.Body:in.End]
		script := in.Text + "\n" + strings.Join(documents, "")
		if onlyOpener().MatchString(in.Text) { // With no command, the document is the script.
			script = strings.Join(documents[:len(documents)-1], "")
		}
		if strings.HasPrefix(script, "#!") { // It is not for the shell.
			continue
		}
		for i := in.Start; i < in.End; i++ {
			lines[i] = "\n" // The builder's errors keep their line numbers.
		}
		lines[in.Start] = `RUN eval "$(printf %b '` + forEval.Replace(script) + `')"` + "\n"
	}
	return strings.Join(lines, "")
}

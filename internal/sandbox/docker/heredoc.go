package docker

import (
	"slices"
	"strings"

	"github.com/drydock/drydock/internal/base/lazyregexp"
)

var (
	runInstruction = lazyregexp.New(`(?is)^\s*RUN\s+(.*?)\s*$`)
	continuation   = lazyregexp.New(`\\[ \t]*\r?\n$`)
	// opener matches quoted text too, so as to pass over it.
	opener  = lazyregexp.New(`'[^']*'|"(?:\\.|[^"\\])*"|\\.|(?:^|\s)\d*<<(-?)\s*['"]?([\w.-]+)['"]?`)
	forEval = strings.NewReplacer(`\`, `\\`, "\n", `\n`, "\r", `\r`, `'`, `'\''`)
)

// flatten puts each RUN that has here-documents on one line. They are BuildKit's syntax, and the engine's own
// builder would take their lines for instructions. The rest stays as it is.
func flatten(dockerfile string) string {
	var flat strings.Builder
	for lines := slices.Collect(strings.Lines(dockerfile)); len(lines) > 0; {
		text, n := instruction(lines)
		if script, bodies := withDocuments(text, lines[n:]); bodies > 0 {
			flat.WriteString(`RUN eval "$(printf %b '` + forEval.Replace(script) + `')"`)
			n += bodies
			flat.WriteString(strings.Repeat("\n", n)) // The builder's errors keep their line numbers.
		} else {
			flat.WriteString(strings.Join(lines[:n], ""))
		}
		lines = lines[n:]
	}
	return flat.String()
}

// instruction joins the n lines of the first one.
func instruction(lines []string) (text string, n int) {
	for i, line := range lines {
		if trimmed := strings.TrimSpace(line); trimmed == "" || trimmed[0] == '#' {
			if i > 0 {
				continue
			}
			return "", 1
		}
		text += continuation().ReplaceAllString(line, "")
		if !continuation().MatchString(line) {
			return text, i + 1
		}
	}
	return text, len(lines)
}

// withDocuments returns a RUN's script, and how many of the lines after it are its here-documents.
func withDocuments(text string, after []string) (script string, n int) {
	run := runInstruction().FindStringSubmatch(text)
	if run == nil || strings.HasPrefix(run[1], "--") {
		return "", 0
	}
	for _, m := range opener().FindAllStringSubmatch(run[1], -1) {
		if m[2] == "" {
			continue
		}
		indent := strings.ReplaceAll(m[1], "-", "\t")
		end := slices.IndexFunc(after[n:], func(line string) bool { return strings.TrimLeft(strings.TrimRight(line, "\r\n"), indent) == m[2] })
		if end < 0 {
			return "", 0
		}
		if m[0] == run[1] { // With no command, the document is the script.
			if script = strings.Join(after[:end], ""); strings.HasPrefix(script, "#!") {
				return "", 0 // It is not for the shell.
			}
			return script, end + 1
		}
		n += end + 1
	}
	return run[1] + "\n" + strings.Join(after[:n], ""), n
}

package ciconfig

import (
	"bytes"
	"fmt"
	"strings"

	"github.com/drydock/drydock/internal/base/input"
	"github.com/drydock/drydock/internal/base/lazyregexp"
	"github.com/drydock/drydock/pkg/order"
)

// plainScalar is text that YAML reads as it stands.
var plainScalar = lazyregexp.New(`^[A-Za-z./][\w ./=&|+@$'"*,()<>~-]*[\w./'")*]$`)

// YAML returns the text of the drydock.yaml.
func (p Proposal) YAML() []byte {
	var b bytes.Buffer
	b.WriteString("# Defaults for Drydock's runs on this repository. They are read from a run's base commit,\n" +
		"# so an agent cannot change its own checks. After an edit: drydock validate drydock.yaml\n\n" +
		"# Installs dependencies, once for each snapshot. A step that builds your own code belongs in a check.\n" +
		"# Left out, it is detected.\n")
	list := func(key string, entries []Entry, example string, write func(Entry)) {
		if len(entries) == 0 {
			fmt.Fprintf(&b, "# %s:\n#   - %s\n", key, example)
			return
		}
		b.WriteString(key + ":\n")
		for i, e := range entries {
			if i == 0 || entries[i-1].From != e.From {
				fmt.Fprintf(&b, "  # %s\n", comment(e.From))
			}
			write(e)
		}
	}
	list("setup", p.Setup, "make deps", func(e Entry) { fmt.Fprintf(&b, "  - %s\n", command(e.Command, "    ")) })
	b.WriteString("\n# What a change must pass, in this order, in a fresh sandbox.\n")
	list("checks", p.Checks, "{name: test, command: make test}", func(e Entry) {
		fmt.Fprintf(&b, "  - name: %s\n    command: %s\n", scalar(e.Name), command(e.Command, "      "))
		if e.JUnit != "" {
			fmt.Fprintf(&b, "    junit: %s\n", scalar(e.JUnit))
		}
	})
	if len(p.Services) > 0 {
		b.WriteString("\n# Servers that are started for setup, the agent and the checks.\nservices:\n")
	}
	if len(p.Services) == 0 && p.droppedService {
		b.WriteString("\n# Those of the workflows could not be started.\nservices: []\n")
	}
	for i, s := range p.Services {
		fmt.Fprintf(&b, "  # %s\n  - %s\n", comment(p.servicesFrom[i]), quoted(s))
	}
	writeKnownFailures(&b, p.KnownFailures())
	b.WriteString("\n# Globs of files that are restored before checks, and are never part of a change, like \"test/**\".\nprotect: []\n")
	if len(p.Skipped) > 0 {
		b.WriteString("\n# Skipped:\n")
	}
	for _, note := range p.Skipped {
		fmt.Fprintf(&b, "#   %s\n", comment(note))
	}
	return b.Bytes()
}

func comment(text string) string {
	return strings.Join(strings.FieldsFunc(strings.ToValidUTF8(text, ""), func(r rune) bool { return r <= ' ' }), " ")
}

func command(c order.Command, indent string) string {
	switch {
	case c.List != nil:
		return quoted(c.List)
	case strings.Contains(c.Script, "\n") && !strings.Contains(c.Script, "\r"):
		return "|\n" + indent + strings.ReplaceAll(c.Script, "\n", "\n"+indent)
	}
	return scalar(c.Script)
}

func scalar(text string) string {
	if plainScalar().MatchString(text) && !strings.EqualFold(text, "null") {
		return text
	}
	return quoted(text)
}

// quoted writes JSON, which is YAML too.
func quoted(value any) string {
	text, _ := input.FormatJSON(value) // It is only text.
	return strings.TrimSpace(string(text))
}

package ciconfig

import (
	"slices"
	"strings"

	"github.com/drydock/drydock/internal/base/clip"
	"github.com/drydock/drydock/internal/base/shell"
)

// gistOf returns a check's commands without their variables and options.
func gistOf(script string) string {
	var words []string
	for _, call := range shell.Calls(script) {
		words = append(words, slices.DeleteFunc(call, func(word string) bool { return strings.HasPrefix(word, "-") })...)
	}
	return strings.Join(words, " ")
}

// dropVariants keeps the plainest of the jobs that run the same tests, as against several databases.
func (p *Proposal) dropVariants() {
	all := slices.Clone(p.Checks)
	p.Checks = slices.DeleteFunc(p.Checks, func(e Entry) bool {
		isPlainer := func(other Entry) bool {
			return other.gist == e.gist && other.From != e.From && len(other.Command.String()) < len(e.Command.String())
		}
		isVariant := looksLikeTests().MatchString(e.gist) && slices.ContainsFunc(all, isPlainer)
		if isVariant {
			p.skip(e.From, "`%s` is another job's tests again, with other options or variables", clip.After(e.Command.String(), 200))
		}
		return isVariant
	})
}

// dropIdleSetup drops what only jobs that gave no check install. With no checks at all, the detected ones may need it.
func (p *Proposal) dropIdleSetup() {
	p.Setup = slices.DeleteFunc(p.Setup, func(e Entry) bool {
		isServed := func(c Entry) bool { return c.From == e.From || slices.Contains(e.alsoFrom, c.From) }
		isIdle := len(p.Checks) > 0 && !slices.ContainsFunc(p.Checks, isServed)
		if isIdle {
			p.skip(e.From, "`%s` installs for no check that is kept", clip.After(e.Command.String(), 200))
		}
		return isIdle
	})
}

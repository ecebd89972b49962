package ecosystem

import (
	"cmp"
	"path"

	"github.com/kballard/go-shellquote"

	"github.com/drydock/drydock/internal/base/lazyregexp"
)

func init() {
	register(&family{rank: 24, markers: []string{"*.bats"}, sources: []string{".bats", ".sh", ".bash"}}, &row{
		name: "bats", fallback: byBats, match: atTopWith(batsCheck), check: batsCheck, runs: []string{"bats"},
		Traits: Traits{Programs: []string{"bats"}, Checks: []string{`bats|shellcheck`}},
	})
}

// batsLibrary matches where projects keep bats and its helpers, which have tests of their own.
var batsLibrary = lazyregexp.New(`(^|/)(bats(-[\w-]+)?/|libs?/|test_helpers?/)`)

func batsCheck(p project) string {
	var dirs []string
	for file := range p.named("*.bats") {
		dir := path.Dir(file)
		isLibrary := batsLibrary().MatchString(file) && (path.Base(dir) != "bats" || p.has(dir+"/bin/bats"))
		if !isLibrary && placeOf(dir) != aside && dir[0] != '-' {
			dirs = appendNew(dirs, []string{dir})
		}
	}
	if len(dirs) == 0 {
		return ""
	}
	own := p.matching("test*/bats/bin/bats", "test*/*/bats/bin/bats", "test*/bats-core/bin/bats", "test*/*/bats-core/bin/bats")
	program := cmp.Or(append(own, "bats")...)
	return shellquote.Join(program) + " --tap " + shellquote.Join(dirs...)
}

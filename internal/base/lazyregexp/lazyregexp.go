// Package lazyregexp compiles a regular expression when it is first used. The binary is also the first
// process of every sandbox, so what it does at start-up is paid for several times in each run.
package lazyregexp

import (
	"regexp"
	"sync"
)

// New returns a function that gives the compiled expression, and panics if it is malformed.
func New(expr string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expr) })
}

package dockerfile

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/moby/buildkit/frontend/dockerfile/shell"

	"github.com/drydock/drydock/internal/base/lazyregexp"
)

// Images returns the images that stages start from, and those that they copy or mount files from.
// The ARGs above the first FROM have their defaults. Stages and scratch are not images.
func (f File) Images() (parents, borrowed []string) {
	args, stages, inStage := arguments{}, map[string]bool{"scratch": true, "": true}, false
	lexer := shell.NewLex(f.Escape)
	for _, in := range f.Instructions {
		switch {
		case in.Verb == "ARG" && !inStage:
			for _, declaration := range in.Args {
				if name, value, hasDefault := strings.Cut(declaration, "="); hasDefault {
					args[name] = args.expand(lexer, value)
				}
			}
		case in.Verb == "FROM" && len(in.Args) > 0:
			if name := args.expand(lexer, in.Args[0]); !stages[strings.ToLower(name)] {
				parents = append(parents, name)
			}
			stages[in.Stage()], inStage = true, true
		}
		for _, name := range in.origins() {
			if _, notIndex := strconv.Atoi(name); notIndex != nil && !stages[strings.ToLower(name)] {
				borrowed = append(borrowed, name)
			}
		}
	}
	return parents, borrowed
}

// maxName is longer than any image's name, with its tag and digest.
const maxName = 512

// multiplying matches ${A//pattern/$B}. When those are nested, a short word fills all memory.
var multiplying = lazyregexp.New(`\$\{[^}:/]*/.*\$`)

// arguments are the values of ARGs.
type arguments map[string]string

// expand returns "" for what cannot be part of an image's name.
func (a arguments) expand(lexer *shell.Lex, word string) string {
	if multiplying().MatchString(word) {
		return ""
	}
	value, _, err := lexer.ProcessWord(word, a)
	if err != nil || len(value) > maxName {
		return ""
	}
	return value
}

func (a arguments) Get(name string) (string, bool) {
	value, ok := a[name]
	return value, ok
}

func (a arguments) Keys() []string { return slices.Collect(maps.Keys(a)) }

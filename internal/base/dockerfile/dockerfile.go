// Package dockerfile reads Dockerfiles, with BuildKit's parser.
package dockerfile

import (
	"errors"
	"slices"
	"strings"
	"unicode"

	"github.com/moby/buildkit/frontend/dockerfile/parser"

	"github.com/drydock/drydock/internal/base/lazyregexp"
)

// File is a Dockerfile.
type File struct {
	Instructions []Instruction
	Escape       rune // A backslash, unless a directive makes it the backtick.
}

// Instruction is one of a Dockerfile's instructions.
type Instruction struct {
	Verb  string   // In upper case.
	Text  string   // All after the verb, on one line.
	Flags []string // Like --from=build.
	Args  []string // What follows the flags, split as this verb splits it.
	// It has the lines [Start:End], of which [Body:End] are its here-documents.
	Start, Body, End int
}

// Unlike a shell, BuildKit takes the shift in $((1 << 2)) for a here-document, and the ; in <<EOF; for part of
// its name. So it is shown those with marks in them, which are characters that Unicode keeps out of texts.
const shiftMark, endMark = "\uFDD0", " \uFDD1"

var (
	arithmetic   = lazyregexp.New(`\(\(.*?\)\)`)
	openerAndEnd = lazyregexp.New(`(<<-?[ \t]*(?:[\w.-]+|'[\w.-]+'|"[\w.-]+"))([;&|)>])`)
)

func mark(text string) string {
	text = arithmetic().ReplaceAllStringFunc(text, func(sum string) string { return strings.ReplaceAll(sum, "<<", shiftMark) })
	return openerAndEnd().ReplaceAllString(text, "${1}"+endMark+"${2}")
}

func unmark(text string) string {
	return strings.ReplaceAll(strings.ReplaceAll(text, shiftMark, "<<"), endMark, "")
}

// ErrEmpty is returned by Parse for a file that has at most comments.
var ErrEmpty = errors.New("it has no instruction")

// Parse reads a Dockerfile. It does not check that its verbs and flags exist.
func Parse(text string) (File, error) {
	parsed, err := parser.Parse(strings.NewReader(mark(text)))
	if err != nil && strings.Contains(err.Error(), "no instructions") { // The parser has no value to compare with.
		return File{}, ErrEmpty
	} else if err != nil {
		return File{}, err
	}
	f := File{Escape: parsed.EscapeToken}
	for _, node := range parsed.AST.Children {
		line := strings.TrimLeftFunc(node.Original, unicode.IsSpace)
		in := Instruction{
			Verb: strings.ToUpper(node.Value), Text: strings.TrimSpace(unmark(strings.TrimPrefix(line, node.Value))),
			Flags: node.Flags, Start: node.StartLine - 1, Body: node.EndLine, End: node.EndLine,
		}
		for _, document := range node.Heredocs {
			in.Body -= strings.Count(document.Content, "\n") + 1
		}
		for arg := node.Next; arg != nil; arg = arg.Next {
			in.Args = append(in.Args, unmark(arg.Value))
		}
		f.Instructions = append(f.Instructions, in)
	}
	return f, nil
}

// HasHeredocs reports whether here-documents follow the instruction.
func (in Instruction) HasHeredocs() bool { return in.Body < in.End }

// Stage returns the name that a FROM gives its stage, in lower case, or "".
func (in Instruction) Stage() string {
	if in.Verb == "FROM" && len(in.Args) == 3 && strings.EqualFold(in.Args[1], "AS") {
		return strings.ToLower(in.Args[2])
	}
	return ""
}

// Sources returns the patterns that a COPY or an ADD takes from the build's context.
func (in Instruction) Sources() []string {
	if !slices.Contains([]string{"COPY", "ADD"}, in.Verb) || len(in.Args) == 0 || in.origins() != nil {
		return nil
	}
	return in.Args[:len(in.Args)-1]
}

// origins returns the stages and images that COPY --from and RUN --mount name.
func (in Instruction) origins() (names []string) {
	for _, flag := range in.Flags {
		if name, ok := strings.CutPrefix(flag, "--from="); ok {
			names = append(names, name)
		} else if options, ok := strings.CutPrefix(flag, "--mount="); ok {
			for option := range strings.SplitSeq(options, ",") {
				if key, name, _ := strings.Cut(option, "="); strings.EqualFold(key, "from") {
					names = append(names, name)
				}
			}
		}
	}
	return names
}

// Package shell reads shell scripts, to see what they would run. It never runs one.
package shell

import (
	"errors"
	"io"
	"path"
	"runtime"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/drydock/drydock/internal/base/lazyregexp"
)

// wrappers run the command that follows them.
var wrappers = []string{"env", "exec", "time", "timeout", "nice", "command", "xargs", "xvfb-run", "npx", "bunx", "cross-env", "c8", "nyc"}

// runners are wrappers when their first argument is "run" or "exec".
var runners = []string{"uv", "poetry", "pipenv", "pdm", "hatch", "bundle"}

var wrapperArgument = lazyregexp.New(`^(-|\w+=|[\d.]+[smh]?$)`)

// Call is one command with its arguments, without quotes. A variable or a substitution reads as "$".
type Call []string

// Program is the base name of what the call runs.
func (c Call) Program() string {
	if len(c) == 0 {
		return ""
	}
	return path.Base(c[0])
}

// Unwrap returns the call that c runs through programs like env, npx and uv run.
func (c Call) Unwrap() Call {
	inner := c
	switch {
	case slices.Contains(wrappers, c.Program()):
		inner = c[1:]
	case slices.Contains(runners, c.Program()) && len(c) > 1 && (c[1] == "run" || c[1] == "exec"):
		inner = c[2:]
	default:
		return c
	}
	for len(inner) > 0 && wrapperArgument().MatchString(inner[0]) {
		inner = inner[1:]
	}
	if len(inner) == 0 {
		return c
	}
	return inner.Unwrap()
}

// Parse reads a script as bash would.
func Parse(script string) (*syntax.File, error) {
	return parse(script, syntax.LangBash)
}

const (
	// maxScript is the most that sh -c can be given. Its tree takes hundreds of times as much.
	maxScript = 128 << 10
	// maxFrames bounds the parser's recursion, which has no limit of its own. It is hundreds of levels.
	maxFrames = 5000
)

var errTooComplex = errors.New("the script is too long, or nests too deeply")

func parse(script string, language syntax.LangVariant) (*syntax.File, error) {
	if len(script) > maxScript {
		return nil, errTooComplex
	}
	return syntax.NewParser(syntax.Variant(language)).Parse(shallowReader{strings.NewReader(script)}, "")
}

// shallowReader fails when it is called from too deep in the stack. The parser reads a kilobyte at a time.
type shallowReader struct{ io.Reader }

func (r shallowReader) Read(p []byte) (int, error) {
	if runtime.Callers(maxFrames, make([]uintptr, 1)) > 0 {
		return 0, errTooComplex
	}
	return r.Reader.Read(p)
}

// IsPortable reports whether any sh can run the script.
func IsPortable(script string) bool {
	file, err := parse(script, syntax.LangPOSIX)
	return err == nil && !slices.ContainsFunc(CallsIn(file), func(c Call) bool {
		return slices.Contains([]string{"source", "[[", "shopt", "pushd", "popd", "declare"}, c[0]) || slices.Contains(c, "pipefail")
	})
}

// Calls returns every command in a script. If it cannot be parsed, each line is taken for one.
func Calls(script string) (calls []Call) {
	if file, err := Parse(script); err == nil {
		return CallsIn(file)
	}
	for line := range strings.Lines(script) {
		if words := strings.Fields(line); len(words) > 0 {
			calls = append(calls, words)
		}
	}
	return calls
}

// CallsIn returns every command below a node.
func CallsIn(root syntax.Node) (calls []Call) {
	syntax.Walk(root, func(node syntax.Node) bool {
		if expr, ok := node.(*syntax.CallExpr); ok && len(expr.Args) > 0 {
			var call Call
			for _, word := range expr.Args {
				call = append(call, literal(word.Parts))
			}
			calls = append(calls, call)
		}
		return true
	})
	return calls
}

func literal(parts []syntax.WordPart) string {
	var text strings.Builder
	for _, part := range parts {
		switch part := part.(type) {
		case *syntax.Lit:
			text.WriteString(part.Value)
		case *syntax.SglQuoted:
			text.WriteString(part.Value)
		case *syntax.DblQuoted:
			text.WriteString(literal(part.Parts))
		default:
			text.WriteByte('$')
		}
	}
	return text.String()
}

package ciconfig

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/drydock/drydock/internal/base/shell"
)

// alikeInEveryShell reports whether a script only starts programs, with plain words. CI runs its steps in bash, and
// much that sh accepts means something else there: [ a == a ], echo -e, {a,b}, &>. So all else gets bash.
func alikeInEveryShell(script string) bool {
	file, err := shell.Parse(script)
	if err != nil || !shell.IsPortable(script) {
		return false
	}
	alike := true
	syntax.Walk(file, func(node syntax.Node) bool {
		switch node := node.(type) {
		case nil, *syntax.File, *syntax.Word, *syntax.Assign, *syntax.DblQuoted, *syntax.DeclClause:
		case *syntax.Stmt:
			alike = alike && len(node.Redirs) == 0 && !node.Background
		case *syntax.BinaryCmd:
			alike = alike && node.Op == syntax.AndStmt
		case *syntax.CallExpr:
			alike = alike && (len(node.Args) == 0 || !slices.Contains(builtins, node.Args[0].Lit()))
		case *syntax.SglQuoted:
			alike = alike && !node.Dollar
		case *syntax.Lit:
			alike = alike && !strings.ContainsAny(node.Value, "{[") && !strings.Contains(node.Value, "**")
		case *syntax.ParamExp:
			alike = alike && node.Param != nil && !slices.Contains(bashVariables, node.Param.Value) && !strings.HasPrefix(node.Param.Value, "BASH")
		default:
			alike = false
		}
		return alike
	})
	return alike
}

var (
	builtins      = []string{"[", "test", "echo", "printf", "read", "set", "trap", "type", "ulimit", "kill", "eval", "exec", ".", "let", "mapfile", "readarray"}
	bashVariables = []string{"RANDOM", "OSTYPE", "HOSTNAME", "HOSTTYPE", "UID", "EUID", "SECONDS"}
)

package ciconfig

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"mvdan.cc/sh/v3/syntax"

	"github.com/drydock/drydock/internal/base/shell"
	"github.com/drydock/drydock/internal/build/ecosystem"
)

// role is what a statement is for. Of several commands in one, the highest role counts.
type role int

const (
	prints role = iota
	setsState
	other
	installs
	checks // Builds too: in setup, a build would be of the base commit.
	needsHost
	publishes
)

type rule struct {
	role    role
	command *regexp.Regexp
}

// rules are matched in order against a command's words, the first of them without its directory. They
// name only the tools that no ecosystem does.
var rules = sync.OnceValue(func() []rule {
	known := ecosystem.Known()
	oneOf := func(patterns []string, more string) string {
		return "(" + strings.Join(patterns, "|") + "|" + more + ")"
	}
	return []rule{
		{prints, regexp.MustCompile(`^(echo|printf|ls|pwd|cat|which|env|true|tee)( |$)|^\S+ (--version|-v|-V|version|env)$`)},
		{setsState, regexp.MustCompile(`^(cd|pushd|popd|set|unset|source|\.) `)},
		{needsHost, regexp.MustCompile(`^(sudo|apt|apt-get|apk|yum|dnf|brew|choco|docker|docker-compose|podman|systemctl|service)( |$)`)},
		{installs, regexp.MustCompile(`^` + oneOf(known.Installs, `composer install|dotnet restore|mix deps\.get|make (deps|setup|bootstrap|install-\S+)$`) + `( |$)`)},
		{publishes, regexp.MustCompile(`^(aws|gcloud|az|kubectl|helm|terraform|ssh|scp|rsync|gh|glab|twine|goreleaser|semantic-release|vercel|netlify|flyctl|heroku|codecov|coveralls|goveralls)( |$)|` +
			`^git (push|commit|tag)|^(` + oneOf(known.Publishers, `make|just|task|(ba)?sh`) + ` (run |-\S+ |[a-z]+ )*)?([\w.][\w./-]*[:_/-])?(deploy|publish|release|upload)([:_.-]\S*)?( |$)`)},
		{checks, regexp.MustCompile(`^` + oneOf(known.Checks, `dotnet (test|build)|mix (test|compile)|deno (test|lint|check)`) + `( |$)|` +
			`^(python[\d.]* -m )?(phpunit|ctest|cmake|shellcheck|bats|pre-commit)( |$)|^make( -\S+)*$|^git diff .*--(exit-code|quiet)|` +
			`^(` + oneOf(known.ScriptRunners, `make|just|task|turbo|nx|(ba)?sh|node|python[\d.]*`) + ` (\S+ )*)?(\S*[/:_.-])?(tests?|lint|checks?|typecheck|verify|ci|build|vet|spec|coverage|e2e)([:_.-]\S*)?( |$)`)},
	}
})

// statement is one command of a script, or one compound command.
type statement struct {
	text string
	role role
}

// split returns a script's statements, with a && b as two.
func split(script string) (statements []statement, err error) {
	file, err := shell.Parse(script)
	if err != nil {
		return nil, err
	}
	var add func(*syntax.Stmt)
	add = func(s *syntax.Stmt) {
		if both, ok := s.Cmd.(*syntax.BinaryCmd); ok && both.Op == syntax.AndStmt && !s.Negated && !s.Background {
			add(both.X)
			add(both.Y)
			return
		}
		var text strings.Builder
		_ = syntax.NewPrinter().Print(&text, s) // A builder takes every write.
		statements = append(statements, statement{strings.TrimSpace(text.String()), roleOf(s)})
	}
	for _, s := range file.Stmts {
		add(s)
	}
	return statements, nil
}

func roleOf(s *syntax.Stmt) role {
	switch command := s.Cmd.(type) {
	case *syntax.DeclClause, *syntax.FuncDecl:
		return setsState
	case *syntax.CallExpr:
		if len(command.Args) == 0 {
			return setsState
		}
	}
	most := prints
	if len(s.Redirs) > 0 {
		most = other
	}
	for _, call := range shell.CallsIn(s) {
		call = call.Unwrap()
		words, role := strings.Join(append([]string{call.Program()}, call[1:]...), " "), other
		if i := slices.IndexFunc(rules(), func(r rule) bool { return r.command.MatchString(words) }); i >= 0 {
			role = rules()[i].role
		}
		most = max(most, role)
	}
	return most
}

package ciconfig

import (
	"bytes"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"mvdan.cc/sh/v3/syntax"

	"github.com/drydock/drydock/internal/base/bounded"
	"github.com/drydock/drydock/internal/base/lazyregexp"
	"github.com/drydock/drydock/internal/base/shell"
	"github.com/drydock/drydock/internal/build/ecosystem"
)

// role is what a statement is for. Of several commands in one, the highest role counts.
type role int

const (
	prints role = iota
	setsState
	other
	getsManager
	besideThePoint
	rewrites
	installs
	checks // Builds too: in setup, a build would be of the base commit.
	needsHost
	publishes
)

type rule struct {
	role    role
	command *regexp.Regexp
}

// sideWords name work that says nothing of a change to the code, and often takes long.
const sideWords = `(docs?|documentation|website|site|storybook|bench|benchmarks?|fuzz|fuzzing|codeql|autofix)`

var sideWork = lazyregexp.New(`(?i)(^|[^a-z])` + sideWords + `([^a-z]|$)`)

const notAboutTheCode = "it is about documentation, a website, benchmarks, fuzzing or automatic fixes"

// isSideWork goes by the name of a job or a workflow.
func isSideWork(name string) bool {
	return sideWork().MatchString(name) && !looksLikeTests().MatchString(name)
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
		{getsManager, regexp.MustCompile(`^corepack |^npm (i|install|add)( -\S+)* (corepack|npm|pnpm|yarn)(@\S+)?( -\S+)*$`)},
		{installs, regexp.MustCompile(`^` + oneOf(known.Installs, `make (deps|setup|bootstrap|install-\S+)$`) + `( |$)`)},
		{publishes, regexp.MustCompile(`^(aws|gcloud|az|kubectl|helm|terraform|ssh|scp|rsync|gh|glab|twine|goreleaser|semantic-release|vercel|netlify|flyctl|heroku|codecov|coveralls|goveralls)( |$)|` +
			`^git (push|commit|tag)|^(` + oneOf(known.Publishers, `make|just|task|(ba)?sh`) + ` (run |-\S+ |[a-z]+ )*)?([\w.][\w./-]*[:_/-])?(deploy|publish|release|upload)([:_.-]\S*)?( |$)`)},
		{rewrites, regexp.MustCompile(`([ :]|--|[a-np-z]-)(fix|autofix|write|update-?[Ss]napshots?)( |$)|^gofmt .*-w|^rubocop .*(-[aA]|--auto-?correct)`)},
		{besideThePoint, regexp.MustCompile(`^(sphinx-build|mkdocs|docusaurus|vitepress|hugo|jekyll)( |$)| -(test\.)?(fuzz|bench)[= ]|` +
			`^` + oneOf(known.ScriptRunners, `make|just|task|turbo|nx|tox|nox`) + ` (\S+ )*(\S*[/:_.=-])?` + sideWords + `([/:_.-]\S*)?( |$)`)},
		{checks, regexp.MustCompile(`^` + oneOf(known.Checks, `(python[\d.]* -m )?pre-commit`) + `( |$)|^make( -\S+)*$|^` + oneOf(known.ScriptRunners, `yarn`) + ` (exec )?` + oneOf(known.Checks, `tap`) + `( |$)|` +
			`^git diff .*--(exit-code|quiet)|` +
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
		most = max(most, roleOfCall(call))
	}
	return most
}

// launcher matches a program that runs another, after options of its own.
var launcher = lazyregexp.New(`^((uv|poetry|pdm|pipenv|hatch|pipx) run|uvx|uv tool run|npx|bundle exec) `)

func roleOfCall(call shell.Call) role {
	const maxOptions = 20
	candidates := []shell.Call{call.Unwrap()}
	if launcher().MatchString(strings.Join(call, " ")) {
		candidates = nil
		for i := 1; i < min(len(call), maxOptions); i++ { // Which of its options take a value is not known.
			if !slices.Contains([]string{"--group", "--only-group", "--extra", "--with", "--from", "-p"}, call[i-1]) {
				candidates = append(candidates, call[i:].Unwrap())
			}
		}
	}
	for _, c := range candidates {
		words := strings.Join(append([]string{c.Program()}, c[1:]...), " ")
		for _, r := range rules() {
			// The words before a launcher's program are none, and must not be taken for one.
			if r.command.MatchString(words) && (len(candidates) == 1 || r.role != prints && c[0] != "run" && !strings.HasPrefix(c[0], "-")) {
				return r.role
			}
		}
	}
	return other
}

var scriptCall = lazyregexp.New(`^(?:npm|pnpm|yarn|bun)(?: run)? ([\w:.-]+)$`)

// roleBehind looks into the script of a package.json that a statement runs, whose name may hide that it is no check.
func (p *Proposal) roleBehind(st statement, dir string) role {
	m := scriptCall().FindStringSubmatch(st.text)
	if m == nil || st.role != checks {
		return st.role
	}
	var manifest struct{ Scripts map[string]string }
	_ = bounded.JSON(bytes.TrimPrefix(bounded.ReadFile(p.repository, path.Join(dir, "package.json"), maxFile), []byte("\uFEFF")), &manifest)
	most := prints
	for _, call := range shell.Calls(manifest.Scripts[m[1]]) {
		most = max(most, roleOfCall(call))
	}
	if most == rewrites || most == besideThePoint {
		return most
	}
	return st.role
}

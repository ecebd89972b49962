package suite

import (
	"cmp"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/kballard/go-shellquote"

	"github.com/drydock/drydock/internal/base/input"
	"github.com/drydock/drydock/internal/base/lazyregexp"
	"github.com/drydock/drydock/internal/sandbox"
	"github.com/drydock/drydock/pkg/order"
)

var (
	interpreter = lazyregexp.New(`^(.*/)?((ba|z|da)?sh|node|tsx|bun|python[\d.]*|ruby|perl|php)$`)
	// firstWords finds a script's program, and the word after it.
	firstWords = lazyregexp.New(`^\s*([\w./-]+)(?:[ \t]+([\w./-]+))?(?:[\s;&|]|$)`)
	// sibling finds what a script may be looking for beside itself, as in "$(dirname "$0")/lib.sh".
	sibling = lazyregexp.New(`(?:(?:[)}"]|\$\w+)/|(?:from |import |require\()['"]\./)((?:\.\./)*\w[\w.-]*)`)
)

// script passes the file that a command runs, itself or through an interpreter, to find, and puts the answer in its place.
func (l *loader) script(c order.Command, find func(word string) string) order.Command {
	words, at := slices.Clone(c.List), firstWords().FindStringSubmatchIndex(c.Script)
	if at != nil {
		words = strings.Fields(c.Script[:max(at[3], at[5])])
	}
	i := 0
	if len(words) > 1 && interpreter().MatchString(words[0]) {
		i = 1
	} else if len(words) == 0 || !strings.Contains(words[0], "/") {
		return c
	}
	found := find(words[i])
	if c.List != nil {
		words[i] = found
		return order.Command{List: words}
	} else if found == words[i] {
		return c
	}
	return order.Shell(c.Script[:at[2+2*i]] + shellquote.Join(found) + c.Script[at[3+2*i]:])
}

// isBeside reports whether a word is the path of a file beside the suite, that the workspace's directory lacks.
func (l *loader) isBeside(word, workspace string) bool {
	if _, err := os.Lstat(filepath.Join(workspace, word)); workspace != "" && err == nil {
		return false
	}
	info, err := os.Stat(l.path(word))
	return err == nil && info.Mode().IsRegular() && (!filepath.IsAbs(word) || order.Below(l.path(word), l.dir))
}

// scriptFinder returns a finder for script, which adds a script beside the suite to files.
func (l *loader) scriptFinder(field string, files *[]order.File, workspace string) func(string) string {
	return func(word string) string {
		if !l.isBeside(word, workspace) {
			return word
		}
		return l.give(field, l.path(word), files, true)
	}
}

// give adds a file or directory to files, and returns where a box finds it. Given paths lie as they do on
// this machine, so a script reaches the neighbours that it names.
func (l *loader) give(field, name string, files *[]order.File, isScript bool) string {
	if l.Mode == Shared && order.Below(name, l.Cwd) {
		return path.Join(sandbox.Workspace, name[len(l.Cwd):])
	}
	for _, f := range l.attach(field, name, name) {
		if isScript {
			f.Mode = 0o755
		}
		if !slices.ContainsFunc(*files, func(given order.File) bool { return given.Path == f.Path }) {
			*files = append(*files, f)
		}
	}
	if text, err := input.ReadFile(name); isScript && err == nil {
		for _, match := range sibling().FindAllSubmatch(text, 100) {
			// Never what a case hides, which lies in a directory.
			if other := filepath.Join(filepath.Dir(name), string(match[1])); other != l.Path && l.isBeside(other, "") {
				l.give(field, other, files, false)
			}
		}
	}
	return path.Join(order.GivenDir, name)
}

func (l *loader) bootstrap(field string, b *Bootstrap) *order.Bootstrap {
	if b == nil {
		return nil
	}
	made := &order.Bootstrap{Command: b.Command, Env: b.Env, Timeout: cmp.Or(b.Timeout, order.Duration(time.Duration(b.TimeoutMs)*time.Millisecond))}
	order.CheckCommand(&l.ps, field+".command", b.Command)
	if b.TimeoutMs < 0 {
		l.ps.Add(field+".timeoutMs", "cannot be negative")
	}
	find := l.scriptFinder(field+".command", &made.Files, "")
	if program := strings.TrimSpace(b.Command.Script); program != "" && (!strings.ContainsAny(program, " \t\n;&|<>$") || l.isBeside(program, "")) {
		made.Command = order.Command{List: []string{program}}
	}
	if made.Command.List != nil {
		made.Command = l.script(order.Command{List: slices.Concat(made.Command.List, b.Args)}, find)
	} else {
		made.Command = l.script(made.Command, find)
		if len(b.Args) > 0 {
			made.Command = order.Command{List: made.Command.Argv(b.Args...)}
		}
	}
	for i, arg := range made.Command.List {
		isPath := strings.HasPrefix(arg, "./") || strings.HasPrefix(arg, "../")
		if _, err := os.Stat(l.path(arg)); isPath && err == nil && l.path(arg) != l.dir {
			made.Command.List[i] = l.give(field+".args", l.path(arg), &made.Files, false)
		}
	}
	for i, name := range b.Files {
		l.give(input.Index(field+".files", i), l.path(name), &made.Files, false)
	}
	return made
}

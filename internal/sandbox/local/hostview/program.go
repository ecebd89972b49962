package hostview

import (
	"bufio"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/drydock/drydock/internal/sandbox/guest/jail"
)

// release matches a program that its own installer unpacked, with its helpers, in a directory named
// for its version.
var release = regexp.MustCompile(`^(.*/(?:versions|releases)/v?\d+\.\d[^/]*)/(?:bin/)?[^/]+$`)

// addRequested adds a program that a Spec names, and its interpreter.
func (b *builder) addRequested(path string) error {
	if !filepath.IsAbs(path) {
		return fmt.Errorf("program %s: the path must be absolute", path)
	}
	target := b.resolve(path, nil)
	if !executable(target) {
		return fmt.Errorf("program %s: it is not an executable file", path)
	}
	if !b.showable(target) {
		return fmt.Errorf("program %s: a sandbox can't see that directory; install the program elsewhere", path)
	}
	b.addProgram(path)
	// A toolchain's directory of programs is visible by now, and the rest of it must stay out.
	if m := release.FindStringSubmatch(target); m != nil && !b.visible(filepath.Dir(target)) {
		b.show(m[1])
	}
	if interpreter := interpreterOf(target); filepath.IsAbs(interpreter) {
		// A virtual environment's interpreter is a link that must stay in it.
		b.addSurroundings(b.resolve(filepath.Dir(interpreter), nil))
		b.addProgram(interpreter)
	}
	return nil
}

// addProgram shows an executable file with the package that it is part of.
func (b *builder) addProgram(path string) {
	target := b.resolve(path, nil)
	if !executable(target) || !b.showable(target) {
		return
	}
	b.reach(path)
	if b.visible(target) {
		return
	}
	// The outermost one, because dependencies are hoisted beside the package.
	if before, _, ok := strings.Cut(target, "/node_modules/"); ok {
		b.show(before + "/node_modules")
		return
	}
	b.addSurroundings(filepath.Dir(target))
	b.show(target)
}

// addSurroundings shows the toolchain whose programs are in dir, if it is one.
func (b *builder) addSurroundings(dir string) {
	if dir == "" {
		return
	}
	if e := b.classify(dir, b.managerRoots()); e.kind != "" && e.kind != programsKind && e.kind != systemKind {
		e.dir = dir
		b.addEntry(e)
	}
}

// followLinks shows the programs that the symlinks in dir lead to.
func (b *builder) followLinks(dir string) {
	if b.scanned[dir] {
		return
	}
	b.scanned[dir] = true
	entries, _ := os.ReadDir(dir)
	for _, e := range entries {
		if e.Type() != fs.ModeSymlink {
			continue
		}
		path := filepath.Join(dir, e.Name())
		if target, _ := os.Readlink(path); strings.Contains(target, "/") {
			b.addProgram(path)
		}
	}
}

// addToolVersions puts the user's default versions at the top of the box's file
// system, where asdf and mise look last.
func (b *builder) addToolVersions() {
	const name = "/.tool-versions"
	if versions, err := os.ReadFile(b.home + name); err == nil {
		b.nodes[name] = jail.Node{Kind: jail.File, Path: name, Data: string(versions)}
	}
}

func executable(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular() && info.Mode()&0o111 != 0
}

func interpreterOf(script string) string {
	f, err := os.Open(script)
	if err != nil {
		return ""
	}
	defer f.Close()
	line, _ := bufio.NewReader(io.LimitReader(f, 256)).ReadString('\n')
	if rest, ok := strings.CutPrefix(line, "#!"); ok {
		if words := strings.Fields(rest); len(words) > 0 {
			return words[0]
		}
	}
	return ""
}

// glob matches pattern below root, whose own name may hold any character.
func glob(root, pattern string) (paths []string) {
	if !strings.Contains(pattern, "*") {
		if path := filepath.Join(root, pattern); resolves(path) {
			return []string{path}
		}
		return nil
	}
	names, _ := doublestar.Glob(os.DirFS(root), pattern)
	for _, name := range names {
		paths = append(paths, filepath.Join(root, name))
	}
	return paths
}

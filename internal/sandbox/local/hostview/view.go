// Package hostview decides what a local box sees of the host.
//
// Nothing is visible unless it is named: the system directories, a list of
// files in /etc, and the toolchains found on PATH. Each appears read-only at
// its own path, with the symlinks that lead to it, so that paths recorded in
// scripts and virtual environments hold. Of a toolchain only the parts that
// hold programs are shown, never the directory around them.
package hostview

import (
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/drydock/drydock/internal/sandbox/guest/jail"
	"github.com/drydock/drydock/internal/sandbox/guest/wire"
)

// Host is the machine to look at.
type Host struct {
	// Getenv reads the environment that names the toolchains.
	Getenv func(string) string
	// Hide lists directories that stay invisible wherever they lie.
	Hide []string
}

// View is what a box sees.
type View struct {
	Nodes []jail.Node
	// Env holds PATH, and the variables by which toolchains find themselves.
	Env []string
	// Toolchains and Skipped describe what became of PATH, for people.
	Toolchains, Skipped []string
}

// reserved are the box's own directories, where nothing of the host can go.
var reserved = []string{wire.Workspace, wire.Artifacts, wire.Control, "/proc", "/dev"}

// builder collects a View. Every path that it keeps is free of symlinks.
type builder struct {
	getenv  func(string) string
	home    string
	hidden  []string
	nodes   map[string]jail.Node
	env     map[string]string
	scanned map[string]bool
	links
}

// View returns the view for a box that also runs programs.
func (h Host) View(programs []string) (View, error) {
	b := h.newBuilder()
	b.addSystem()
	var view View
	var path []string
	for _, entry := range b.classifyPath() {
		if entry.kind == "" {
			view.Skipped = append(view.Skipped, entry.dir)
			continue
		}
		b.addEntry(entry)
		path = append(path, entry.dir)
		if label := entry.kind + " " + entry.root; entry.kind != systemKind && !slices.Contains(view.Toolchains, label) {
			view.Toolchains = append(view.Toolchains, label)
		}
	}
	b.addNamedRoots()
	b.addStores()
	for _, program := range programs {
		if err := b.addRequested(program); err != nil {
			return View{}, err
		}
	}
	for _, dir := range append(slices.Clone(systemPath), dirsOf(programs)...) {
		if !slices.Contains(path, dir) && !strings.Contains(dir, ":") {
			path = append(path, dir)
		}
	}
	b.env["PATH"] = strings.Join(path, ":")
	for _, name := range slices.Sorted(maps.Keys(b.env)) {
		view.Env = append(view.Env, name+"="+b.env[name])
	}
	view.Nodes = b.finish()
	return view, nil
}

func dirsOf(paths []string) (dirs []string) {
	for _, path := range paths {
		dirs = append(dirs, filepath.Dir(path))
	}
	return dirs
}

func (h Host) newBuilder() *builder {
	b := &builder{getenv: h.Getenv, nodes: map[string]jail.Node{}, env: map[string]string{}, scanned: map[string]bool{}, links: links{}}
	if home := h.Getenv("HOME"); filepath.IsAbs(home) {
		b.home = b.resolve(home, nil)
	}
	for _, dir := range h.Hide {
		if dir, err := filepath.Abs(dir); err == nil {
			if dir = b.resolve(dir, nil); dir != "" {
				b.hidden = append(b.hidden, dir)
			}
		}
	}
	return b
}

// show makes path visible, unless it is missing or must not be seen.
func (b *builder) show(path string) {
	target := b.resolve(path, nil)
	if target == "" || !b.showable(target) {
		return
	}
	if target != path {
		b.reach(path)
	}
	b.nodes[target] = jail.Node{Kind: jail.Bind, Path: target, Data: target}
}

// reach adds the symlinks on the way to path, but not what it leads to.
func (b *builder) reach(path string) string {
	return b.resolve(path, func(link, target string) {
		if b.showable(link) {
			b.nodes[link] = jail.Node{Kind: jail.Symlink, Path: link, Data: target}
		}
	})
}

func (b *builder) showable(path string) bool {
	inside := func(dir string) bool { return within(path, dir) }
	around := func(dir string) bool { return within(dir, path) }
	return !slices.ContainsFunc(b.hidden, inside) && !slices.ContainsFunc(reserved, inside) &&
		!slices.ContainsFunc([]string{wire.Home, wire.Tmp, wire.Control, "/etc", "/var/tmp"}, around) &&
		(!around(b.home) || slices.Contains(systemDirs, path))
}

// mask covers a file, if the host has it, with one that holds content.
func (b *builder) mask(path, content string) {
	if target := b.resolve(path, nil); target != "" && b.visible(target) {
		if info, err := os.Stat(target); err == nil && info.Mode().IsRegular() {
			b.nodes[target] = jail.Node{Kind: jail.File, Path: target, Data: content}
		}
	}
}

// visible reports whether the host's path shows in the box so far.
func (b *builder) visible(path string) bool {
	for ; path != "/"; path = filepath.Dir(path) {
		if node, ok := b.nodes[path]; ok && node.Kind != jail.Symlink {
			return node.Kind == jail.Bind
		}
	}
	return false
}

// cover hides a directory that lies inside a visible one.
func (b *builder) cover(dir string) {
	if dir != "" && b.visible(filepath.Dir(dir)) {
		b.nodes[dir] = jail.Node{Kind: jail.Empty, Path: dir}
	}
}

// finish drops what a parent already shows, and puts parents first.
func (b *builder) finish() (nodes []jail.Node) {
	for _, dir := range b.hidden {
		b.cover(dir)
	}
	for _, path := range slices.Sorted(maps.Keys(b.nodes)) {
		node := b.nodes[path]
		if node.Kind == jail.File || node.Kind == jail.Empty || !b.visible(filepath.Dir(path)) {
			nodes = append(nodes, node)
		}
	}
	return nodes
}

// links remembers each path that was looked at, since most are on the way to many: its target if it is a
// symlink, and else "".
type links map[string]string

// resolve is filepath.EvalSymlinks for an absolute path, telling onLink of each
// symlink on the way. It returns "" if the path leads nowhere.
func (known links) resolve(path string, onLink func(link, target string)) string {
	const maxLinks = 40
	done, rest := "/", strings.Split(path, "/")
	for followed := 0; len(rest) > 0; {
		next := filepath.Join(done, rest[0])
		rest = rest[1:]
		if next == done {
			continue
		}
		target, seen := known[next]
		if !seen {
			var err error
			if target, err = os.Readlink(next); err != nil && !errors.Is(err, syscall.EINVAL) {
				return ""
			}
			known[next] = target
		}
		if target == "" {
			done = next
			continue
		}
		if followed++; followed > maxLinks {
			return ""
		}
		if onLink != nil {
			onLink(next, target)
		}
		if filepath.IsAbs(target) {
			done = "/"
		}
		rest = append(strings.Split(target, "/"), rest...)
	}
	return done
}

// within reports whether path is dir or lies below it.
func within(path, dir string) bool {
	return dir != "" && path != "" && (path == dir || dir == "/" || strings.HasPrefix(path, dir+"/"))
}

// resolves reports whether path leads to a file, through any symlinks.
func resolves(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

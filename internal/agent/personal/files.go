package personal

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/drydock/drydock/internal/base/input"
	"github.com/drydock/drydock/internal/base/lazyregexp"
	"github.com/drydock/drydock/pkg/order"
)

// What one agent is brought, and how many entries are looked at for it.
const (
	maxBytes   = 32 << 20
	maxEntries = 5000
)

// File is one of the user's files. Its Path is an order's: in the workspace, or in the home after ~/.
type File struct {
	Path       string
	Content    []byte
	Executable bool
}

// Files is what was found for an agent.
type Files struct {
	Files []File
	// Names has each place that gave a file, for people. Skipped has what could not be taken, and why.
	Names, Skipped []string
}

type gathering struct {
	Files
	places   Places
	checkout *checkout
	imports  []string
	taken    map[string]bool
	size     int
	entries  int
}

// Gather reads the user's files. It leaves out those that the run has already, by their paths.
func (p Places) Gather(project Project, given []string) Files {
	g := &gathering{places: p, checkout: project.open(), taken: map[string]bool{}}
	for _, name := range given {
		g.taken[name] = true
	}
	var wanted []string
	for _, name := range p.Home {
		wanted = append(wanted, order.HomePrefix+name)
	}
	for _, dir := range project.directories() {
		for _, name := range p.Project {
			wanted = append(wanted, path.Join(dir, name))
		}
	}
	for _, name := range wanted {
		g.takePlace(name)
	}
	for i := 0; i < len(g.imports); i++ { // It grows, since imports have their own.
		g.takePlace(g.imports[i])
	}
	return g.Files
}

func (g *gathering) takePlace(name string) {
	before := len(g.Files.Files)
	if below, inHome := strings.CutPrefix(name, order.HomePrefix); inHome {
		g.take(entry{name: name, source: g.places.onHost(below)})
	} else if g.checkout.top != "" {
		g.take(entry{name: name, source: filepath.Join(g.checkout.top, name)})
	}
	switch found := g.Files.Files[before:]; {
	case len(found) == 0:
	case found[0].Path == name:
		g.Names = append(g.Names, name)
	case len(found) == 1:
		g.Names = append(g.Names, found[0].Path)
	default:
		g.Names = append(g.Names, fmt.Sprintf("%s (%d files)", name, len(found)))
	}
}

// entry is a file or a directory that may be brought.
type entry struct {
	name   string // As a File's Path.
	source string // On this machine.
	// parents are the directories above it, resolved, up to its place.
	parents []string
	// isLinked says that a link is on the way, which need not be the user's.
	isLinked bool
}

// take adds a file, or what is in a directory.
func (g *gathering) take(e entry) {
	if g.taken[e.name] || e.source == "" || g.entries > maxEntries {
		return
	}
	g.taken[e.name] = true
	resolved, err := g.checkout.resolve(e.source)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) || errors.Is(err, errTheirLink) {
		return
	}
	switch g.entries++; {
	case err != nil:
	case g.entries > maxEntries:
		err = fmt.Errorf("it and all after it are beyond the first %d files", maxEntries)
	default:
		err = g.takeResolved(e, resolved)
	}
	if err != nil {
		g.Skipped = append(g.Skipped, fmt.Sprintf("%s: %v", e.name, err))
	}
}

func (g *gathering) takeResolved(e entry, resolved string) error {
	below, inHome := strings.CutPrefix(e.name, order.HomePrefix)
	if isUsersLink := inHome && slices.Contains(g.places.Home, below); resolved != e.source && !isUsersLink {
		if len(e.parents) > 0 && isInSkill(filepath.Dir(e.source)) && !isInSkill(resolved) {
			return errLeavesSkill
		}
		e.isLinked = true
	}
	e.source = resolved
	switch info, err := os.Stat(resolved); {
	case err != nil:
		return err
	case info.IsDir():
		return g.takeDirectory(e)
	case !info.Mode().IsRegular() || !inHome && !g.checkout.isOwn(e.name):
		return nil
	case e.isLinked && filepath.Ext(resolved) != ".md" && !isInSkill(resolved):
		return errStrays
	default:
		return g.takeFile(e.name, resolved, info)
	}
}

func (g *gathering) takeDirectory(dir entry) error {
	if slices.Contains(dir.parents, dir.source) {
		return nil
	}
	parents := append(slices.Clip(dir.parents), dir.source)
	entries, err := os.ReadDir(dir.source)
	for _, e := range entries {
		// Hidden files are where a skill keeps its keys and its history. The others are built for this machine.
		if !strings.HasPrefix(e.Name(), ".") && !slices.Contains([]string{"node_modules", "__pycache__", "venv"}, e.Name()) {
			g.take(entry{name: dir.name + "/" + e.Name(), source: filepath.Join(dir.source, e.Name()), parents: parents, isLinked: dir.isLinked})
		}
	}
	return err
}

func (g *gathering) takeFile(name, source string, info fs.FileInfo) error {
	if info.Size() > input.MaxBytes || g.size+int(info.Size()) > maxBytes {
		return fmt.Errorf("a file can have %d MiB, and all together %d MiB", input.MaxBytes>>20, maxBytes>>20)
	}
	content, err := os.ReadFile(source)
	if err != nil {
		return err
	}
	if home, err := os.UserHomeDir(); err == nil && path.Ext(name) == ".md" { // A box's home is elsewhere.
		content = []byte(strings.ReplaceAll(string(content), "@"+filepath.ToSlash(home)+"/", "@"+order.HomePrefix))
	}
	g.size += len(content)
	f := File{Path: name, Content: content, Executable: info.Mode()&0o100 != 0}
	g.Files.Files = append(g.Files.Files, f)
	if !g.checkout.isTheirs(source) { // As when an ignored CLAUDE.md links to the repository's AGENTS.md.
		g.imports = append(g.imports, importsOf(f)...)
	}
	return nil
}

// importPattern is how Claude Code and Gemini CLI have one file of instructions include another. Only Markdown is
// followed, so that no import brings a key.
var importPattern = lazyregexp.New(`(?:^|\s)@([^\s@/]\S*\.md)\b`)

// importsOf returns the files that f includes, of those in the home and in the project. A skill includes none: it may be a stranger's.
func importsOf(f File) (names []string) {
	if path.Ext(f.Path) != ".md" || strings.Contains(f.Path, "/skills/") || strings.Contains(f.Path, "/skill/") {
		return nil
	}
	for _, match := range importPattern().FindAllSubmatch(f.Content, maxEntries) {
		name := string(match[1])
		if !strings.HasPrefix(name, order.HomePrefix) {
			name = f.Path[:strings.LastIndexByte(f.Path, '/')+1] + name
		}
		below, inHome := strings.CutPrefix(name, order.HomePrefix)
		if below = path.Clean(below); !fs.ValidPath(below) || strings.HasPrefix(below, "~") {
			continue
		}
		if inHome {
			below = order.HomePrefix + below
		}
		names = append(names, below)
	}
	return names
}

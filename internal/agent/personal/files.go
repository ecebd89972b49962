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
	places  Places
	project Project
	taken   map[string]bool
	size    int
	entries int
}

// Gather reads the user's files. It leaves out those that the run has already, by their paths.
func (p Places) Gather(project Project, given []string) Files {
	g := &gathering{places: p, project: project, taken: map[string]bool{}}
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
	for i := 0; i < len(g.Files.Files); i++ { // It grows by the imports, which have their own.
		for _, name := range importsOf(g.Files.Files[i]) {
			g.takePlace(name)
		}
	}
	return g.Files
}

func (g *gathering) takePlace(name string) {
	before := len(g.Files.Files)
	g.take(name, nil)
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

// take adds a file, or what is in a directory. It follows links, by which people keep these among their dotfiles.
func (g *gathering) take(name string, parents []fs.FileInfo) {
	if g.taken[name] || g.entries > maxEntries {
		return
	}
	g.taken[name] = true
	source := g.project.onHost(name)
	if below, inHome := strings.CutPrefix(name, order.HomePrefix); inHome {
		source = g.places.onHost(below)
	}
	info, err := os.Stat(source)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return
	}
	switch g.entries++; {
	case err != nil:
	case g.entries > maxEntries:
		err = fmt.Errorf("it and all after it are beyond the first %d files", maxEntries)
	case info.IsDir():
		err = g.takeDirectory(name, source, info, parents)
	case info.Mode().IsRegular() && (strings.HasPrefix(name, order.HomePrefix) || g.project.isOwn(name)):
		err = g.takeFile(name, source, info)
	}
	if err != nil {
		g.Skipped = append(g.Skipped, fmt.Sprintf("%s: %v", name, err))
	}
}

func (g *gathering) takeDirectory(name, source string, info fs.FileInfo, parents []fs.FileInfo) error {
	if slices.ContainsFunc(parents, func(parent fs.FileInfo) bool { return os.SameFile(parent, info) }) {
		return nil
	}
	entries, err := os.ReadDir(source)
	for _, e := range entries {
		// Hidden files are where a skill keeps its keys and its history. The others are built for this machine.
		if !strings.HasPrefix(e.Name(), ".") && !slices.Contains([]string{"node_modules", "__pycache__", "venv"}, e.Name()) {
			g.take(name+"/"+e.Name(), append(slices.Clip(parents), info))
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
	g.Files.Files = append(g.Files.Files, File{Path: name, Content: content, Executable: info.Mode()&0o100 != 0})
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

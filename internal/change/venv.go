package change

import (
	"context"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/drydock/drydock/internal/sandbox"
)

// A virtual environment that is made in one of the project's own directories, as by "python -m venv .",
// shares bin and lib with the project. So it is left out file by file.
const (
	venvConfig = "pyvenv.cfg"
	venvPython = "bin/python"
	sharedVenv = "a virtual environment, with its files in bin, lib and elsewhere"
	// pipRecord ends the name of the list of files that a package has installed.
	pipRecord = ".dist-info/RECORD"
)

// venvFile matches what venv, virtualenv and uv make, from the environment's top.
var venvFile = regexp.MustCompile(`^(pyvenv\.cfg|CACHEDIR\.TAG|lib64|` +
	`bin/((python|pypy|pip)[-.\d]*t?|𝜋thon|(de)?activate(_this)?(\.\w+)?|Activate\.ps1|pydoc\.bat)|` +
	`(lib|lib64|include)/(python|pypy)\d[^/]*/.*|include/site/.*)$`)

// venvs is the virtual environments that share a directory with the project.
type venvs struct {
	tops      []string
	installed map[string]string // The top, for each file that a package put outside site-packages.
}

// topOf returns the environment that a new file belongs to, or "".
func (v venvs) topOf(name string) string {
	for _, top := range v.tops {
		if below, ok := strings.CutPrefix(name, top+"/"); (ok || top == ".") && venvFile.MatchString(below) {
			return top
		}
	}
	return v.installed[name]
}

// findVenvs looks in those directories above the entries that the base has.
func (c *capture) findVenvs(ctx context.Context, entries []sandbox.Entry) error {
	if c.rules.FilesOnly {
		return nil
	}
	paths := make([]string, len(entries))
	for i, e := range entries {
		paths[i] = e.Path
	}
	for dir := range Directories(paths) {
		shared, err := c.sharesWithVenv(dir)
		if err != nil {
			return err
		}
		if shared {
			c.venvs.tops = append(c.venvs.tops, dir)
		}
	}
	for _, name := range paths {
		if top := c.venvs.topOf(name); top != "" && strings.HasSuffix(name, pipRecord) {
			if err := c.readRecord(ctx, top, name); err != nil {
				return err
			}
		}
	}
	return c.forgetVenvIgnores(ctx)
}

func (c *capture) sharesWithVenv(dir string) (bool, error) {
	e, err := c.objects.entry(dir)
	if err != nil || e.Mode != modeDirectory {
		return false, err
	}
	config := path.Join(dir, venvConfig)
	tracked, err := c.objects.lookup(config)
	return !tracked.Exists() && c.has(config) && c.has(path.Join(dir, venvPython)), err
}

// readRecord notes a package's scripts and data, which have no names to be known by.
func (c *capture) readRecord(ctx context.Context, top, name string) error {
	record, err := c.readFile(ctx, name, maxRules)
	for line := range strings.Lines(string(record)) {
		if file, _, _ := strings.Cut(line, ","); strings.HasPrefix(file, "../") {
			c.venvs.installed[path.Join(name, "../..", file)] = top
		}
	}
	return err
}

// forgetVenvIgnores takes as not written the .gitignore that venv puts in place of the project's. It
// ignores everything, and so would hide each of the agent's new files.
func (c *capture) forgetVenvIgnores(ctx context.Context) error {
	for _, top := range c.venvs.tops {
		name := path.Join(top, ignoreFile)
		rules, err := c.readFile(ctx, name, maxRules)
		if err != nil {
			return err
		}
		if ignoresAll(rules) && !ignoresAll(c.snapshot.read(name, maxRules)) {
			delete(c.written, name)
		}
	}
	return nil
}

func ignoresAll(rules []byte) bool { return slices.Contains(strings.Split(string(rules), "\n"), "*") }

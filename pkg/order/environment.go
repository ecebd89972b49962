package order

import (
	"cmp"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/drydock/drydock/internal/base/input"
)

// Where a file's content comes from.
const (
	FileInline   = "inline"
	FileURL      = "url"
	FileSecret   = "secret"
	FileDocument = "document"
)

// HomePrefix starts the path of a file that goes in the sandbox's home, not its workspace.
const HomePrefix = "~/"

// maxArgument is the kernel's limit on one argument or variable, less room for its name.
const maxArgument = 127 << 10

var (
	variableName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)
	plainName    = regexp.MustCompile(`^[A-Za-z0-9_][A-Za-z0-9_.-]{0,99}$`)
)

// Environment is what is added to a workspace besides its source.
type Environment struct {
	Env          map[string]string `json:"env,omitempty" doc:"Variables for setup, the agent and the checks."`
	Files        []File            `json:"files,omitempty" doc:"Written before setup."`
	InitCommands []Command         `json:"initCommands,omitempty" doc:"Run in order, before setup."`
}

// File is a file to write in a sandbox.
type File struct {
	Path   string     `json:"path" doc:"Relative to the workspace, or to the home directory after ~/."`
	Mode   Mode       `json:"mode,omitempty" doc:"Permissions in octal. The default is 0644, and 0600 for a secret."`
	Source FileSource `json:"source"`
}

// FileSource says where a file's content comes from. Kind decides which other field applies.
type FileSource struct {
	Kind    string `json:"kind" enum:"inline,url,document,secret"`
	Content string `json:"content,omitempty"`
	URL     string `json:"url,omitempty"`
	Name    string `json:"name,omitempty"`
	ID      string `json:"id,omitempty"`
	SHA256  string `json:"sha256,omitempty" doc:"Set by Drydock: the document as it was when the order was admitted."`
}

// Mode is a file's permissions. It is always read as octal: 755, 0755 and 0o755 are the same.
type Mode fs.FileMode

// UnmarshalText implements encoding.TextUnmarshaler.
func (m *Mode) UnmarshalText(text []byte) error {
	n, err := strconv.ParseUint(strings.TrimPrefix(string(text), "0o"), 8, 9)
	if err != nil || n&0o400 == 0 {
		return fmt.Errorf(`%q is not a mode that its owner can read; write it in octal, like "0644" or "0755"`, input.Clip(string(text)))
	}
	*m = Mode(n)
	return nil
}

// MarshalText implements encoding.TextMarshaler.
func (m Mode) MarshalText() ([]byte, error) { return fmt.Appendf(nil, "%04o", uint32(m)), nil }

// Complete fills in the defaults and records what is wrong. prefix is empty or ends in a dot.
func (e *Environment) Complete(ps *input.Problems, prefix string) {
	checkVariables(ps, prefix+"env", e.Env)
	completeFiles(ps, prefix+"files", e.Files)
	checkCommands(ps, prefix+"initCommands", e.InitCommands)
}

func completeFiles(ps *input.Problems, field string, files []File) {
	for i := range files {
		f, at := &files[i], input.Index(field, i)
		name, inHome := strings.CutPrefix(strings.TrimPrefix(f.Path, "/workspace/"), HomePrefix)
		f.Path = cleanPath(ps, at+".path", name)
		if inHome {
			f.Path = HomePrefix + f.Path
		}
		mode := Mode(0o644)
		if ps.Choose(at+".source.kind", &f.Source.Kind, FileInline, FileURL, FileDocument, FileSecret) {
			applies := []string{"kind", "content"}
			switch f.Source.Kind {
			case FileURL:
				applies[1] = "url"
				checkHTTP(ps, at+".source.url", f.Source.URL)
			case FileDocument:
				applies = []string{"kind", "id", "sha256"}
				CheckName(ps, at+".source.id", f.Source.ID)
			case FileSecret:
				applies[1], mode = "name", 0o600
				CheckName(ps, at+".source.name", f.Source.Name)
			}
			ps.Only(at+".source", f.Source, "a source of kind "+f.Source.Kind, applies...)
		}
		f.Mode = cmp.Or(f.Mode, mode)
	}
}

// cleanPath returns the shortest spelling of a path that must stay inside its directory.
func cleanPath(ps *input.Problems, field, name string) string {
	clean := path.Clean(name)
	switch {
	case name == "":
		ps.Add(field, "required")
	case strings.Contains(name, `\`):
		ps.Add(field, "%q has a backslash; separate directories with /", input.Clip(name))
	case clean == "." || !fs.ValidPath(clean) || strings.ContainsRune(name, 0):
		ps.Add(field, "%q is not inside the workspace; write a relative path without ..", input.Clip(name))
	}
	return clean
}

// CheckName records a problem unless name can name a secret or another stored thing.
func CheckName(ps *input.Problems, field, name string) {
	if !plainName.MatchString(name) {
		ps.Add(field, "%q is not a name; use up to 100 letters, digits, _ . and -", input.Clip(name))
	}
}

func checkVariables(ps *input.Problems, field string, variables map[string]string) {
	for _, name := range slices.Sorted(maps.Keys(variables)) {
		checkVariable(ps, field+"."+input.Clip(name), name)
		checkArguments(ps, field+"."+input.Clip(name), variables[name])
	}
}

func checkVariable(ps *input.Problems, field, name string) {
	if !variableName.MatchString(name) {
		ps.Add(field, "%q is not a variable's name; use letters, digits and _", input.Clip(name))
	}
}

func checkCommands(ps *input.Problems, field string, commands []Command) {
	for i, c := range commands {
		CheckCommand(ps, input.Index(field, i), c)
	}
}

// CheckCommand records a problem unless c can be run.
func CheckCommand(ps *input.Problems, field string, c Command) {
	if c.IsZero() {
		ps.Add(field, "required; write a shell command, or a list of arguments")
	}
	if len(c.List) == 1 && strings.HasPrefix(c.List[0], "-") {
		ps.Add(field, "YAML reads [ … ] as a list; put quotes around the command, or write it with test")
	}
	checkArguments(ps, field, c.Argv()...)
}

func checkArguments(ps *input.Problems, field string, args ...string) {
	for _, arg := range args {
		if len(arg) > maxArgument || strings.ContainsRune(arg, 0) {
			ps.Add(field, "a program cannot be given a NUL or more than %d KiB in one piece; put the text in a file", maxArgument>>10)
		}
	}
}

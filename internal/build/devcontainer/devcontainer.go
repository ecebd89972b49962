// Package devcontainer reads a repository's devcontainer.json as a template.
//
// The file is the repository's, and so is not trusted. Only its image or Dockerfile, its variables and its
// create commands are taken. Nothing of the host's is: not its variables, and no file outside the checkout.
package devcontainer

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tailscale/hujson"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/drydock/drydock/internal/base/input"
	"github.com/drydock/drydock/pkg/order"
	"github.com/drydock/drydock/pkg/template"
)

// TemplateID is the id of the template that the file comes to.
const TemplateID = "devcontainer"

// maxBytes bounds the file, and a Dockerfile with all that it copies. They travel with each of a run's tasks.
const maxBytes = 128 << 10

const maxBrackets = 5000

// Environment is what a devcontainer.json comes to.
type Environment struct {
	File     string
	Template template.Template // Its Setup is the create commands.
	Ignored  []string          // The settings that would have changed the container.
}

// Unusable is the error for a file that is valid, but whose container cannot be made here.
type Unusable string

func (u Unusable) Error() string { return string(u) }

// ignored lists the settings that are never honoured, less those that only concern an editor.
var ignored = strings.Fields(`features initializeCommand postStartCommand postAttachCommand mounts workspaceMount workspaceFolder
	runArgs privileged capAdd securityOpt containerUser remoteUser appPort hostRequirements`)

type settings struct {
	Image             string
	Build             build
	DockerFile        string // With Context, an older spelling of Build's.
	Context           string
	DockerComposeFile any
	ContainerEnv      map[string]*value
	RemoteEnv         map[string]*value

	OnCreateCommand, UpdateContentCommand, PostCreateCommand commands
}

// commands is a script, a list of arguments, or an object of either. An object's run one by one, by name.
type commands []order.Command

func (c *commands) UnmarshalJSON(data []byte) error {
	var named map[string]order.Command
	if data[0] != '{' {
		data = slices.Concat([]byte(`{"":`), data, []byte("}"))
	}
	if json.Unmarshal(data, &named) != nil {
		return errors.New("a command is a string, a list of strings, or an object of those")
	}
	for _, name := range slices.Sorted(maps.Keys(named)) {
		*c = append(*c, named[name])
	}
	return nil
}

// Read returns a checkout's environment, or nil if it has no devcontainer.json. The checkout must let no
// symlink lead out of it. canBuild says whether its Dockerfile may be built.
func Read(checkout fs.FS, canBuild bool) (*Environment, error) {
	for _, pattern := range []string{".devcontainer/devcontainer.json", ".devcontainer.json", ".devcontainer/*/devcontainer.json"} {
		names, _ := fs.Glob(checkout, pattern)
		names = slices.DeleteFunc(names, func(name string) bool {
			info, err := fs.Stat(checkout, name)
			return err != nil || !info.Mode().IsRegular()
		})
		if len(names) > 1 {
			return nil, fmt.Errorf("%s: %w", pattern, Unusable("there are several, and none is the default"))
		} else if len(names) == 1 {
			e := &Environment{File: names[0]}
			if err := e.read(checkout, canBuild); err != nil {
				return nil, fmt.Errorf("%s: %w", e.File, err)
			}
			return e, nil
		}
	}
	return nil, nil
}

func (e *Environment) read(checkout fs.FS, canBuild bool) error {
	text, err := readText(checkout, e.File)
	if err != nil {
		return err
	}
	// The parser recurses without a limit, and comments keep it from being measured as JSON.
	if strings.Count(text, "[")+strings.Count(text, "{") > maxBrackets {
		return fmt.Errorf("it has more than %d lists and objects", maxBrackets)
	}
	data, err := hujson.Standardize([]byte(text + "\n"))
	if err != nil {
		return errors.New(strings.TrimPrefix(err.Error(), "hujson: "))
	} else if !utf8.Valid(data) { // Comments are gone by now, and may be in any encoding.
		return errors.New("it is not UTF-8 text; save it as UTF-8")
	}
	var s settings
	var given map[string]any
	err = json.Unmarshal(data, &given)
	if err == nil {
		err = json.Unmarshal(data, &s)
	}
	if err != nil {
		if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
			return fmt.Errorf("%s cannot be a JSON %s", cmp.Or(wrong.Field, "the file"), wrong.Value)
		}
		return err
	}
	e.Ignored = slices.DeleteFunc(slices.Clone(ignored), func(name string) bool {
		return slices.Contains([]string{"<nil>", "", "false", "[]", "map[]"}, fmt.Sprint(given[name]))
	})
	if len(s.Build.Options) > 0 {
		e.Ignored = append(e.Ignored, "build.options")
	}
	image, imageKnown := expand(s.Image, nil)
	t := template.Template{ID: TemplateID, Setup: slices.Concat(s.OnCreateCommand, s.UpdateContentCommand, s.PostCreateCommand)}
	s.Build.Dockerfile, s.Build.Context = cmp.Or(s.Build.Dockerfile, s.DockerFile), cmp.Or(s.Build.Context, s.Context)
	switch {
	case s.DockerComposeFile != nil:
		return Unusable("it needs Docker Compose")
	case s.Build.Dockerfile != "" && !canBuild:
		return Unusable("its Dockerfile needs a docker provider with allowBuilds, or DRYDOCK_ALLOW_BUILDS=true, since a build has the engine's network")
	case s.Build.Dockerfile != "":
		if t.Backend.Container, err = s.Build.gather(checkout, path.Dir(e.File)); err != nil {
			return err
		}
	case !imageKnown:
		return Unusable("its image is named by a variable of the host")
	case strings.TrimSpace(image) == "":
		return Unusable("it names neither an image nor a Dockerfile")
	default:
		t.Backend.Image = image
	}
	t.Env = e.variables(s)
	for i, c := range t.Setup {
		t.Setup[i].Script, _ = expand(c.Script, nil)
		for j, argument := range c.List {
			c.List[j], _ = expand(argument, nil)
		}
	}
	t.Setup = slices.DeleteFunc(t.Setup, order.Command.IsZero)
	if data, err = json.Marshal(t); err == nil {
		e.Template, err = template.Parse("", "", data)
	}
	if ps, ok := errors.AsType[input.Problems](err); ok { // Their lines are not those of the file.
		return fmt.Errorf("%s: %s", strings.TrimPrefix(ps[0].Field, "backend."), ps[0].Message)
	}
	return err
}

// readText reads UTF-8, or UTF-16 with a byte order mark.
func readText(checkout fs.FS, name string) (string, error) {
	data, err := readFile(checkout, name)
	if err == nil {
		data, _, err = transform.Bytes(unicode.BOMOverride(encoding.Nop.NewDecoder()), data)
	}
	return string(data), err
}

func readFile(checkout fs.FS, name string) ([]byte, error) {
	f, err := checkout.Open(name)
	if err != nil {
		return nil, fmt.Errorf("%s is not a file of the repository", input.Clip(name))
	}
	defer f.Close()
	data, err := io.ReadAll(io.LimitReader(f, maxBytes+1))
	if len(data) > maxBytes {
		return nil, Unusable(fmt.Sprintf("%s is larger than %d KiB", input.Clip(name), maxBytes>>10))
	}
	return data, err
}

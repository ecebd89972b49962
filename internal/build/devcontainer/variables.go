package devcontainer

import (
	"encoding/json"
	"errors"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/drydock/drydock/internal/agent"
	"github.com/drydock/drydock/internal/base/input"
	"github.com/drydock/drydock/internal/base/lazyregexp"
)

var (
	reference = lazyregexp.New(`\$\{(\w+)(?::([^:}]*))?(:[^}]*)?\}`)
	settable  = lazyregexp.New(`^[A-Za-z_]\w*$`)
	// reserved are how a box finds its home and reaches its proxy.
	reserved = lazyregexp.New(`^(HOME|TMPDIR|DRYDOCK_\w+|(?i:(HTTPS?|ALL|NO)_PROXY))$`)
)

// value is a string in the specification. People write numbers and booleans too, and editors let them.
type value string

func (v *value) UnmarshalJSON(data []byte) error {
	switch data[0] {
	case '"':
		return json.Unmarshal(data, (*string)(v))
	case '[', '{':
		return errors.New("the value of a variable or a build argument is a string, not a list or an object")
	}
	*v = value(data)
	return nil
}

// variables leaves out those whose value is not known before a box starts. Empty, or with a hole in it,
// such a one would hide the image's own.
func (e *Environment) variables(s settings) map[string]string {
	env := map[string]string{}
	layer := func(field string, values map[string]*value) {
		container := maps.Clone(env)
		for _, name := range slices.Sorted(maps.Keys(values)) {
			if values[name] == nil {
				delete(env, name)
			} else if text, known := expand(string(*values[name]), container); known && canSet(name, text) {
				env[name] = text
			} else {
				e.Ignored = append(e.Ignored, field+"."+input.Clip(name))
			}
		}
	}
	layer("containerEnv", s.ContainerEnv)
	layer("remoteEnv", s.RemoteEnv)
	return env
}

// canSet also refuses the like of PATH=$PATH:/x, which no shell is there to expand.
func canSet(name, text string) bool {
	return settable().MatchString(name) && !reserved().MatchString(name) && !agent.MovesHome(name) &&
		(!strings.Contains(text, "$") || !regexp.MustCompile(`\$\{?`+name+`\b`).MatchString(text))
}

// expand fills in the format's variables, and leaves any other. It is not known if it needed a variable of
// the host, which are all unset, or one of the image, which is left as a shell writes it.
func expand(text string, container map[string]string) (expanded string, known bool) {
	known = true
	expanded = reference().ReplaceAllStringFunc(text, func(whole string) string {
		parts := reference().FindStringSubmatch(whole)
		fallback, hasFallback := strings.CutPrefix(parts[3], ":")
		switch parts[1] {
		case "localEnv", "env":
			known = known && hasFallback
			return fallback
		case "localWorkspaceFolder", "containerWorkspaceFolder":
			return "/workspace"
		case "localWorkspaceFolderBasename", "containerWorkspaceFolderBasename", "devcontainerId":
			return "workspace"
		case "containerEnv":
			if value, set := container[parts[2]]; set {
				return value
			}
			known = false
			return "${" + parts[2] + "-" + fallback + "}"
		}
		return whole
	})
	return expanded, known
}

package agent

import (
	"cmp"
	"io/fs"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/drydock/drydock/internal/base/hostport"
	"github.com/drydock/drydock/internal/base/input"
	"github.com/drydock/drydock/pkg/order"
)

// ConfigFile is where users describe their own agents, in the data directory.
const ConfigFile = "agents.yaml"

// Config is the content of that file.
type Config struct {
	Agents []Agent `json:"agents" doc:"One with a built-in agent's name replaces it."`
}

// ParseConfig reads an agents.yaml. Its error is an input.Problems that carries name.
func ParseConfig(name string, data []byte) (Config, error) {
	var c Config
	file, err := input.Decode(name, data, &c)
	if err != nil {
		return Config{}, err
	}
	var ps input.Problems
	taken := []string{order.AgentCommand, order.AgentACP}
	for i := range c.Agents {
		a, field := &c.Agents[i], input.Index("agents", i)
		a.complete(&ps, field)
		if slices.Contains(taken, a.Name) {
			ps.Add(field+".name", "%q is taken; choose another name", a.Name)
		}
		taken = append(taken, a.Name)
	}
	return c, file.Locate(ps)
}

var variableName = regexp.MustCompile(`^[A-Za-z_]\w*$`)

func (a *Agent) complete(ps *input.Problems, field string) {
	a.Name, a.Format = strings.ToLower(strings.TrimSpace(a.Name)), cmp.Or(a.Format, Text)
	order.CheckName(ps, field+".name", a.Name)
	ps.Choose(field+".format", &a.Format, append(slices.Sorted(maps.Keys(formats)), Text)...)
	if len(a.Command) == 0 || a.Command[0] == "" || strings.Contains(a.Command[0], "/") && !filepath.IsAbs(a.Command[0]) {
		ps.Add(field+".command", "write a program on PATH, or an absolute path, and its arguments, like [my-agent, --yes]")
	}
	mentions := func(name string, args []string, mark string) {
		if args != nil && !strings.Contains(strings.Join(args, " "), mark) {
			ps.Add(field+"."+name, `write where the value goes, like [--%s, "{%s}"]`, name, strings.Trim(mark, "{}"))
		}
	}
	mentions("model", a.Model, "{model}")
	mentions("budget", a.Budget, "{cost}")
	mentions("prompt", a.Prompt, "{prompt")
	if a.Format == ACP && (a.Model != nil || a.Resume != nil || a.Prompt != nil) {
		ps.Add(field+".format", "acp carries the model, the prompt and the session itself; remove model, prompt and resume")
	}
	if a.Format == Text && strings.Contains(strings.Join(a.Resume, " "), "{session}") {
		ps.Add(field+".resume", "an agent that prints text names no session; write arguments that resume its latest, like [--continue]")
	}
	for i, host := range a.Hosts {
		if err := hostport.CheckPattern(host); err != nil {
			ps.Add(input.Index(field+".hosts", i), "%v", err)
		}
	}
	for i, glob := range a.Sessions {
		if glob = strings.TrimPrefix(glob, "!"); !belowHome(glob) || !doublestar.ValidatePattern(glob) {
			ps.Add(input.Index(field+".sessions", i), "write a glob below the home directory, like .my-agent/chats/**")
		}
	}
	for _, path := range slices.Concat(a.Personal.Home, a.Personal.Project) {
		if !belowHome(path) {
			ps.Add(field+".personal", "%q is not a relative path; write one like .my-agent/skills", input.Clip(path))
		}
	}
	checkVariables(ps, field+".inherit", a.Inherit...)
	checkSettings(ps, field, a.Env, a.Files)
	for i, c := range a.Credentials {
		c.check(ps, input.Index(field+".credentials", i))
		if slices.Contains(a.Inherit, c.Name) {
			ps.Add(field+".inherit", "%s is a credential, and must stay outside the sandbox; remove it here", c.Name)
		}
	}
}

func (c Credential) check(ps *input.Problems, field string) {
	if c.Name == "" && (c.Login == nil || c.Env == nil && c.Files == nil) {
		ps.Add(field+".name", "required, unless there is a login and an env or a file with {key}; write the variable that the agent reads its key from")
	}
	for _, name := range [][2]string{{".name", c.Name}, {".urlName", c.URLName}} {
		if name[1] != "" {
			checkVariables(ps, field+name[0], name[1])
		}
	}
	if _, err := parseBaseURL(c.URL); err != nil {
		ps.Add(field+".url", "%v", err)
	}
	if c.Path != "" && !strings.HasPrefix(c.Path, "/") {
		ps.Add(field+".path", "write it from the base URL down, like /v1/messages")
	}
	if c.Login != nil && (!strings.HasPrefix(c.Login.File, "~/") || c.Login.Token == "") {
		ps.Add(field+".login", "write its file and the token's field, like {file: ~/.my-agent/auth.json, token: tokens.access}")
	}
	checkSettings(ps, field, c.Env, c.Files)
}

func checkSettings(ps *input.Problems, field string, env, files map[string]string) {
	checkVariables(ps, field+".env", slices.Sorted(maps.Keys(env))...)
	for _, path := range slices.Sorted(maps.Keys(files)) {
		if !belowHome(path) {
			ps.Add(field+".files", "%q is not a path below the home directory; write one like .my-agent/settings.json", input.Clip(path))
		}
	}
}

func checkVariables(ps *input.Problems, field string, names ...string) {
	for _, name := range names {
		if !variableName.MatchString(name) {
			ps.Add(field, "%q is not a variable's name; use letters, digits and _", input.Clip(name))
		}
	}
}

func belowHome(path string) bool {
	return fs.ValidPath(path) && path != "." && !strings.HasPrefix(path, "~")
}

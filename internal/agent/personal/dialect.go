package personal

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/tailscale/hujson"

	"github.com/drydock/drydock/internal/agent/keychain"
	"github.com/drydock/drydock/internal/base/input"
)

// Dialect is how one agent keeps its MCP servers. Its paths are below a home.
type Dialect struct {
	// Files are JSON, or by their extension TOML. Of two with a server of one name, the later counts. A box gets the last.
	Files []string
	// Key is the member that holds the servers by name. ByProject, if set, is one that holds more for each directory.
	Key, ByProject string
	// Variables matches what the agent fills in. Its groups are called name, default and file.
	Variables string
	// Logins is a JSON file with the tokens of servers that use OAuth.
	Logins string
	// Keychain, if set, has that file's text on macOS.
	Keychain keychain.Item
	// Entry writes a server as the agent reads it.
	Entry func(Server) map[string]any
}

// Server is an MCP server: a program, or else a URL.
type Server struct {
	Name string

	Command []string
	Env     map[string]string

	URL     string
	SSE     bool // It speaks the older of the two protocols over HTTP.
	Headers map[string]string
	Login   *Login // Set if its Authorization came from one.

	// Options are the agent's own settings for it, such as which tools to offer.
	Options map[string]any

	filledSecrets []string          // What variables with a secret's name stood for.
	filled        map[string]string // The other variables that were filled in.
}

// definition has the fields of every dialect.
type definition struct {
	Type, URL, HTTPURL string
	Command            any // A program, or a list with its arguments.
	Args               []string
	Env, Environment   map[string]string
	Headers            map[string]string

	EnvVars        []string          `json:"env_vars"`
	HTTPHeaders    map[string]string `json:"http_headers"`
	EnvHTTPHeaders map[string]string `json:"env_http_headers"`
	BearerVariable string            `json:"bearer_token_env_var"`
}

// optionNames are the settings that are carried over. Those that narrow a server's tools must not be lost.
var optionNames = []string{"includeTools", "excludeTools", "enabled_tools", "disabled_tools", "timeout", "startup_timeout_sec", "tool_timeout_sec"}

// Find returns the user's server of this name, for work in a directory.
func (d Dialect) Find(places Places, dir, name string) (Server, error) {
	all := map[string]any{}
	for _, file := range d.Files {
		settings, err := readSettings(places.onHost(file))
		if err != nil {
			return Server{}, err
		}
		maps.Copy(all, child(settings, d.Key))
		maps.Copy(all, child(child(child(settings, d.ByProject), dir), d.Key))
	}
	fields := child(all, name)
	if len(all) == 0 {
		return Server{}, fmt.Errorf("%s has no MCP server; add it there first", places.onHost(d.Files[len(d.Files)-1]))
	} else if fields == nil {
		return Server{}, fmt.Errorf("you have no MCP server %q; %s", input.Clip(name), input.Suggest(name, slices.Sorted(maps.Keys(all))))
	}
	s, err := d.parse(name, fields, filepath.Dir(places.onHost(d.Files[0])))
	if err == nil && s.URL != "" {
		err = s.addLogin(places.onHost(d.Logins), d.Keychain)
	}
	if err != nil {
		return Server{}, fmt.Errorf("the MCP server %s: %w", name, err)
	}
	return s, nil
}

func child(parent map[string]any, key string) map[string]any {
	found, _ := parent[key].(map[string]any)
	return found
}

// readSettings returns nothing for a file that does not exist.
func readSettings(file string) (map[string]any, error) {
	data, err := os.ReadFile(file)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return decodeSettings(file, data)
}

func decodeSettings(file string, data []byte) (settings map[string]any, err error) {
	if path.Ext(file) == ".toml" {
		err = toml.Unmarshal(data, &settings)
	} else if data, err = hujson.Standardize(append(data, '\n')); err == nil {
		err = json.Unmarshal(data, &settings)
	}
	if err != nil { // It could quote a token.
		return nil, fmt.Errorf("%s is malformed; start the agent once, which says where", file)
	}
	return settings, nil
}

func (d Dialect) parse(name string, fields map[string]any, settingsDir string) (Server, error) {
	var def definition
	data, err := json.Marshal(fields)
	if err != nil || json.Unmarshal(data, &def) != nil {
		return Server{}, errors.New("its definition has a field of the wrong type")
	}
	s := Server{Name: name, SSE: def.Type == "sse", Env: map[string]string{}, Headers: map[string]string{}, Options: map[string]any{}}
	f := filler{dialect: d, settingsDir: settingsDir, others: map[string]string{}}
	s.URL = f.fill(cmp.Or(def.HTTPURL, def.URL))
	for _, word := range append(wordsOf(def.Command), def.Args...) {
		s.Command = append(s.Command, f.fill(word))
	}
	f.fillAll(s.Env, def.Env, def.Environment)
	f.fillAll(s.Headers, def.Headers, def.HTTPHeaders)
	for _, variable := range def.EnvVars {
		if value, isSet := os.LookupEnv(variable); isSet {
			s.Env[variable] = value
		}
	}
	for header, variable := range def.EnvHTTPHeaders {
		if os.Getenv(variable) != "" {
			s.Headers[header] = f.variable(variable)
		}
	}
	if def.BearerVariable != "" {
		s.Headers["Authorization"] = "Bearer " + f.variable(def.BearerVariable)
	}
	for _, option := range optionNames {
		if value, isSet := fields[option]; isSet {
			s.Options[option] = value
		}
	}
	s.filledSecrets, s.filled = f.secrets, f.others
	if f.err == nil && (s.URL == "") == (len(s.Command) == 0) {
		return Server{}, errors.New("it needs either a command or a URL")
	}
	return s, f.err
}

func wordsOf(command any) (words []string) {
	switch command := command.(type) {
	case string:
		return []string{command}
	case []any:
		for _, word := range command {
			words = append(words, fmt.Sprint(word))
		}
	}
	return words
}

// filler puts in what a definition takes from the user's variables and files.
type filler struct {
	dialect     Dialect
	settingsDir string
	secrets     []string
	others      map[string]string
	err         error
}

func (f *filler) fillAll(into map[string]string, sources ...map[string]string) {
	for _, source := range sources {
		for name, text := range source {
			into[name] = f.fill(text)
		}
	}
}

func (f *filler) fill(text string) string {
	if f.dialect.Variables == "" {
		return text
	}
	pattern := regexp.MustCompile(f.dialect.Variables)
	return pattern.ReplaceAllStringFunc(text, func(match string) string {
		groups := map[string]string{}
		for i, group := range pattern.FindStringSubmatch(match) {
			groups[pattern.SubexpNames()[i]] += group
		}
		if groups["file"] != "" {
			return f.file(groups["file"])
		}
		if fallback, has := strings.CutPrefix(groups["default"], ":-"); has && os.Getenv(groups["name"]) == "" {
			return fallback
		}
		return f.variable(groups["name"])
	})
}

func (f *filler) variable(name string) string {
	value, isSet := os.LookupEnv(name)
	if !isSet {
		f.err = cmp.Or(f.err, fmt.Errorf("it needs the variable %s; set it", name))
	}
	if isNamedSecret(name, value) {
		f.secrets = append(f.secrets, value)
	} else {
		f.others[name] = value
	}
	return value
}

// file is taken to hold a secret, which is what people keep out of their settings.
func (f *filler) file(name string) string {
	if below, inHome := strings.CutPrefix(name, "~/"); inHome {
		name = Places{}.onHost(below)
	} else if !filepath.IsAbs(name) {
		name = filepath.Join(f.settingsDir, name)
	}
	data, err := input.ReadFile(name)
	f.err = cmp.Or(f.err, err)
	value := strings.TrimSpace(string(data))
	if value != "" {
		f.secrets = append(f.secrets, value)
	}
	return value
}

// BoxFile is the file of a box's home that Write is for.
func (d Dialect) BoxFile() string { return d.Files[len(d.Files)-1] }

// Write returns a box's settings, which may be empty, with the servers in them.
func (d Dialect) Write(text string, servers []Server) (string, error) {
	settings := map[string]any{}
	if text != "" {
		var err error
		if settings, err = decodeSettings(d.BoxFile(), []byte(text)); err != nil {
			return "", err
		}
	}
	entries := map[string]any{}
	for _, s := range servers {
		entry := d.Entry(s)
		maps.Copy(entry, s.Options)
		entries[s.Name] = entry
	}
	settings[d.Key] = entries
	encode := json.Marshal
	if path.Ext(d.BoxFile()) == ".toml" {
		encode = toml.Marshal
	}
	data, err := encode(settings)
	return string(data), err
}

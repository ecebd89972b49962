// Package npmrc reads the host's npm settings: the global file, the user's file over it, and
// npm_config_* variables over both. A project's .npmrc is never read.
package npmrc

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
)

// Load returns every setting, with ${VAR} expanded.
func Load() (map[string]string, error) {
	env := map[string]string{}
	for _, pair := range os.Environ() {
		name, value, _ := strings.Cut(pair, "=")
		const prefix = "npm_config_"
		if len(name) <= len(prefix) || !strings.EqualFold(name[:len(prefix)], prefix) || value == "" {
			continue
		}
		key := name[len(prefix):]
		if !strings.HasPrefix(key, "//") {
			key = strings.ToLower(key[:1] + strings.ReplaceAll(key[1:], "_", "-"))
		}
		env[key] = value
	}

	userFile := env["userconfig"]
	if home, err := os.UserHomeDir(); userFile == "" && err == nil {
		userFile = filepath.Join(home, ".npmrc")
	}
	user, err := read(userFile)
	if err != nil {
		return nil, err
	}
	maps.Copy(user, env)
	all, err := read(globalFile(user))
	if err != nil {
		return nil, err
	}
	maps.Copy(all, user)
	return all, nil
}

func globalFile(settings map[string]string) string {
	if file := settings["globalconfig"]; file != "" {
		return file
	}
	prefix := settings["prefix"]
	if prefix == "" {
		node, err := exec.LookPath("node")
		if err != nil {
			return ""
		}
		if node, err = filepath.EvalSymlinks(node); err != nil {
			return ""
		}
		prefix = filepath.Dir(filepath.Dir(node))
	}
	file := filepath.Join(prefix, "etc", "npmrc")
	if _, err := os.Stat(file); err != nil && prefix == "/usr" {
		return "/etc/npmrc" // where distributions move it
	}
	return file
}

func read(file string) (map[string]string, error) {
	data, err := os.ReadFile(file)
	if err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, fs.ErrPermission) && !errors.Is(err, syscall.ENOTDIR) {
		return nil, fmt.Errorf("read npm settings: %w", err)
	}
	return Parse(string(data), os.Getenv), nil
}

// Parse reads the text of an .npmrc. The values of a list (key[]=…) are joined with newlines.
func Parse(text string, getenv func(string) string) map[string]string {
	settings := map[string]string{}
	variable := regexp.MustCompile(`\$\{[^${}]+\}`)
	expand := func(s string) string {
		return variable.ReplaceAllStringFunc(s, func(v string) string {
			return getenv(strings.TrimSuffix(v[2:len(v)-1], "?"))
		})
	}
	for line := range strings.Lines(text) {
		line = strings.TrimSpace(line)
		key, value, ok := strings.Cut(line, "=")
		if !ok || line[0] == '#' || line[0] == ';' {
			continue
		}
		key, value = expand(unquote(key)), expand(unquote(value))
		if list, ok := strings.CutSuffix(key, "[]"); ok {
			key, value = list, strings.TrimPrefix(settings[list]+"\n"+value, "\n")
		}
		settings[key] = value
	}
	return settings
}

func unquote(s string) string {
	s = strings.TrimSpace(s)
	if len(s) >= 2 && s[0] == s[len(s)-1] && (s[0] == '"' || s[0] == '\'') {
		var decoded string
		if json.Unmarshal([]byte(s), &decoded) == nil {
			return decoded
		}
		return s[1 : len(s)-1]
	}
	if i := strings.IndexAny(s, ";#"); i >= 0 {
		s = s[:i]
	}
	return strings.TrimSpace(s)
}

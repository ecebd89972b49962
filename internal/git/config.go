package git

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
)

// Setting is one line of configuration. Git lower-cases a key's first and last parts.
type Setting struct{ Key, Value string }

// Config is settings in the order git reads them.
type Config []Setting

// ParseConfig reads the output of git config --list -z.
func ParseConfig(out []byte) Config {
	var c Config
	for entry := range strings.SplitSeq(string(out), "\x00") {
		key, value, ok := strings.Cut(entry, "\n")
		if !ok {
			value = "true"
		}
		if key != "" {
			c = append(c, Setting{key, value})
		}
	}
	return c
}

// Lookup returns the value that wins for key.
func (c Config) Lookup(key string) (string, bool) {
	for _, s := range slices.Backward(c) {
		if s.Key == key {
			return s.Value, true
		}
	}
	return "", false
}

// Get is Lookup, with "" for a key that is not set.
func (c Config) Get(key string) string {
	value, _ := c.Lookup(key)
	return value
}

// Bool reports whether key is set to one of git's words for true.
func (c Config) Bool(key string) bool {
	return slices.Contains([]string{"true", "yes", "on", "1"}, strings.ToLower(c.Get(key)))
}

// Env returns the variables that give c to git without showing it in the list of processes.
func (c Config) Env() []string {
	env := []string{fmt.Sprintf("GIT_CONFIG_COUNT=%d", len(c))}
	for i, s := range c {
		env = append(env, fmt.Sprintf("GIT_CONFIG_KEY_%d=%s", i, s.Key), fmt.Sprintf("GIT_CONFIG_VALUE_%d=%s", i, s.Value))
	}
	return env
}

// UserConfig returns the configuration that the user's own git would see in r. It only reads it:
// the caller picks the settings that its job should obey.
func (r Repo) UserConfig(ctx context.Context) (Config, error) {
	env := []string{"GIT_CONFIG_NOSYSTEM", "GIT_CONFIG_GLOBAL"}
	for _, pair := range os.Environ() {
		name, _, _ := strings.Cut(pair, "=")
		if name == "HOME" || name == "XDG_CONFIG_HOME" || strings.HasPrefix(name, "GIT_CONFIG_") && name != "GIT_CONFIG_PARAMETERS" {
			env = append(env, pair)
		}
	}
	out, err := r.With(env...).Output(ctx, nil, "config", "--list", "-z")
	if err != nil {
		return nil, fmt.Errorf("read your git configuration: %w", err)
	}
	c := ParseConfig(out)
	return c[:max(0, len(c)-len(settings)/2)], nil // the last are this package's own
}

// rewrite applies the url.<base>.<variable> whose value is the longest prefix of address.
func (c Config) rewrite(address, variable string) (string, bool) {
	result, longest := address, -1
	for _, s := range c {
		base, isURL := strings.CutPrefix(s.Key, "url.")
		base, isRule := strings.CutSuffix(base, "."+variable)
		if rest, ok := strings.CutPrefix(address, s.Value); ok && isURL && isRule && len(s.Value) > longest {
			result, longest = base+rest, len(s.Value)
		}
	}
	return result, longest >= 0
}

// forRemotes returns the settings that say how to reach a server and sign in to it.
func (c Config) forRemotes() Config {
	return slices.DeleteFunc(slices.Clone(c), func(s Setting) bool {
		section, _, _ := strings.Cut(s.Key, ".")
		return section != "credential" && section != "http" && section != "ssh" && s.Key != "core.sshcommand" && s.Key != "core.askpass"
	})
}

// userEnv is the user's environment, which credential helpers and ssh need, less what would change
// git's own behaviour or take it around the relay.
func userEnv() []string {
	return slices.DeleteFunc(os.Environ(), func(pair string) bool {
		name, _, _ := strings.Cut(pair, "=")
		if strings.HasPrefix(name, "GIT_") {
			return !strings.HasPrefix(name, "GIT_SSH") && !strings.HasPrefix(name, "GIT_SSL_") && name != "GIT_ASKPASS" && name != "GIT_EXEC_PATH"
		}
		return name == "LC_ALL" || name == "LANGUAGE" || strings.EqualFold(name, "NO_PROXY")
	})
}

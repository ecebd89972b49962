package mirrors

import (
	"cmp"
	"maps"
	"net/url"
	"os"
	"strings"

	"github.com/pelletier/go-toml/v2"
)

func (l *learner) pip() {
	settings := map[string]string{}
	if own := os.Getenv("PIP_CONFIG_FILE"); own != os.DevNull {
		for _, file := range []string{
			l.inRoot("etc/xdg/pip/pip.conf"), l.inRoot("etc/pip.conf"), l.inHome(".pip/pip.conf"),
			l.inHome("Library/Application Support/pip/pip.conf"), l.inConfig("pip/pip.conf"), own,
		} {
			maps.Copy(settings, parseINI(l.read(file)))
		}
	}
	carry := func(variable, key string, record func(string) string) {
		value := cmp.Or(os.Getenv(variable), settings["install."+key], settings["global."+key])
		l.setenv(variable, strings.Join(forBox(strings.Fields(value), record), " "))
	}
	carry("PIP_INDEX_URL", "index-url", l.mirror)
	carry("PIP_EXTRA_INDEX_URL", "extra-index-url", l.mirror)
	carry("PIP_TRUSTED_HOST", "trusted-host", func(host string) string { return host })
}

// parseINI reads Python's dialect, in which an indented line continues a value. Keys are section.name.
func parseINI(text string) map[string]string {
	settings := map[string]string{}
	var section, key string
	var indent int
	for raw := range strings.Lines(text) {
		line, depth := strings.TrimSpace(raw), len(raw)-len(strings.TrimLeft(raw, " \t"))
		switch at := strings.IndexAny(line, "=:"); {
		case line == "" || line[0] == '#' || line[0] == ';':
		case key != "" && depth > indent:
			settings[key] += "\n" + line
		case line[0] == '[':
			section, key = strings.Trim(line, "[]"), ""
		case at > 0:
			key, indent = section+"."+strings.ReplaceAll(strings.ToLower(strings.TrimSpace(line[:at])), "_", "-"), depth
			settings[key] = strings.TrimSpace(line[at+1:])
		}
	}
	return settings
}

// uv does not inherit pip's index: on the host it wouldn't, and another index makes uv.lock stale.
func (l *learner) uv() {
	main := cmp.Or(os.Getenv("UV_DEFAULT_INDEX"), os.Getenv("UV_INDEX_URL"))
	others := strings.Fields(os.Getenv("UV_INDEX") + " " + os.Getenv("UV_EXTRA_INDEX_URL"))
	for _, file := range []string{cmp.Or(os.Getenv("UV_CONFIG_FILE"), l.inConfig("uv/uv.toml")), l.inRoot("etc/uv/uv.toml")} {
		var config struct {
			IndexURL string   `toml:"index-url"`
			Extra    []string `toml:"extra-index-url"`
			Index    []struct {
				Name, URL         string
				Default, Explicit bool
			}
		}
		if toml.Unmarshal([]byte(l.read(file)), &config) != nil {
			l.malformed(file, "TOML")
			continue
		}
		for _, index := range config.Index {
			entry := strings.TrimPrefix(index.Name+"=", "=") + index.URL
			switch {
			case index.Default:
				main = cmp.Or(main, entry)
			case index.Explicit: // used only by a project that names it
				l.uvIndex(entry)
			default:
				others = append(others, entry)
			}
		}
		main, others = cmp.Or(main, config.IndexURL), append(others, config.Extra...)
	}
	l.setenv("UV_DEFAULT_INDEX", l.uvIndex(main))
	l.setenv("UV_INDEX", strings.Join(forBox(others, l.uvIndex), " "))
}

// uvIndex is mirror for URL or NAME=URL. A name may have its credential in variables.
func (l *learner) uvIndex(entry string) string {
	name, address, _ := strings.Cut(entry, "=")
	u := parseURL(address)
	if u == nil || strings.Contains(name, ":") {
		return l.mirror(entry)
	}
	variable := "UV_INDEX_" + strings.ToUpper(strings.NewReplacer("-", "_", ".", "_").Replace(name))
	if password := os.Getenv(variable + "_PASSWORD"); password != "" {
		u.User = url.UserPassword(os.Getenv(variable+"_USERNAME"), password)
	}
	return name + "=" + l.mirror(u.String())
}

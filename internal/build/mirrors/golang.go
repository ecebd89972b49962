package mirrors

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"
)

func (l *learner) golang() {
	file := os.Getenv("GOENV")
	if dir, err := os.UserConfigDir(); file == "" && err == nil {
		file = filepath.Join(dir, "go", "env")
	}
	saved := map[string]string{}
	if file != "off" {
		for line := range strings.Lines(l.read(file)) {
			name, value, _ := strings.Cut(strings.TrimSpace(line), "=")
			saved[name] = value
		}
	}
	get := func(name string) string { return cmp.Or(os.Getenv(name), saved[name]) }

	// The separators stay, since "," and "|" fall through on different errors.
	var proxies string
	for rest := get("GOPROXY"); rest != ""; {
		entry, separator := rest, ""
		if i := strings.IndexAny(rest, ",|"); i >= 0 {
			entry, separator = rest[:i], rest[i:i+1]
		}
		rest = rest[len(entry)+len(separator):]
		if entry = strings.TrimSpace(entry); entry != "direct" && entry != "off" {
			entry = l.mirror(withScheme(entry))
		}
		if entry != "" {
			proxies += entry + separator
		}
	}
	l.setenv("GOPROXY", strings.TrimRight(proxies, ",|"))

	switch sumdb := strings.Fields(get("GOSUMDB")); {
	case len(sumdb) == 2: // name+key URL
		l.setenv("GOSUMDB", strings.TrimSpace(sumdb[0]+" "+l.mirror(withScheme(sumdb[1]))))
	case len(sumdb) == 1:
		if name, _, _ := strings.Cut(sumdb[0], "+"); name != "off" {
			l.mirror(withScheme(name))
		}
		l.setenv("GOSUMDB", sumdb[0])
	}
	for _, name := range []string{"GOPRIVATE", "GONOPROXY", "GONOSUMDB", "GOINSECURE"} {
		l.setenv(name, get(name))
	}
}

func withScheme(address string) string {
	if strings.Contains(address, ":/") {
		return address
	}
	return "https://" + address
}

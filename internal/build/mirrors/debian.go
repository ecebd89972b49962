package mirrors

import (
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// debian gives the box nothing: one that sees the host's /etc has these files, and an image has its own.
func (l *learner) debian() {
	withDir := func(name string, extensions ...string) (text string) {
		text = l.read(l.inRoot(name))
		entries, _ := os.ReadDir(l.inRoot(name + ".d"))
		for _, e := range entries {
			if slices.Contains(extensions, filepath.Ext(e.Name())) {
				text += "\n\n" + l.read(filepath.Join(l.inRoot(name+".d"), e.Name()))
			}
		}
		return text
	}
	logins := parseNetrc(withDir("etc/apt/auth.conf", ".conf"))
	for _, source := range parseAptSources(withDir("etc/apt/sources.list", ".list", ".sources")) {
		addresses := []string{source}
		if list, ok := strings.CutPrefix(source, "mirror+file:"); ok {
			addresses = strings.Fields(withoutComments(l.read(l.inRoot(list))))
		}
		for _, address := range addresses {
			u := parseURL(address)
			if u == nil {
				continue
			}
			// As in apt, a machine with no scheme is for https only.
			i := slices.IndexFunc(logins, func(n login) bool { return n.serves(u) && (u.Scheme == "https" || strings.Contains(n.machine, "://")) })
			if i >= 0 && u.User == nil {
				u.User = url.UserPassword(logins[i].user, logins[i].password)
			}
			l.mirror(u.String())
		}
	}
}

func withoutComments(text string) string {
	var kept strings.Builder
	for line := range strings.Lines(text) {
		if !strings.HasPrefix(strings.TrimSpace(line), "#") {
			kept.WriteString(line)
		}
	}
	return kept.String()
}

// parseAptSources returns the URIs of one-line entries and of enabled deb822 stanzas.
func parseAptSources(text string) []string {
	var all, stanza []string
	var field string
	enabled := true
	for line := range strings.Lines(withoutComments(text) + "\n\n") {
		words := strings.Fields(line)
		switch {
		case len(words) == 0:
			if enabled {
				all = append(all, stanza...)
			}
			stanza, field, enabled = nil, "", true
			continue
		case words[0] == "deb" || words[0] == "deb-src":
			if len(words) > 1 && words[1][0] == '[' {
				_, rest, _ := strings.Cut(line, "]")
				words = strings.Fields("deb " + rest)
			}
			all = append(all, words[1:min(2, len(words))]...)
			continue
		case line[0] != ' ' && line[0] != '\t':
			field, line, _ = strings.Cut(line, ":")
		}
		switch strings.ToLower(field) {
		case "uris":
			stanza = append(stanza, strings.Fields(line)...)
		case "enabled":
			enabled = !slices.Contains([]string{"no", "false"}, strings.ToLower(strings.TrimSpace(line)))
		}
	}
	return all
}

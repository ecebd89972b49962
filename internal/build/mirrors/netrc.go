package mirrors

import (
	"net/url"
	"strings"
)

// login is one machine of a .netrc, or of apt's auth.conf, where it may have a scheme and a path.
type login struct{ machine, user, password string }

func (n login) serves(u *url.URL) bool {
	machine, ok := strings.CutPrefix(n.machine, u.Scheme+"://")
	host, path, _ := strings.Cut(machine, "/")
	return (ok || !strings.Contains(machine, "://")) && n.password != "" &&
		(strings.EqualFold(host, u.Host) || strings.EqualFold(host, u.Hostname())) && strings.HasPrefix(u.Path+"/", "/"+path)
}

// parseNetrc leaves out the default entry, whose password would go to every mirror.
func parseNetrc(text string) []login {
	var words []string
	inMacro := false
	for line := range strings.Lines(text) {
		switch fields := strings.Fields(line); {
		case len(fields) == 0:
			inMacro = false
		case inMacro || strings.HasPrefix(fields[0], "#"):
		case fields[0] == "macdef":
			inMacro = true
		default:
			words = append(words, fields...)
		}
	}
	var logins []login
	current := new(login)
	for i := 0; i < len(words)-1; i++ {
		value := words[i+1]
		if len(value) > 1 && value[0] == '"' && value[len(value)-1] == '"' {
			value = value[1 : len(value)-1]
		}
		switch words[i] {
		case "default":
			current = new(login)
			continue
		case "machine":
			logins = append(logins, login{machine: value})
			current = &logins[len(logins)-1]
		case "login":
			current.user = value
		case "password":
			current.password = value
		case "account":
		default:
			continue
		}
		i++
	}
	return logins
}

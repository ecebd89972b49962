package git

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/url"
	"path"
	"strings"
	"unicode"
)

// Address is where a repository is on the network. It prints without its credentials.
type Address struct {
	Scheme string // https, http, ssh or git
	Host   string
	Port   string // "" for the scheme's own
	Path   string // unescaped; in an scp-style address it may be relative
	User   string // for ssh the account; otherwise a credential

	password string
	scp      bool
}

// IsPath reports whether git would read repository as a path on this machine.
func IsPath(repository string) bool {
	if len(repository) >= 7 && strings.EqualFold(repository[:7], "file://") {
		return true
	}
	before, _, found := strings.Cut(repository, ":")
	return repository != "" && (!found || strings.Contains(before, "/"))
}

// ParseAddress reads an https, http, ssh, git or scp-style address. It refuses paths, remote helpers
// such as ext::, and anything that a program could take for an option.
func ParseAddress(text string) (Address, error) {
	a, err := parseAddress(text)
	if err != nil {
		// What could not be parsed cannot be trusted to show where its password ends.
		if at := strings.LastIndex(text, "@"); at >= 0 {
			text = "…" + text[at:]
		}
		return Address{}, fmt.Errorf("%q %w; write it like https://example.com/org/repo or git@example.com:org/repo", text, err)
	}
	return a, nil
}

func parseAddress(text string) (a Address, _ error) {
	scheme, rest, _ := strings.Cut(text, ":")
	switch {
	case IsPath(text):
		return a, errors.New("is a path")
	case strings.HasPrefix(rest, ":") && !strings.Contains(scheme, "["):
		return a, errors.New("names a remote helper")
	case strings.HasPrefix(rest, "//"):
		u, err := url.Parse(text)
		if err != nil || u.RawQuery != "" || u.Fragment != "" {
			return a, errors.New("is not a repository's URL")
		}
		a = Address{Scheme: u.Scheme, Host: u.Hostname(), Port: u.Port(), Path: u.Path, User: u.User.Username()}
		a.password, _ = u.User.Password()
		if a.Scheme == "git+ssh" || a.Scheme == "ssh+git" {
			a.Scheme = "ssh"
		}
	default:
		a = Address{Scheme: "ssh", Host: scheme, Path: rest, scp: true}
		if host, rest, ok := strings.Cut(text, "]:"); ok && strings.Contains(scheme, "[") {
			a.Host, a.Path = strings.Replace(host, "[", "", 1), rest
		}
		if user, host, ok := strings.Cut(a.Host, "@"); ok {
			a.User, a.Host = user, host
		}
		if before, _, ok := strings.Cut(a.Path, "@"); ok && !strings.Contains(before, "/") {
			return a, errors.New("has a password and no scheme")
		}
	}
	switch {
	case defaultPort(a.Scheme) == "":
		return a, errors.New("has a scheme that is not supported")
	case a.Host == "" || !plainWord(a.Host) && net.ParseIP(a.Host) == nil:
		return a, errors.New("has no usable host")
	case !a.isHTTP() && (!plainWord(a.User) || a.Path == "" || strings.HasPrefix(strings.TrimLeft(a.Path, "/"), "-")):
		return a, errors.New("has no usable account or path")
	case a.scp && (a.Path[0] == ':' || strings.HasPrefix(a.Path, "//")), strings.ContainsFunc(a.Path+a.User+a.password, unicode.IsControl):
		return a, errors.New("has characters that no address has")
	}
	return a, nil
}

// plainWord is strict because ssh configurations hand host and user names to a shell.
func plainWord(s string) bool {
	return !strings.HasPrefix(s, "-") && !strings.ContainsFunc(s, func(r rune) bool {
		return r > unicode.MaxASCII || !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("-_.+", r)
	})
}

func defaultPort(scheme string) string {
	return map[string]string{"https": "443", "http": "80", "ssh": "22", "git": "9418"}[scheme]
}

func (a Address) isHTTP() bool { return a.Scheme == "https" || a.Scheme == "http" }

// HostPort returns host:port, with the scheme's port if none was written.
func (a Address) HostPort() string {
	return net.JoinHostPort(a.Host, cmp.Or(a.Port, defaultPort(a.Scheme)))
}

func (a Address) authority() string {
	return strings.TrimSuffix(net.JoinHostPort(a.Host, a.Port), ":")
}

func (a Address) String() string {
	u := url.URL{Scheme: a.Scheme, Host: a.authority(), Path: a.Path}
	switch {
	case a.scp:
		return strings.TrimPrefix(a.User+"@", "@") + u.Host + ":" + a.Path
	case a.Scheme == "ssh" && a.User != "":
		u.User = url.User(a.User)
	}
	return u.String()
}

// Join resolves a submodule's ./ or ../ address against a, whose credentials it keeps.
func (a Address) Join(relative string) (Address, error) {
	a.Path = path.Join(a.Path, relative)
	if _, err := ParseAddress(a.String()); err != nil {
		return Address{}, err
	}
	return a, nil
}

// Sharing returns a with the credentials of other, if a has none and both are on one server.
func (a Address) Sharing(other Address) Address {
	if a.User == "" && a.isHTTP() && a.Scheme == other.Scheme && strings.EqualFold(a.HostPort(), other.HostPort()) {
		a.User, a.password = other.User, other.password
	}
	return a
}

// Package mirrors learns which package mirrors this machine uses, so that boxes use them too.
//
// It reads the package managers' own variables and files, never a repository's, and runs no program.
// Each mirror is split in two: its address, which goes to the box, and its credential, which goes to
// the proxy. Each package manager has a file here.
package mirrors

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/drydock/drydock/internal/base/hostport"
	"github.com/drydock/drydock/internal/build/ecosystem"
	"github.com/drydock/drydock/internal/sandbox/egress"
)

// Settings is what the host's package managers are set to use.
type Settings struct {
	// Downloads lists the mirrors, for egress.Policy.
	Downloads []string
	// Private lists their host:port, for the guard to open: the operator chose them.
	Private     []string
	Credentials []egress.Credential
	// Env and Files are for the box, and hold no credentials. Files are relative to its home.
	Env   []string
	Files map[string][]byte

	origins map[string]string // Where the worker itself finds some registries.
}

// Learn reads the host's settings. Beside an error, which names the files that were malformed, it
// returns what all the others said.
func Learn() (Settings, error) { return learn("/") }

// learn takes the system's files from below root.
func learn(root string) (Settings, error) {
	l := &learner{root: root, Settings: Settings{Files: map[string][]byte{}}}
	l.home, _ = os.UserHomeDir()
	l.netrc = parseNetrc(l.read(cmp.Or(os.Getenv("NETRC"), l.inHome(".netrc"))))
	l.golang()
	l.npm()
	l.pip()
	l.uv()
	l.debian()
	l.conda()
	for _, list := range []*[]string{&l.Downloads, &l.Private} {
		slices.Sort(*list)
		*list = slices.Compact(*list)
	}
	return l.Settings, errors.Join(l.errs...)
}

type learner struct {
	Settings
	root, home string
	netrc      []login
	errs       []error
}

func (l *learner) inRoot(path string) string { return filepath.Join(l.root, path) }

// inHome returns "" if there is no home: a relative path would be read from the user's repository.
func (l *learner) inHome(path string) string {
	if l.home == "" {
		return ""
	}
	return filepath.Join(l.home, path)
}

func (l *learner) inConfig(path string) string {
	if dir := os.Getenv("XDG_CONFIG_HOME"); filepath.IsAbs(dir) {
		return filepath.Join(dir, path)
	}
	return l.inHome(filepath.Join(".config", path))
}

// read returns "" for a file that the package manager could not read either.
func (l *learner) read(file string) string {
	data, err := os.ReadFile(file)
	if err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, fs.ErrPermission) && !errors.Is(err, syscall.ENOTDIR) {
		l.errs = append(l.errs, fmt.Errorf("learn package mirrors: %w", err))
	}
	return string(data)
}

// malformed leaves the parser's message out, as that may quote a password.
func (l *learner) malformed(file, format string) {
	l.errs = append(l.errs, fmt.Errorf("learn package mirrors: %s is not valid %s", file, format))
}

func (l *learner) setenv(name, value string) {
	if value != "" {
		l.Env = append(l.Env, name+"="+value)
	}
}

func parseURL(address string) *url.URL {
	u, err := url.Parse(strings.TrimSpace(address))
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || hostport.CheckPattern(hostPort(u)) != nil || strings.Contains(u.Host, "*") {
		return nil
	}
	return u
}

func hostPort(u *url.URL) string {
	return net.JoinHostPort(strings.ToLower(u.Hostname()), cmp.Or(u.Port(), map[string]string{"http": "80", "https": "443"}[u.Scheme]))
}

// mirror records an address, with the credential that it or .netrc holds. It returns the address as
// a box may see it, or "" if it is not on the web.
func (l *learner) mirror(address string) string {
	u := parseURL(address)
	if u == nil {
		return ""
	}
	public := egress.IsDefault(ecosystem.Known().Hosts, u.Hostname())
	if !public || u.Port() != "" {
		l.Downloads = append(l.Downloads, strings.ToLower(u.Host))
		l.Private = append(l.Private, hostPort(u))
	}
	// An index's files are seldom below the index itself.
	dir := strings.TrimSuffix(strings.TrimSuffix(strings.TrimRight(u.Path, "/"), "/simple"), "/+simple")
	user := u.User
	if i := slices.IndexFunc(l.netrc, func(n login) bool { return n.serves(u) }); user == nil && i >= 0 && (!public || dir != "") {
		user = url.UserPassword(l.netrc[i].user, l.netrc[i].password)
	}
	if user != nil {
		password, _ := user.Password()
		l.authorize(u, dir, basic(user.Username(), password))
		// On a forge, the rest of the host is the user's other repositories.
		if !public {
			l.authorize(u, "", basic(user.Username(), password))
		}
	}
	u.User, u.RawQuery, u.Fragment = nil, "", ""
	return u.String()
}

// forBox returns what record makes of each address, less those that it leaves empty.
func forBox(addresses []string, record func(string) string) (public []string) {
	for _, address := range addresses {
		if address = record(address); address != "" {
			public = append(public, address)
		}
	}
	return public
}

// authorize has the proxy send an Authorization header with downloads below prefix, unless one is set.
func (l *learner) authorize(u *url.URL, prefix, value string) {
	c := egress.Credential{Host: hostPort(u), PathPrefix: prefix, Header: "Authorization", Value: value, DownloadOnly: true, PlainHTTP: u.Scheme == "http"}
	if !slices.ContainsFunc(l.Credentials, func(have egress.Credential) bool { return have.Host == c.Host && have.PathPrefix == prefix }) {
		l.Credentials = append(l.Credentials, c)
	}
}

func basic(user, password string) string {
	return "Basic " + base64.StdEncoding.EncodeToString([]byte(user+":"+password))
}

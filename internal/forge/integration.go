package forge

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"net/mail"
	"net/url"
	"slices"
	"strings"
	"unicode"

	"github.com/bmatcuk/doublestar/v4"
	"golang.org/x/crypto/ssh"

	"github.com/drydock/drydock/internal/base/input"
	"github.com/drydock/drydock/internal/forge/driver"
	"github.com/drydock/drydock/internal/git"
	"github.com/drydock/drydock/internal/sandbox/egress"
	"github.com/drydock/drydock/pkg/api"
	"github.com/drydock/drydock/pkg/order"
)

// Integration is a credential for some of the repositories on one host.
type Integration api.Integration

// Redacted returns the integration without its credentials.
func (i Integration) Redacted() Integration {
	i.Token, i.AppKey, i.SSHKey, i.SigningKey = "", "", "", ""
	return i
}

// Complete fills in the defaults, and returns what is wrong.
func (i *Integration) Complete() (ps input.Problems) {
	order.CheckName(&ps, "name", i.Name)
	if !ps.Choose("type", &i.Type, IntegrationTypes()...) {
		return ps
	}
	f, home := Of(i.Type), Choices()[slices.Index(IntegrationTypes(), i.Type)].Home
	i.URL = completeSite(&ps, "url", cmp.Or(i.URL, home), i.Type == Git)
	if i.Type != Git {
		i.Type = f.Type
		if f.OnlyAtHome != "" && i.URL != home && i.API == "" {
			ps.Add("url", "%s", f.OnlyAtHome)
		}
		i.API = completeSite(&ps, "api", cmp.Or(i.API, f.API(i.URL)), false)
	}
	if len(i.Repositories) == 0 || len(i.Repositories) > 1000 {
		ps.Add("repositories", "write from 1 to 1,000 patterns, such as org/repo, org/* or group/**")
	}
	for n, pattern := range i.Repositories {
		pattern = strings.TrimSuffix(strings.Trim(strings.TrimSpace(pattern), "/"), ".git")
		i.Repositories[n] = pattern
		if pattern == "" || strings.Contains(pattern, ":") || !doublestar.ValidatePattern(pattern) {
			ps.Add(input.Index("repositories", n), "write a path on the host, such as org/repo, org/* or group/**")
		}
	}
	if address, err := mail.ParseAddress(i.Email); i.Email != "" && (err != nil || address.Address != i.Email) {
		ps.Add("email", "write a plain address, like drydock@example.com")
	}
	i.completeCredentials(&ps)
	return ps
}

// Follow is for a completed integration that takes the place of old. If its address or type has changed and
// its API's address has not, that would send the new credential to the old forge.
func (i *Integration) Follow(old Integration) (ps input.Problems) {
	if i.Type == Git || old.Type == Git || i.API != old.API || i.URL == old.URL && i.Type == old.Type {
		return nil
	}
	switch {
	case old.API == Of(old.Type).API(old.URL):
		i.API = ""
		return i.Complete()
	case !strings.HasPrefix(i.API+"/", i.URL+"/") && i.API != Of(i.Type).API(i.URL):
		ps.Add("api", "is still %s, the API of %s; write the new one or leave it out, or to keep it, delete the integration first", old.API, old.URL)
	}
	return ps
}

func (i *Integration) completeCredentials(ps *input.Problems) {
	i.Token, i.SSHKey, i.SigningKey = strings.TrimSpace(i.Token), strings.TrimSpace(i.SSHKey), strings.TrimSpace(i.SigningKey)
	app := Of(i.Type).App
	switch isApp := i.AppID != "" || i.AppKey != ""; {
	case isApp && (app == nil || i.AppID == "" || i.Token != ""):
		withApps := slices.DeleteFunc(Types(), func(name string) bool { return Of(name).App == nil })
		ps.Add("appId", "an App is for the type %s, needs both appId and appKey, and stands in place of a token", strings.Join(withApps, " or "))
	case isApp:
		if !app.ValidKey(i.AppKey) {
			ps.Add("appKey", "give the .pem file from the App's settings")
		}
	case i.Token == "" && (i.Type != Git || i.SSHKey == "" || i.SSHKey == api.NoKey):
		ps.Add("token", "required; with only an ssh key, use the type git, which pushes a branch and opens no pull request")
	}
	if strings.ContainsFunc(i.Token+i.Username, unicode.IsControl) {
		ps.Add("token", "the token and the username are one line each")
	}
	if wrong := checkLogin(Of(i.Type), i.Username, i.Token); wrong != "" {
		ps.Add("username", "%s", wrong)
	}
	checkKey(ps, "sshKey", i.SSHKey)
	checkKey(ps, "signingKey", i.SigningKey)
}

func checkLogin(f driver.Forge, username, token string) string {
	if f.CheckLogin == nil {
		return ""
	}
	return f.CheckLogin(username, token)
}

func checkKey(ps *input.Problems, field, key string) {
	if key == "" || key == api.NoKey {
		return
	}
	_, err := ssh.ParsePrivateKey([]byte(key))
	if _, locked := errors.AsType[*ssh.PassphraseMissingError](err); locked {
		ps.Add(field, "it has a passphrase, which nobody is there to type; make a key without one")
	} else if err != nil {
		ps.Add(field, "give an ssh private key, not the .pub file")
	}
}

// KeepKeys gives a completed integration the keys of the one that it replaces, unless it has its own or asks for
// none. old may be zero. A key stays with its host.
func (i *Integration) KeepKeys(old Integration) {
	site, _ := git.ParseAddress(i.URL + "/x")
	oldSite, _ := git.ParseAddress(old.URL + "/x")
	if site.Host == oldSite.Host {
		i.SSHKey, i.SigningKey = cmp.Or(i.SSHKey, old.SSHKey), cmp.Or(i.SigningKey, old.SigningKey)
	}
	for _, key := range []*string{&i.SSHKey, &i.SigningKey} {
		if *key == api.NoKey {
			*key = ""
		}
	}
}

func completeSite(ps *input.Problems, field, address string, ssh bool) string {
	u, err := url.Parse(strings.TrimRight(strings.TrimSpace(address), "/"))
	if err != nil || u.Host == "" || u.User != nil || u.RawQuery+u.Fragment != "" || u.Scheme != "https" && u.Scheme != "http" && (!ssh || u.Scheme != "ssh") {
		ps.Add(field, "write it like https://git.example.com, with no credentials")
		return "https://invalid"
	}
	u.Host = strings.ToLower(u.Host)
	return u.String()
}

// CloneURL returns the address of a repository, given its path on the forge.
func (i Integration) CloneURL(repository string) string { return i.URL + "/" + repository + ".git" }

// Covers returns the path of the repository at address, if the integration is for it. The score is
// higher for a more exact pattern, and zero if none matches.
func (i Integration) Covers(address string) (repository string, score int) {
	site, err := git.ParseAddress(i.URL + "/x")
	a, addressErr := git.ParseAddress(address)
	if err != nil || addressErr != nil {
		return "", 0
	}
	path, within := a.Path, strings.EqualFold(a.Host, site.Host)
	// A token goes only to the scheme and port that were named. ssh has its own port, and never shows the key.
	if a.Scheme != "ssh" || site.Scheme == "ssh" {
		path, within = strings.CutPrefix("/"+strings.TrimPrefix(a.Path, "/"), strings.TrimSuffix(site.Path, "x"))
		within = within && a.Scheme == site.Scheme && strings.EqualFold(a.HostPort(), site.HostPort())
	}
	if repository = repositoryAt(i.Type, path); !within || repository == "" {
		return "", 0
	}
	fold := strings.ToLower
	if i.Type == Git { // Only a forge is known to ignore case.
		fold = strings.Clone
	}
	for _, pattern := range i.Repositories {
		if doublestar.MatchUnvalidated(fold(pattern), fold(repository)) {
			score = max(score, 1+strings.IndexAny(pattern+"/*", "*?[{"))
		}
	}
	if score == 0 {
		return "", 0
	}
	return repository, score
}

// repositoryAt returns a URL's path as a repository's. It is "" for one that a server might read as
// another than it seems to be.
func repositoryAt(forge, path string) string {
	path = strings.TrimSuffix(strings.TrimPrefix(path, "/"), "/")
	if repository, isLFS := strings.CutSuffix(path, ".git/info/lfs"); isLFS {
		path = repository
	} else {
		path = strings.TrimSuffix(path, ".git")
	}
	parts, marks := strings.Split(path, "/"), "._-+"
	if forge == Git {
		marks += "~ @"
	}
	doubtful := slices.ContainsFunc(parts, func(part string) bool {
		return strings.Trim(part, ". ") == "" || part == "-" || strings.HasSuffix(strings.ToLower(part), ".git") || strings.ContainsFunc(part, func(r rune) bool {
			return r > unicode.MaxASCII || !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune(marks, r)
		})
	})
	if doubtful || forge != Git && len(parts) < 2 || forge != Git && !Of(forge).NestedGroups && len(parts) > 2 {
		return ""
	}
	return path
}

// Choose returns the integration that is most exactly for the repository at address.
func Choose(integrations []Integration, address string) (chosen Integration, repository string, found bool) {
	best := 0
	for _, i := range integrations {
		if path, score := i.Covers(address); score > best {
			chosen, repository, best = i, path, score
		}
	}
	return chosen, repository, best > 0
}

// Grant returns access to a repository that the integration covers.
func (i Integration) Grant(ctx context.Context, guard *egress.Guard, apps *Apps, repository string) (Grant, error) {
	g := Grant{Type: i.Type, API: i.API, Repository: repository, Username: i.Username, Token: i.Token, SSHKey: i.SSHKey, SigningKey: i.SigningKey, Email: i.Email}
	if i.AppID == "" {
		return g, nil
	}
	t, err := apps.token(ctx, guard, i, repository)
	g.Username, g.Token, g.Bot = "", t.Token, t.Bot
	return g, err
}

// Account asks the forge whose credential this is. A remote with no API has no answer.
func (i Integration) Account(ctx context.Context, guard *egress.Guard) (string, error) {
	if i.AppID != "" {
		return Of(i.Type).App.Account(ctx, guard, api.Integration(i))
	}
	g, err := i.Grant(ctx, guard, nil, "")
	if c := g.Open(guard); err == nil && c != nil {
		self, err := c.Self(ctx)
		return self.Login, err
	}
	return "", err
}

// Reachable yields the paths of the repositories that a complete integration's credential can see,
// whatever its patterns are. A remote with no API has none.
func (i Integration) Reachable(ctx context.Context, guard *egress.Guard) iter.Seq2[string, error] {
	if i.AppID != "" {
		return Of(i.Type).App.Repositories(ctx, guard, api.Integration(i))
	}
	if c := (Grant{Type: i.Type, API: i.API, Username: i.Username, Token: i.Token}).Open(guard); c != nil {
		return c.Repositories(ctx)
	}
	return func(func(string, error) bool) {}
}

package forge

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/drydock/drydock/internal/git"
	"github.com/drydock/drydock/internal/sandbox/egress"
)

// known is a forge that needs no asking, with the variables that hold a token for it alone.
type known struct {
	forge, site string
	variables   []string
}

// knownForges lists the sites that the environment names, and then the public ones. A variable that
// is for a named site is never sent to the public one.
func knownForges(getenv func(string) string) []known {
	return []known{
		{GitHub, cmp.Or(getenv("GITHUB_SERVER_URL"), "github.com"), []string{"GH_TOKEN", "GITHUB_TOKEN"}},
		{GitHub, getenv("GH_HOST"), []string{"GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN"}},
		{GitLab, cmp.Or(getenv("GITLAB_HOST"), getenv("CI_SERVER_URL"), "gitlab.com"), []string{"GITLAB_TOKEN"}},
		{Gitea, cmp.Or(getenv("GITEA_URL"), "gitea.com"), []string{"GITEA_TOKEN"}},
		{Gitea, cmp.Or(getenv("FORGEJO_URL"), "codeberg.org"), []string{"FORGEJO_TOKEN"}},
		{Bitbucket, "bitbucket.org", []string{"BITBUCKET_TOKEN"}},
		{GitHub, "github.com", nil}, {GitLab, "gitlab.com", nil}, {Gitea, "gitea.com", nil}, {Gitea, "codeberg.org", nil},
	}
}

// fromEnvironment returns the forge at address if it is a known one, with its token if one is set.
func fromEnvironment(getenv func(string) string, address string) (found Integration) {
	for _, k := range knownForges(getenv) {
		if !strings.Contains(k.site, "://") {
			k.site = "https://" + k.site
		}
		i := Integration{Type: k.forge, URL: strings.ToLower(strings.TrimRight(k.site, "/")), Repositories: []string{"**"}}
		if _, score := i.Covers(address); score == 0 {
			continue
		}
		found = i
		for _, name := range k.variables {
			if found.Token = strings.TrimSpace(getenv(name)); found.Token != "" {
				return found
			}
		}
	}
	return found
}

// Personal returns the user's own access to the repository at address, and the rules that open its
// forge. A token comes from the environment, or else from their git credential helper. A host that is
// no forge has the type Git.
func Personal(ctx context.Context, guard *egress.Guard, address git.Address) (Grant, *egress.Guard, error) {
	i := fromEnvironment(os.Getenv, address.String())
	if i.Type == "" {
		var err error
		if i, err = recognize(ctx, guard, address); err != nil || i.Type == Git {
			return Grant{Type: Git}, guard, err
		}
	}
	site, err := git.ParseAddress(i.URL + "/")
	if err != nil {
		return Grant{}, guard, err
	}
	g := Grant{Type: i.Type, API: dialects[i.Type].api(i.URL), Token: i.Token}
	g.Repository, _ = i.Covers(address.String())
	if g.Token == "" {
		g.Username, g.Token = askHelper(ctx, guard, address, i.CloneURL(g.Repository))
	} else if i.Type == Bitbucket {
		g.Username = os.Getenv("BITBUCKET_USERNAME")
	}
	if g.Token == "" {
		return g, guard, &git.RemoteError{Fault: git.Denied, Err: fmt.Errorf("there is no token for %s; set %s, or store one with: drydock integration add", i.URL, advice(i))}
	}
	return g, guard.With(site.HostPort()), nil
}

func advice(i Integration) string {
	token := strings.ToUpper(i.Type) + "_TOKEN"
	switch {
	case i.URL == dialects[i.Type].home:
		return token
	case i.Type == GitHub:
		return "GH_HOST=" + i.URL + " and GH_ENTERPRISE_TOKEN"
	case i.Type == GitLab:
		return "GITLAB_HOST=" + i.URL + " and " + token
	}
	return "GITEA_URL=" + i.URL + " and " + token
}

// recognize asks a host what it is, with no credential. Each forge's answer shows it even as a refusal.
func recognize(ctx context.Context, guard *egress.Guard, a git.Address) (Integration, error) {
	ctx, cancel := context.WithTimeout(ctx, 15*time.Second)
	defer cancel()
	site, web := url.URL{Scheme: "https", Host: a.Host}, a.Scheme == "https" || a.Scheme == "http"
	if web {
		site.Scheme, site.Host = a.Scheme, strings.TrimSuffix(a.Host+":"+a.Port, ":")
	}
	for _, probe := range [][2]string{{Gitea, "/version"}, {GitLab, "/version"}, {GitHub, "/meta"}} {
		i := Integration{Type: probe[0], URL: strings.ToLower(site.String()), Repositories: []string{"**"}}
		v, header, err := newRest(guard.With(site.Host), "", "").try(ctx, http.MethodGet, dialects[i.Type].api(i.URL)+probe[1], nil)
		if _, isAnswer := errors.AsType[*Error](err); err != nil && !isAnswer && !web {
			break // Many an ssh host has no web server.
		} else if err != nil && (!isAnswer || !Lasting(err)) {
			return i, err
		}
		shows := map[string]bool{
			Gitea:  v.has("version") || strings.Contains(v.text("message"), "Only signed in user"),
			GitLab: header.Get("X-Gitlab-Meta") != "" || v.text("message") == "401 Unauthorized",
			GitHub: header.Get("X-GitHub-Enterprise-Version") != "" || header.Get("X-GitHub-Request-Id") != "",
		}
		if _, score := i.Covers(a.String()); shows[i.Type] && score > 0 {
			return i, nil
		}
	}
	return Integration{Type: Git}, nil
}

// askHelper returns what the user's git would sign in to a web address with, or nothing.
func askHelper(ctx context.Context, guard *egress.Guard, typed git.Address, web string) (user, password string) {
	address, err := git.ParseAddress(web)
	if err != nil {
		return "", ""
	}
	remote, err := git.Connect(ctx, address.Sharing(typed), git.Access{Guard: guard, Personal: true, Typed: true})
	if err != nil {
		return "", ""
	}
	defer remote.Close()
	var answer bytes.Buffer
	if remote.Run(ctx, git.Repo{}, strings.NewReader("url="+web+"\n\n"), &answer, "credential", "fill") != nil {
		return "", ""
	}
	fields := map[string]string{}
	for line := range strings.Lines(answer.String()) {
		name, text, _ := strings.Cut(strings.TrimSuffix(line, "\n"), "=")
		fields[name] = text
	}
	return fields["username"], fields["password"]
}

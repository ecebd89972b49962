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
	"slices"
	"strings"
	"time"

	"github.com/drydock/drydock/internal/forge/driver"
	"github.com/drydock/drydock/internal/forge/rest"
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
	var named, public []known
	for _, f := range forges {
		for _, site := range f.Sites {
			address := ""
			for _, variable := range site.Variables {
				address = cmp.Or(address, getenv(variable))
			}
			named = append(named, known{f.Type, cmp.Or(address, site.Default), site.Tokens})
		}
		for _, name := range append([]driver.Name{f.Name}, f.Aliases...) {
			public = append(public, known{f.Type, name.Home, nil})
		}
	}
	return append(named, public...)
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
	f := Of(i.Type)
	g := Grant{Type: i.Type, API: f.API(i.URL), Token: i.Token}
	g.Repository, _ = i.Covers(address.String())
	if g.Token == "" {
		g.Username, g.Token = askHelper(ctx, guard, address, i.CloneURL(g.Repository))
	}
	g.Username = cmp.Or(os.Getenv(f.UsernameVariable), g.Username)
	if wrong := checkLogin(f, g.Username, g.Token); wrong != "" {
		return g, guard, denied(fmt.Errorf("%s; set %s to it", wrong, f.UsernameVariable))
	}
	if g.Token == "" {
		return g, guard, &git.RemoteError{Fault: git.Denied, Err: fmt.Errorf("there is no token for %s; set %s, or store one with: drydock integration add", i.URL, advice(i))}
	}
	return g, guard.With(site.HostPort()), nil
}

func advice(i Integration) string {
	if f := Of(i.Type); i.URL != f.Home && f.SelfHosted != "" {
		return fmt.Sprintf(f.SelfHosted, i.URL)
	}
	return strings.ToUpper(i.Type) + "_TOKEN"
}

// recognize asks a host what it is, with no credential. Each forge's answer shows it even as a refusal.
func recognize(ctx context.Context, guard *egress.Guard, a git.Address) (Integration, error) {
	ctx, cancel := context.WithTimeout(ctx, 15*time.Second)
	defer cancel()
	site, web := url.URL{Scheme: "https", Host: a.Host}, a.Scheme == "https" || a.Scheme == "http"
	if web {
		site.Scheme, site.Host = a.Scheme, strings.TrimSuffix(a.Host+":"+a.Port, ":")
	}
	for _, f := range slices.Backward(forges) { // One that imitates another is later in the list.
		if f.Recognizes == nil {
			continue
		}
		i := Integration{Type: f.Type, URL: strings.ToLower(site.String()), Repositories: []string{"**"}}
		v, header, err := rest.New(guard.With(site.Host), "", "").Try(ctx, http.MethodGet, f.API(i.URL)+f.ProbePath, nil)
		if _, isAnswer := errors.AsType[*rest.Error](err); err != nil && !isAnswer && !web {
			break // Many an ssh host has no web server.
		} else if err != nil && (!isAnswer || !Lasting(err)) {
			return i, err
		}
		if _, score := i.Covers(a.String()); f.Recognizes(header, v) && score > 0 {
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

package mirrors

import (
	"cmp"
	"encoding/base64"
	"maps"
	"net/url"
	"os"
	"slices"
	"strings"

	"github.com/drydock/drydock/internal/base/npmrc"
)

func (l *learner) npm() {
	settings, err := npmrc.Load()
	if err != nil {
		l.errs = append(l.errs, err)
		return
	}
	// corepack refuses a mirror that drops npm's signatures, unless this names other keys, or is empty.
	if keys, isSet := os.LookupEnv("COREPACK_INTEGRITY_KEYS"); isSet {
		l.Env = append(l.Env, "COREPACK_INTEGRITY_KEYS="+keys)
	}
	if settings["registry"] == "" {
		l.npmCredential(settings, &url.URL{Scheme: "https", Host: "registry.npmjs.org"})
	}
	var text string
	for _, key := range slices.Sorted(maps.Keys(settings)) {
		u := parseURL(settings[key])
		scoped := strings.HasPrefix(key, "@") && strings.HasSuffix(key, ":registry")
		if u == nil || key != "registry" && !scoped {
			continue
		}
		l.npmCredential(settings, u)
		l.noteOrigin(key, settings[key])
		address := l.mirror(settings[key])
		text += key + "=" + address + "\n"
		if !scoped { // for the two that do not read .npmrc
			l.setenv("COREPACK_NPM_REGISTRY", strings.TrimRight(address, "/"))
			l.setenv("YARN_NPM_REGISTRY_SERVER", strings.TrimRight(address, "/"))
			if u.Scheme == "http" {
				l.setenv("YARN_UNSAFE_HTTP_WHITELIST", u.Hostname())
			}
		}
	}
	// A file and not variables, so that a project's own .npmrc still wins, as on the host.
	if text != "" {
		l.Files[".npmrc"] = []byte(text)
	}
}

// npmCredential records the credentials whose //host/path/: prefix is on the registry's host. Others
// are for publishing, or for projects that a box has no business with.
func (l *learner) npmCredential(settings map[string]string, registry *url.URL) {
	for _, key := range slices.Sorted(maps.Keys(settings)) {
		scope := key[:max(0, strings.LastIndex(key, ":"))]
		u := parseURL(registry.Scheme + ":" + scope)
		if !strings.HasPrefix(scope, "//") || u == nil || hostPort(u) != hostPort(registry) {
			continue
		}
		get := func(name string) string {
			return cmp.Or(settings[scope+":"+name], settings[scope+":"+strings.ToLower(name)])
		}
		prefix := strings.TrimRight(u.Path, "/")
		switch password, _ := base64.StdEncoding.DecodeString(get("_password")); {
		case get("_authToken") != "":
			l.authorize(u, prefix, "Bearer "+get("_authToken"))
		case get("_auth") != "":
			l.authorize(u, prefix, "Basic "+get("_auth"))
		case len(password) > 0:
			l.authorize(u, prefix, basic(get("username"), string(password)))
		}
	}
	// Before npm 9, a credential with no prefix was the default registry's.
	if main := parseURL(settings["registry"]); settings["_auth"] != "" && main != nil && *main == *registry {
		l.authorize(registry, strings.TrimRight(registry.Path, "/"), "Basic "+settings["_auth"])
	}
}

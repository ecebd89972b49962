package personal

import (
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/drydock/drydock/internal/base/lazyregexp"
)

var (
	secretName = lazyregexp.New(`(?i)key|token|secret|passw|passphrase|auth|credential|cookie|session|signature|dsn|(^|[_-])(pat|pass|pwd|sig)$`)
	// harmless are values that no name makes a secret: a switch, a small number, a path, and a URL, which is looked into.
	harmless = lazyregexp.New(`(?i)^(|true|false|yes|no|on|off|none|oauth|\d{1,5}|[~.]?/[\w./-]*|\w+://.*)$`)
	scheme   = lazyregexp.New(`(?i)^(bearer|basic|token) +`)
	// named finds a value after its name: in a flag, a header or a query.
	named = lazyregexp.New(`(?i)([\w-]+)(=|: *)((?:(?:bearer|basic|token) +)?[^\s&"'/][^\s&"']*)`)
	// password is one in a URL, with that URL's scheme.
	password = lazyregexp.New(`([\w+]+)://[^\s/:@]*:([^\s/@]+)@`)
	// word is what could be a key. One after @ or sha256: pins a version.
	word   = lazyregexp.New(`(@|sha256:)?[\w.+-]{20,}=*`)
	random = lazyregexp.New(`[A-Za-z0-9]{16,}|[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}`)
)

func isNamedSecret(name, value string) bool {
	return secretName().MatchString(name) && !harmless().MatchString(value)
}

// Secret is a credential that was taken out of a server's definition.
type Secret struct {
	Placeholder, Value string
	Where              string // For people.
}

// Hide returns the server with a placeholder for each credential. Those are told by their names, and by looking random.
// Each placeholder has tag in it.
func (s Server) Hide(tag string) (Server, []Secret, error) {
	h := &hider{tag: tag, known: s.filledSecrets}
	s.Command, s.Env, s.Headers = slices.Clone(s.Command), maps.Clone(s.Env), maps.Clone(s.Headers)
	if u, err := url.Parse(s.URL); err == nil && u.User != nil { // Clients differ on whether they send it.
		secret, _ := u.User.Password()
		s.Headers["Authorization"] = "Basic " + base64.StdEncoding.EncodeToString([]byte(u.User.Username()+":"+secret))
		u.User = nil
		s.URL = u.String()
	}
	if parts := strings.SplitN(s.URL, "/", 4); len(parts) == 4 { // Its host stays as it is.
		s.URL = strings.Join(append(parts[:3], h.hide("its URL", "", parts[3])), "/")
	} else if origin, query, found := strings.Cut(s.URL, "?"); found {
		s.URL = origin + "?" + h.hide("its URL", "", query)
	}
	for i := 1; i < len(s.Command); i++ {
		flag := s.Command[i-1]
		if !strings.HasPrefix(flag, "-") || strings.Contains(flag, "=") || strings.HasPrefix(s.Command[i], "-") {
			flag = ""
		}
		s.Command[i] = h.hide("its arguments", flag, s.Command[i])
	}
	for _, values := range []map[string]string{s.Env, s.Headers} {
		for _, name := range slices.Sorted(maps.Keys(values)) {
			values[name] = h.hide(name, name, values[name])
		}
	}
	return s, h.secrets, h.err
}

type hider struct {
	tag     string
	known   []string
	secrets []Secret
	err     error
}

const placeholderStart = "drydock-placeholder-"

// hide takes the secrets out of a text, which is the value of name.
func (h *hider) hide(where, name, text string) string {
	if found := password().FindStringSubmatch(text); found != nil && !strings.HasPrefix(found[1], "http") {
		h.err = errors.New("it has a password for " + found[1] + " in " + where + ", and the proxy can add one only to HTTP")
	}
	if isNamedSecret(name, text) {
		return h.replaceValue(where, text)
	}
	for _, secret := range h.known {
		text = h.replace(where, text, secret)
	}
	for _, found := range password().FindAllStringSubmatch(text, -1) {
		text = h.replace(where, text, found[2])
	}
	text = named().ReplaceAllStringFunc(text, func(match string) string {
		found := named().FindStringSubmatch(match)
		if !isNamedSecret(found[1], found[3]) {
			return found[1] + found[2] + h.hide(where, "", found[3])
		}
		return found[1] + found[2] + h.replaceValue(where, found[3])
	})
	return word().ReplaceAllStringFunc(text, func(match string) string {
		isPin := strings.HasPrefix(match, "@") || strings.HasPrefix(match, "sha256:")
		if isPin || !slices.ContainsFunc(random().FindAllString(match, -1), func(run string) bool { return strings.ContainsAny(run, "0123456789") }) {
			return match
		}
		return h.replace(where, match, match)
	})
}

// replaceValue hides all of a value but its scheme, such as Bearer.
func (h *hider) replaceValue(where, value string) string {
	start := scheme().FindString(value)
	return start + h.replace(where, value[len(start):], value[len(start):])
}

func (h *hider) replace(where, text, secret string) string {
	if secret == "" || !strings.Contains(text, secret) || strings.Contains(secret, placeholderStart) {
		return text
	}
	placeholder := fmt.Sprintf("%s%s-%d-end", placeholderStart, h.tag, len(h.secrets)+1)
	h.secrets = append(h.secrets, Secret{Placeholder: placeholder, Value: secret, Where: where})
	return strings.ReplaceAll(text, secret, placeholder)
}

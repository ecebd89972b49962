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
	// settingName is that of a variable that plainly holds no credential, unless its value looks like one.
	settingName = lazyregexp.New(`(?i)(^|_)(dirs?|directory|domain|email|encoding|env|file|format|home|host|lang|language|level|locale|mode|model|name|options|` +
		`org|path|port|profile|project|region|root|shell|site|term|timeout|timezone|tools|toolsets|transport|tz|url|user|username|version)$|^(LC_\w+|\w+PATH|DEBUG)$`)
	placeholder = lazyregexp.New(placeholderStart + `[\w-]+?-\d+-end`)
	queryValue  = lazyregexp.New(`=[^&#]+`)
	scheme      = lazyregexp.New(`(?i)^(bearer|basic|token) +`)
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
	// IsDoubtful says that nothing marks it as a credential, so it may be an ordinary word.
	IsDoubtful bool
}

// Hide returns the server with a placeholder for each credential. Those are told by their names, and by looking random.
// In doubt it also hides every header and parameter, which the proxy puts back unnoticed, and every variable that is not
// plainly a setting. given has the values that the box holds anyway. Each placeholder has tag in it.
func (s Server) Hide(tag string, given []string) (Server, []Secret, error) {
	h := &hider{tag: tag, known: s.filledSecrets, given: given}
	s.Command, s.Env, s.Headers = slices.Clone(s.Command), maps.Clone(s.Env), maps.Clone(s.Headers)
	if u, err := url.Parse(s.URL); err == nil && u.User != nil { // Clients differ on whether they send it.
		secret, _ := u.User.Password()
		s.Headers["Authorization"] = "Basic " + base64.StdEncoding.EncodeToString([]byte(u.User.Username()+":"+secret))
		u.User = nil
		s.URL = u.String()
	}
	if parts := strings.SplitN(s.URL, "/", 4); len(parts) == 4 { // Its host stays as it is.
		s.URL = strings.Join(append(parts[:3], h.hideFilled("its URL", h.hide("its URL", "", parts[3]), s.filled)), "/")
	} else if origin, query, found := strings.Cut(s.URL, "?"); found {
		s.URL = origin + "?" + h.hide("its URL", "", query)
	}
	if start, query, found := strings.Cut(s.URL, "?"); found {
		s.URL = start + "?" + queryValue().ReplaceAllStringFunc(query, func(match string) string { return "=" + h.hideRest("its URL", match[1:]) })
	}
	for i := 1; i < len(s.Command); i++ {
		flag := s.Command[i-1]
		if !strings.HasPrefix(flag, "-") || strings.Contains(flag, "=") || strings.HasPrefix(s.Command[i], "-") {
			flag = ""
		}
		s.Command[i] = h.hideFilled("its arguments", h.hide("its arguments", flag, s.Command[i]), s.filled)
	}
	for _, name := range slices.Sorted(maps.Keys(s.Env)) {
		value := h.hideFilled(name, h.hide(name, name, s.Env[name]), s.filled)
		if value == s.Env[name] && h.doubts(name, value) {
			value = h.hideRest(name, value)
		}
		s.Env[name] = value
	}
	for _, name := range slices.Sorted(maps.Keys(s.Headers)) {
		value := h.hide(name, name, s.Headers[name])
		start := scheme().FindString(value)
		s.Headers[name] = start + h.hideRest(name, value[len(start):])
	}
	return s, h.secrets, h.err
}

type hider struct {
	tag          string
	known, given []string
	secrets      []Secret
	err          error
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

// doubts reports whether a variable could hold a credential, for all that its name and value show.
func (h *hider) doubts(name, value string) bool {
	return !harmless().MatchString(value) && !settingName().MatchString(name) && !slices.Contains(h.given, value)
}

// hideFilled takes out of a text what the user's variables put there, unless that is plainly a setting.
func (h *hider) hideFilled(where, text string, filled map[string]string) string {
	for _, name := range slices.Sorted(maps.Keys(filled)) {
		if value := filled[name]; h.doubts(name, value) {
			text = h.swap(text, Secret{Value: value, Where: where, IsDoubtful: true})
		}
	}
	return text
}

// hideRest hides all of a text that is not hidden yet.
func (h *hider) hideRest(where, text string) string {
	return outsidePlaceholders(text, func(part string) string { return h.swap(part, Secret{Value: part, Where: where, IsDoubtful: true}) })
}

// replaceValue hides all of a value but its scheme, such as Bearer.
func (h *hider) replaceValue(where, value string) string {
	start := scheme().FindString(value)
	return start + h.replace(where, value[len(start):], value[len(start):])
}

func (h *hider) replace(where, text, secret string) string {
	return h.swap(text, Secret{Value: secret, Where: where})
}

// swap gives a secret a placeholder, if the text has it.
func (h *hider) swap(text string, secret Secret) string {
	if secret.Value == "" || strings.Contains(secret.Value, placeholderStart) {
		return text
	}
	secret.Placeholder = fmt.Sprintf("%s%s-%d-end", placeholderStart, h.tag, len(h.secrets)+1)
	hidden := outsidePlaceholders(text, func(part string) string { return strings.ReplaceAll(part, secret.Value, secret.Placeholder) })
	if hidden != text {
		h.secrets = append(h.secrets, secret)
	}
	return hidden
}

// outsidePlaceholders changes the parts of a text that are between its placeholders.
func outsidePlaceholders(text string, change func(string) string) string {
	var changed strings.Builder
	from := 0
	for _, span := range placeholder().FindAllStringIndex(text, -1) {
		changed.WriteString(change(text[from:span[0]]) + text[span[0]:span[1]])
		from = span[1]
	}
	return changed.String() + change(text[from:])
}

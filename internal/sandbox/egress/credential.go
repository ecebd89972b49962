package egress

import (
	"cmp"
	"encoding/base64"
	"net/http"
	"net/url"
	"slices"
	"strings"
)

// Credential is a secret that the proxy adds to a box's requests, so that the box never holds it.
type Credential struct {
	// Host is host or host:port. Naming it here makes it reachable.
	Host string
	// PathPrefix, if set, limits the credential to that path and those below it.
	PathPrefix string
	// Placeholder is swapped for Value wherever it appears in a request's headers, inside Basic
	// authentication too, or in its query.
	Placeholder string
	Value       string
	// Renewer, if set, gives the Value for each request that bears the Placeholder.
	Renewer Renewer
	// Unmasked leaves Value as it is in replies. It is for one that may be an ordinary word, which masking would damage.
	Unmasked bool
	// InPath has Placeholder swapped in the path too, where some servers take a key.
	InPath bool
	// Header, if set, is set to Value on every request, with no need of a placeholder. Where
	// several credentials set one header, the longest PathPrefix wins.
	Header string
	// Exclusive refuses a request that bears any other credential, or none.
	Exclusive bool
	// Model says that every request that bears it is for a model's API, of a kind that package meter knows.
	Model bool
	// DownloadOnly adds the credential only to downloads, and opens the host to nothing else.
	DownloadOnly bool
	// PlainHTTP lets the credential travel over http://. Otherwise it needs verified TLS.
	PlainHTTP bool
	// Upstream, if set, is the host:port that requests for Host really go to. It gives a name to what a
	// box has none for, such as the worker's own localhost. The address rules judge it as any other.
	// Such a name needs no Value.
	Upstream string
}

var (
	credentialHeaders    = []string{"Authorization", "X-Api-Key", "X-Goog-Api-Key", "Api-Key", "Cookie", "Private-Token", "Job-Token"}
	credentialParameters = []string{"key", "api_key", "api-key", "apikey", "access_token", "private_token", "job_token", "token"}
)

// bearsOnly reports whether r will go out with one of own, and with no other credential.
func bearsOnly(r *http.Request, own []Credential) bool {
	isOwn := func(value string) bool {
		return slices.ContainsFunc(own, func(c Credential) bool { return c.Placeholder != "" && c.Placeholder == value })
	}
	query, err := url.ParseQuery(r.URL.RawQuery)
	if err != nil {
		return false // a server may find a key in what could not be parsed here
	}
	found := slices.ContainsFunc(own, func(c Credential) bool { return c.Header != "" })
	for name, values := range r.Header {
		name = http.CanonicalHeaderKey(strings.ReplaceAll(name, "_", "-")) // CGI-style servers see no difference
		for _, value := range values {
			token := value
			if scheme, rest, ok := strings.Cut(value, " "); ok && name == "Authorization" && len(scheme) <= len("Negotiate") {
				token = strings.TrimSpace(rest)
			}
			user, password, _ := strings.Cut(decodeBasic(value), ":")
			switch {
			case isOwn(token) || isOwn(password) || isOwn(user) && (password == "" || password == "x-oauth-basic"):
				found = true
			case token == "" || value == "Bearer" || !slices.Contains(credentialHeaders, name):
			case r.Header[name] == nil || !slices.ContainsFunc(own, func(c Credential) bool { return strings.EqualFold(c.Header, name) }):
				return false
			}
		}
	}
	for name, values := range query {
		for _, value := range values {
			if isOwn(value) {
				found = true
			} else if slices.Contains(credentialParameters, strings.TrimPrefix(strings.ToLower(name), "$")) {
				return false
			}
		}
	}
	return found
}

// decodeBasic returns the user:password of a Basic header value, or "".
func decodeBasic(value string) string {
	scheme, encoded, _ := strings.Cut(value, " ")
	decoded, err := base64.StdEncoding.DecodeString(strings.TrimSpace(encoded))
	if err != nil || !strings.EqualFold(scheme, "Basic") {
		return ""
	}
	return string(decoded)
}

// addCredentials puts the real values in r, and returns the encoded forms it made of them.
func addCredentials(r *http.Request, credentials []Credential) (encoded []string) {
	slices.SortStableFunc(credentials, func(a, b Credential) int { return cmp.Compare(len(a.PathPrefix), len(b.PathPrefix)) })
	for _, c := range credentials {
		if c.Placeholder == "" {
			continue
		}
		for _, values := range r.Header {
			for i, value := range values {
				if plain := decodeBasic(value); strings.Contains(plain, c.Placeholder) {
					basic := base64.StdEncoding.EncodeToString([]byte(strings.ReplaceAll(plain, c.Placeholder, c.Value)))
					values[i], encoded = "Basic "+basic, append(encoded, basic)
				} else {
					values[i] = strings.ReplaceAll(value, c.Placeholder, c.Value)
				}
			}
		}
		if c.InPath && strings.Contains(r.URL.Path, c.Placeholder) {
			r.URL.Path, r.URL.RawPath = strings.ReplaceAll(r.URL.Path, c.Placeholder, c.Value), ""
		}
		r.URL.RawQuery = strings.NewReplacer(
			c.Placeholder, url.QueryEscape(c.Value),
			url.QueryEscape(c.Placeholder), url.QueryEscape(c.Value),
		).Replace(r.URL.RawQuery)
	}
	for _, c := range credentials {
		if c.Header != "" {
			r.Header.Set(c.Header, c.Value)
		}
	}
	return encoded
}

// forms returns the ways in which a server is likely to write the credential back.
func (c Credential) forms() []string {
	if c.Unmasked {
		return nil
	}
	// A short part of a value may be an ordinary word, and masking that would damage downloads.
	const shortest = 8
	secrets := []string{c.Value}
	if _, token, _ := strings.Cut(c.Value, " "); len(token) >= shortest {
		secrets = append(secrets, token)
	}
	if _, password, _ := strings.Cut(decodeBasic(c.Value), ":"); len(password) >= 2*shortest {
		secrets = append(secrets, password)
	}
	for _, s := range slices.Clone(secrets) {
		secrets = append(secrets, url.QueryEscape(s), strings.ReplaceAll(s, "/", `\/`))
	}
	return secrets
}

package personal

import (
	"cmp"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/drydock/drydock/internal/agent/keychain"
)

// Login is where an agent keeps the token that it got for a server by OAuth. Like a model's login it is
// only read, since a refresh would sign the user's own agent out.
type Login struct {
	server, url, file string
	keychain          keychain.Item
	// Token is what it held when the server was found.
	Token string
}

// addLogin gives a server that has no Authorization its login's token, if there is one.
func (s *Server) addLogin(file string, item keychain.Item) (err error) {
	if slices.ContainsFunc(slices.Collect(maps.Keys(s.Headers)), func(name string) bool { return strings.EqualFold(name, "Authorization") }) {
		return nil
	}
	login := Login{server: s.Name, url: s.URL, file: file, keychain: item}
	login.Token, err = login.Current()
	if login.Token != "" {
		s.Login, s.Headers["Authorization"] = &login, "Bearer "+login.Token
	}
	return err
}

// Current returns the token as it is now, or the first one if none can be read.
func (l Login) Current() (string, error) {
	var logins any
	data, _, _ := l.keychain.ReadOrFile(l.file) // Many servers need no login.
	_ = json.Unmarshal(data, &logins)           // The server says so if this one does.
	token, end := l.findToken(logins, "")
	if end < 1e11 { // In seconds.
		end *= 1000
	}
	if end > 0 && time.UnixMilli(int64(end)).Before(time.Now()) {
		return "", errors.New("your login to it has expired; use it once in the agent, which renews it")
	}
	return cmp.Or(token, l.Token), nil
}

// findToken looks at any depth for the server's record, which has its name as a field or as its key. The record holds the token
// itself, or in a member. It must be for the same URL, so that no other credential in the file passes for it.
func (l Login) findToken(v any, key string) (token string, end float64) {
	children := map[string]any{}
	switch v := v.(type) {
	case []any:
		for _, item := range v {
			if token, end = l.findToken(item, ""); token != "" {
				return token, end
			}
		}
	case map[string]any:
		children = v
	}
	url := first[string](children, "serverUrl", "server_url", "mcpServerUrl")
	if cmp.Or(first[string](children, "serverName", "server_name"), key) == l.server && url == l.url {
		for _, holder := range []map[string]any{children, child(children, "token"), child(children, "tokens")} {
			if token = first[string](holder, "accessToken", "access_token"); token != "" {
				return token, first[float64](holder, "expiresAt", "expires_at")
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(children)) {
		if token, end = l.findToken(children[name], name); token != "" {
			return token, end
		}
	}
	return "", 0
}

func first[T any](fields map[string]any, names ...string) (value T) {
	for _, name := range names {
		if value, isSet := fields[name].(T); isSet {
			return value
		}
	}
	return value
}

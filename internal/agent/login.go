package agent

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// Login is a credential in an agent's own JSON file. It is only ever read: a refresh would replace
// the token that the user's own CLI holds, and sign it out.
type Login struct {
	File    string `json:"file" doc:"Starts with ~/."`
	Moved   string `json:"moved,omitempty" doc:"Where the file is if a variable is set, like $CODEX_HOME/auth.json."`
	Token   string `json:"token" doc:"The field that holds it, like tokens.access_token."`
	Expires string `json:"expires,omitempty" doc:"The field that holds its end, in Unix milliseconds. A JSON Web Token tells its own."`
	Account string `json:"account,omitempty" doc:"The field that {account} stands for. Not a secret."`
}

// read returns the zero key if the user has not logged in this way.
func (l Login) read(program string) (key, error) {
	home, err := os.UserHomeDir()
	path := filepath.Join(home, strings.TrimPrefix(l.File, "~/"))
	if name, rest, _ := strings.Cut(strings.TrimPrefix(l.Moved, "$"), "/"); os.Getenv(name) != "" {
		path, err = filepath.Join(os.Getenv(name), rest), nil
	}
	if err != nil {
		return key{}, nil // No home, so no login.
	}
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return key{}, nil
	} else if err != nil {
		return key{}, fmt.Errorf("read the login: %w", err)
	}
	var file any
	if json.Unmarshal(data, &file) != nil { // The error could quote a token.
		return key{}, fmt.Errorf("the login in %s is not JSON; log in with %s again", path, program)
	}
	found := key{source: "the login in " + path}
	found.value, _ = field(file, l.Token).(string)
	found.account, _ = field(file, l.Account).(string)
	end, known := field(file, l.Expires).(float64)
	if !known {
		end, known = tokenEnd(found.value)
	}
	if expiry := time.UnixMilli(int64(end)); known && found.value != "" && expiry.Before(time.Now()) {
		return key{}, fmt.Errorf("%s expired at %s; use %s once, which renews it", found.source, expiry.Format("2006-01-02 15:04 MST"), program)
	}
	return found, nil
}

func field(v any, path string) any {
	for name := range strings.SplitSeq(path, ".") {
		fields, _ := v.(map[string]any)
		v = fields[name]
	}
	return v
}

// tokenEnd returns when a JSON Web Token expires, in Unix milliseconds.
func tokenEnd(token string) (float64, bool) {
	parts := strings.Split(token, ".")
	if len(parts) != 3 {
		return 0, false
	}
	var claims struct{ Exp float64 }
	payload, err := base64.RawURLEncoding.DecodeString(parts[1])
	known := err == nil && json.Unmarshal(payload, &claims) == nil && claims.Exp > 0
	return claims.Exp * 1000, known
}

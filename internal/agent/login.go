package agent

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"

	"github.com/drydock/drydock/internal/agent/keychain"
)

// Login is a credential in an agent's own JSON file. It is only ever read: a refresh would replace
// the token that the user's own CLI holds, and sign it out.
type Login struct {
	File    string `json:"file" doc:"Starts with ~/."`
	Moved   string `json:"moved,omitempty" doc:"Where the file is if a variable is set, like $CODEX_HOME/auth.json."`
	Token   string `json:"token" doc:"The field that holds it, like tokens.access_token."`
	Expires string `json:"expires,omitempty" doc:"The field that holds its end, in Unix milliseconds. A JSON Web Token tells its own."`
	Account string `json:"account,omitempty" doc:"The field that {account} stands for. Not a secret."`

	// keychain is where a built-in agent keeps the file's text on macOS, or else the token alone.
	keychain keychain.Item
	// licence, if set, limits the login to some accounts.
	licence *licence
}

// licence says whose logins a service takes: those of users who have set one of some variables.
type licence struct {
	variables []string
	otherwise string
}

const (
	// leastLife is what a login must have left at a start. With less, its own CLI renews it when it is next used.
	leastLife = 5 * time.Minute
	// rewriteTime is left to a CLI that is caught writing its login.
	rewriteTime = 100 * time.Millisecond
)

// read returns the zero key if the user has not logged in this way. It does not judge the key's end.
func (l Login) read(program string) (key, error) {
	home, err := os.UserHomeDir()
	path := filepath.Join(home, strings.TrimPrefix(l.File, "~/"))
	if name, rest, _ := strings.Cut(strings.TrimPrefix(l.Moved, "$"), "/"); os.Getenv(name) != "" {
		path, err = filepath.Join(os.Getenv(name), rest), nil
	}
	if err != nil {
		return key{}, nil // No home, so no login.
	}
	data, where, err := l.keychain.ReadOrFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return key{}, nil
	} else if err != nil {
		return key{}, fmt.Errorf("read the login: %w", err)
	}
	found := key{source: "the login in " + where}
	if where != path && !bytes.HasPrefix(data, []byte("{")) {
		found.value = string(data)
		return found, nil
	}
	var file any
	if json.Unmarshal(data, &file) != nil { // The error could quote a token.
		return key{}, fmt.Errorf("%s is not JSON; log in with %s again", found.source, program)
	}
	found.value, _ = field(file, l.Token).(string)
	found.account, _ = field(file, l.Account).(string)
	end, known := field(file, l.Expires).(float64)
	if !known {
		end, known = tokenEnd(found.value)
	}
	if known && found.value != "" {
		found.end = time.UnixMilli(int64(end))
	}
	return found, nil
}

// checkLasts refuses a login that has less than some time left.
func (k key) checkLasts(least time.Duration, program string) error {
	left, verb := time.Until(k.end), "expires"
	if k.end.IsZero() || left > least {
		return nil
	}
	if left <= 0 {
		verb = "expired"
	}
	return fmt.Errorf("%s %s at %s; use %s once, which renews it", k.source, verb, k.end.Format("2006-01-02 15:04 MST"), program)
}

// liveLogin is an egress.Renewer. The user's own CLI replaces a token whenever it likes, which may end the old one.
type liveLogin struct {
	Login
	program, account string
}

func (l liveLogin) Current() (string, error) {
	found, err := l.read(l.program)
	if err != nil || found.value == "" {
		time.Sleep(rewriteTime)
		found, err = l.read(l.program)
	}
	switch {
	case err != nil:
		return "", err
	case found.value == "":
		return "", fmt.Errorf("the login is gone; log in with %s again", l.program)
	case found.account != l.account:
		return "", fmt.Errorf("%s is now for another account; start the run again", found.source)
	case !httpguts.ValidHeaderFieldValue(found.value):
		return "", fmt.Errorf("%s has a line break or a control character in it", found.source)
	}
	if err := found.checkLasts(0, l.program); err != nil {
		return "", err
	}
	return found.value, nil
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

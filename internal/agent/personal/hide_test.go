package personal

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

const randomKey = "ghp_Zk3v9Qw8Lm2Xr7Tb4Ny6Hs1D"

func TestHidesCredentials(t *testing.T) {
	type m = map[string]string
	for _, test := range []struct {
		server Server
		want   []string
	}{
		{Server{Env: m{"API_KEY": "short", "GH": randomKey, "DB_PASS": "two words", "KEY_FILE": "/etc/key", "AUTH": "true", "REGION": "eu-west-1"}}, []string{"short", "two words", randomKey}},
		{Server{Command: []string{"npx", "-y", "@scope/server-github@2025.4.8", "--token", "one", "--api-key=two", "--no-auth", "--port", "80"}}, []string{"one", "two"}},
		{Server{Command: []string{"remote", "--header", "Authorization: Bearer one", "--url=https://me:two@host/mcp?apiKey=three&v=1"}}, []string{"one", "two", "three"}},
		{Server{Command: []string{"uvx", "git+https://host/tool@0123456789abcdef0123456789abcdef01234567"}}, nil},
		{Server{URL: "https://0123456789abcdef0123.host/s/" + randomKey + "/mcp?token=one", Headers: m{"X-Readonly": "true"}}, []string{"one", randomKey, "true"}},
		{Server{URL: "https://host/acme/mcp?k=one", Headers: m{"X-A": "two", "X-B": "u-" + randomKey + " three"}, filled: m{"TENANT": "acme"}}, []string{"acme", "one", "two", "u-" + randomKey, " three"}},
		{Server{Command: []string{"tool", "one", "eu"}, Env: m{"GH": "two", "STYLE": "given", "LOG_LEVEL": "info"}, filled: m{"MINE": "one", "AWS_REGION": "eu", "PART": "holder"}}, []string{"one", "two"}},
		{Server{URL: "https://me:pw@host/mcp", Headers: m{"X-Team": "filled"}, filledSecrets: []string{"filled"}}, []string{"bWU6cHc=", "filled"}},
	} {
		hidden, secrets, err := test.server.Hide("t", []string{"given"})
		text := fmt.Sprint(hidden.Command, hidden.Env, hidden.URL, hidden.Headers)
		var got []string
		for _, secret := range secrets {
			if got = append(got, secret.Value); strings.Contains(text, secret.Value) || !strings.Contains(text, secret.Placeholder) {
				t.Errorf("%q is not hidden in %s", secret.Value, text)
			}
		}
		if err != nil || !slices.Equal(got, test.want) {
			t.Errorf("took %q out of %s: %v", got, text, err)
		}
	}
	if _, _, err := (Server{Command: []string{"db", "postgres://me:swordfish@db/app"}}).Hide("t", []string{"given"}); err == nil || strings.Contains(err.Error(), "swordfish") {
		t.Errorf("a password that no proxy can add: %v", err)
	}
}

// FuzzHide checks that the proxy, by swapping the placeholders back, sends what the user wrote.
func FuzzHide(f *testing.F) {
	f.Add("--url", "https://me:two@host/"+randomKey+"?apiKey=three")
	f.Add("--token", "Bearer x")
	f.Add("--header", "X-Key: end")
	f.Fuzz(func(t *testing.T, flag, value string) {
		hidden, secrets, _ := Server{Command: []string{"program", flag, value}}.Hide("t", []string{"given"})
		restored := hidden.Command[2]
		for _, secret := range secrets {
			restored = strings.ReplaceAll(restored, secret.Placeholder, secret.Value)
		}
		if restored != value && !strings.Contains(value, placeholderStart) {
			t.Errorf("%q became %q, and then %q", value, hidden.Command[2], restored)
		}
	})
}

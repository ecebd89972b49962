package forge

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/drydock/drydock/internal/forge/bitbucket"
	"github.com/drydock/drydock/internal/forge/github"
	"github.com/drydock/drydock/internal/forge/gitlab"
	"github.com/drydock/drydock/internal/sandbox/egress"
)

func TestReachable(t *testing.T) {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	if err != nil {
		t.Fatal(err)
	}
	appKey := string(pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)}))
	answers := map[string]string{
		"/user/repos":                        `[{"full_name": "org/one"}]`,
		"/user/repos 2":                      `[{"full_name": "org/two"}]`,
		"/projects":                          `[{"path_with_namespace": "group/sub/one"}]`,
		"/user/workspaces":                   `{"values": [{"workspace": {"slug": "team"}}]}`,
		"/repositories/team":                 `{"values": [{"full_name": "team/one"}]}`,
		"/app/installations":                 `[{"id": 7, "suspended_at": null}, {"id": 8, "suspended_at": "2026-01-01T00:00:00Z"}]`,
		"/app/installations/7/access_tokens": `{"token": "t"}`,
		"/installation/repositories 1":       `{"repositories": [{"full_name": "org/installed"}]}`,
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		name := strings.TrimSpace(r.URL.Path + " " + r.URL.Query().Get("page"))
		if answers[name] == "" || r.Header.Get("Authorization") != "Bearer t" && !strings.HasPrefix(name, "/app/") {
			w.WriteHeader(http.StatusUnauthorized)
		} else if answers[name+" 2"] != "" {
			w.Header().Set("Link", `<http://`+r.Host+`/?page=2>; rel="next"`)
		}
		fmt.Fprint(w, answers[name])
	}))
	defer server.Close()
	guard, err := egress.NewGuard([]string{strings.TrimPrefix(server.URL, "http://")})
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		Integration
		want []string
	}{
		{Integration{Type: github.Type, Token: "t"}, []string{"org/one", "org/two"}},
		{Integration{Type: github.Type, AppID: "1", AppKey: appKey}, []string{"org/installed"}},
		{Integration{Type: gitlab.Type, Token: "t"}, []string{"group/sub/one"}},
		{Integration{Type: bitbucket.Type, Token: "t"}, []string{"team/one"}},
		{Integration{Type: bitbucket.Type, Token: "wrong"}, []string{"refused"}},
		{Integration{Type: Git, Token: "t"}, nil},
	} {
		var got []string
		c.API = server.URL
		for path, err := range c.Reachable(t.Context(), guard) {
			if err != nil {
				path = "refused"
			}
			got = append(got, path)
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: got %q, want %q", c.Type, got, c.want)
		}
	}
}

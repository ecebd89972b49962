package integration

import (
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/drydock/drydock/internal/forge"
	"github.com/drydock/drydock/internal/sandbox/egress"
)

func TestTheSSHAddressIsTheForgesOnTheIntegrationsHost(t *testing.T) {
	for _, c := range []struct{ forge, repository, want string }{
		{"github", `{"ssh_url": "git@forge.test:a/b.git"}`, "git@forge.test:a/b.git"},
		{"gitea", `{"ssh_url": "ssh://gitea@localhost:2222/a/b.git"}`, "ssh://gitea@forge.test:2222/a/b.git"},
		{"gitlab", `{"ssh_url_to_repo": "git@other.test:a/b.git"}`, "git@forge.test:a/b.git"},
		{"bitbucket", `{"links": {"clone": [{"name": "https", "href": "https://forge.test/a/b.git"}, {"name": "ssh", "href": "git@forge.test:a/b.git"}]}}`, "git@forge.test:a/b.git"},
		{"gitea", `{"ssh_url": ""}`, ""},
		{"gitea", `{"ssh_url": "https://forge.test/a/b.git"}`, ""},
	} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, c.repository) }))
		t.Cleanup(server.Close)
		guard, _ := egress.NewGuard([]string{server.Listener.Addr().String()})
		client := forge.Grant{Type: c.forge, API: server.URL, Repository: "a/b", Token: "t"}.Open(guard)
		address, err := sshAddress(t.Context(), client, "forge.test")
		if address.String() != c.want || (err != nil) != (c.want == "") {
			t.Errorf("%s, %s: got %q, %v", c.forge, c.repository, address, err)
		}
	}
}

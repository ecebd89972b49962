package egress

import (
	"net/http"
	"net/http/httptest"
	"net/netip"
	"testing"

	"github.com/drydock/drydock/internal/base/hostport"
)

func TestWhatPublicOpens(t *testing.T) {
	policy := Policy{Public: true, Downloads: []string{"mirror.example"}, Credentials: []Credential{{Host: "model.example", Value: "key", Exclusive: true}}}
	b := newBox(t, policy, "git.corp.example", "10.0.0.5")
	for host, want := range map[string]bool{
		"tools.example:443": true, "tools.example:80": true, "github.com:443": true,
		"tools.example:22": false, "mirror.example:443": false, "model.example:443": false, "git.corp.example:443": false, "10.0.0.5:443": false,
	} {
		if got := b.route(must(hostport.Parse(host, 0))).tunnelled(); got != want {
			t.Errorf("%s: tunnelled is %v", host, got)
		}
	}
	anyName := hostport.Endpoint{Host: "tools.example", Port: 443}
	if newBox(t, Policy{}).route(anyName).reachable() {
		t.Error("it is open without Public")
	}
	for address, isPublic := range map[string]bool{"10.0.0.5": false, "169.254.169.254": false, "127.0.0.1": false, "93.184.216.34": true} {
		if err := b.guardFor(b.route(anyName)).judge(anyName, netip.MustParseAddr(address)); (err == nil) != isPublic {
			t.Errorf("a name that resolves to %s: %v", address, err)
		}
	}
}

func TestPublicHostsAreCarried(t *testing.T) {
	asked := make(chan string, 1)
	company := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { asked <- r.Method + " " + r.Host }))
	defer company.Close()
	p := NewProxy(must(NewGuard(nil)).Via(company.URL), must(LoadAuthority(t.TempDir())), Policy{Public: true})
	defer p.Close()
	contains(t, ask(box{p, t}.proxied(), http.MethodPost, "http://203.0.114.7/"), "200 OK")
	contains(t, <-asked, "POST 203.0.114.7")
}

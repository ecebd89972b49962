package console_test

import (
	"encoding/json"
	"net/http"
	"strings"
	"syscall"
	"testing"

	. "github.com/drydock/drydock/e2e/harness"
	"github.com/drydock/drydock/pkg/api"
	"github.com/drydock/drydock/pkg/run"
)

func TestHTMLStaysText(t *testing.T) {
	t.Parallel()
	const markup = `<img src=x class=made onerror=window.made=1>`
	source, forge := HostRepo(t, Files{"file": "one\n"})
	s := serve(t, forge)
	r := s.Submit(AdminToken, Script("", `echo "$M"; echo "$M" >"$M.html"; mkdir "$M"; : >"$M/CACHEDIR.TAG"; echo "$M<script>window.made=1</script>" >"$DRYDOCK_ARTIFACT_DIR/page.html"`, Order{
		"workspaceSource": source, "taskPrompt": markup, "overrides": Order{"env": Order{"M": markup}}, "labels": Order{"a": markup}, "checks": Checks(`echo '` + markup + `'`), "keep": "always",
	}))
	r = s.Ended(AdminToken, r.ID, run.Passed)
	page := r.Artifacts[0].Name
	for _, a := range r.Artifacts {
		if strings.HasSuffix(a.Name, "page.html") {
			page = a.Name
		}
	}
	b := newBrowser(t, s.URL)
	b.signIn(AdminToken)
	shownAsText := func(selector string) {
		t.Helper()
		b.settle()
		Contains(t, b.text(selector), markup)
		if eval[bool](b, `"made" in window || !!document.querySelector(".made")`) {
			t.Fatalf("in %s, the text became an element", selector)
		}
	}
	b.open("/runs")
	shownAsText(".title")
	shownAsText(".tag")
	b.click(markup)
	b.see("1 file changed")
	for _, selector := range []string{"h1", ".checks", ".answer", ".left-out", ".path", ".diff-line"} {
		shownAsText(selector)
	}
	for tab, selector := range map[string]string{"Transcript": ".transcript", "Logs": ".log", "Order": ".code-block"} {
		b.click(tab)
		shownAsText(selector)
	}
	b.click("Artifacts")
	b.click("View " + page)
	b.see("<script>")
	shownAsText(".code-block")
	b.click("Close")

	// Opened by its address, the artifact is a download, which has no origin even if a browser shows it.
	headers := eval[map[string]string](b, `Object.fromEntries((await fetch(document.querySelector("[aria-label$='page.html'][download]").href)).headers)`)
	Contains(t, JSON(headers), `"content-type":"application/octet-stream"`, `"content-disposition":"attachment`, `"content-security-policy":"sandbox"`, `"x-content-type-options":"nosniff"`)

	b.click("Open as a workspace")
	b.click("Create workspace")
	b.click(markup + ".html")
	shownAsText(".editor code")

	// Were the console itself to slip, the browser would refuse.
	b.expected = append(b.expected, "require-trusted-types-for")
	Contains(t, eval[string](b, `(async () => (document.body.innerHTML = "<b>"))().catch(String)`), "TypeError")
}

// session signs in as a browser would, and returns the headers of its later requests.
func session(t *testing.T, s *Server, proof Order) (cookie, key string) {
	t.Helper()
	r := want(t, s.Do("", "POST /v1/session", JSON(proof), "Content-Type", "application/json"), 200)
	var made api.Session
	c, err := http.ParseSetCookie(r.Header.Get("Set-Cookie"))
	if err != nil || json.Unmarshal([]byte(r.Body), &made) != nil || !c.HttpOnly || c.SameSite != http.SameSiteStrictMode {
		t.Fatal(r, err)
	}
	return c.Name + "=" + c.Value, made.Key
}

func TestASessionNeedsItsCookieItsKeyAndItsOrigin(t *testing.T) {
	t.Parallel()
	s := serve(t)
	want(t, s.Do(AdminToken, "PUT /v1/templates/empty", "{}"), 200)
	want(t, s.Do(AdminToken, "POST /v1/workspaces", `{"template": "empty", "name": "w"}`), 201)
	cookie, key := session(t, s, Order{"token": AdminToken})
	_, otherKey := session(t, s, Order{"token": AdminToken})
	both := []string{"Cookie", cookie, api.SessionKeyHeader, key}
	const elsewhere = "http://127.0.0.1:1"

	want(t, s.Do("", "PUT /v1/secrets/A", "v", append(both, "Origin", s.URL)...), 204)
	want(t, s.Do("", "GET /v1/secrets?csrf="+key, "", "Cookie", cookie), 200)
	want(t, s.Do("", "GET /v1/secrets", "", "Cookie", cookie), 401)
	want(t, s.Do("", "GET /v1/secrets", "", api.SessionKeyHeader, key), 401)
	want(t, s.Do("", "GET /v1/secrets", "", "Cookie", cookie, api.SessionKeyHeader, otherKey), 401)
	want(t, s.Do("", "PUT /v1/secrets/A?csrf="+key, "v", "Cookie", cookie), 401)
	want(t, s.Do("", "PUT /v1/secrets/A", "v", append(both, "Origin", elsewhere)...), 403)
	want(t, s.Do("", "PUT /v1/secrets/A", "v", append(both, "Sec-Fetch-Site", "same-site")...), 403)
	want(t, s.Do("", "POST /v1/session", JSON(Order{"token": AdminToken}), "Origin", elsewhere), 403)
	want(t, s.Do("", "POST /v1/session", JSON(Order{"token": "dd_wrong"})), 401)
	want(t, s.Do("", "POST /v1/session/links", "", both...), 403)
	want(t, s.Do("", "GET /v1/workspaces/w/exec?csrf="+key, "",
		"Cookie", cookie, "Origin", elsewhere, "Connection", "Upgrade", "Upgrade", "websocket", "Sec-WebSocket-Version", "13", "Sec-WebSocket-Key", "AAAAAAAAAAAAAAAAAAAAAA=="), 403)

	policy := want(t, s.Do("", "GET /", ""), 200, "<title>Drydock").Header.Get("Content-Security-Policy")
	Contains(t, policy, "default-src 'none'", "script-src 'self';", "frame-ancestors 'none'")
	Lacks(t, policy, "unsafe")

	// The session is in the database, so another process knows it.
	Lacks(t, s.Stop(syscall.SIGTERM).String(), "#link=", key)
	s = s.Restart()
	want(t, s.Do("", "DELETE /v1/session", "", both...), 204)
	want(t, s.Do("", "GET /v1/session", "", both...), 401)
}

func TestALinkWorksOnceWithItsMakersRights(t *testing.T) {
	t.Parallel()
	s := serve(t)
	for maker, rights := range map[*User]string{s.Host: `"project":"default","scope":"admin"`, s.Remote(s.Token("shop", "read")): `"project":"shop","scope":"read"`} {
		secret, ok := strings.CutPrefix(strings.TrimSpace(maker.Must("console")), s.URL+"/console/#link=")
		if !ok {
			t.Fatal(secret)
		}
		cookie, key := session(t, s, Order{"link": secret})
		want(t, s.Do("", "GET /v1/session", "", "Cookie", cookie, api.SessionKeyHeader, key), 200, rights)
		want(t, s.Do("", "POST /v1/session", JSON(Order{"link": secret})), 401, "drydock console")
	}
	Contains(t, NewUser(t).Drydock("console").Stderr, "drydock serve")
}

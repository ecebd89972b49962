package forges_test

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"net/http"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"

	. "github.com/drydock/drydock/e2e/harness"
	"github.com/drydock/drydock/internal/git/gittest"
)

// fake is a forge with one private repository. It is awkward in the ways that real ones are: each page
// has one item, every third call meets a rate limit, and the answer to a new pull request says that
// it already exists.
type fake struct {
	t                     *testing.T
	url, name, dir, token string
	mux                   *http.ServeMux
	limit                 func(http.ResponseWriter)

	mu       sync.Mutex
	calls    int
	pulls    []fakePull
	comments map[int][]string
	statuses []string         // Each is a commit and a state.
	hooks    []map[string]any // As they were sent.
	noPulls  bool             // The token may push, and no more.
	rules    []Order          // GitHub's, on every branch.
}

func (f *fake) locked(do func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	do()
}

// serveHooks adds the routes of the repository's one webhook. update is the method that changes it.
func (f *fake) serveHooks(path, update string, list func(call, []map[string]any) (int, any)) {
	f.route("GET"+path, func(c call) (int, any) { return list(c, f.hooks) })
	f.route("POST"+path, func(c call) (int, any) {
		f.hooks = append(f.hooks, c.body)
		return http.StatusCreated, Order{}
	})
	f.route(update+path+"/{id}", func(c call) (int, any) {
		f.hooks[0] = c.body
		return http.StatusOK, Order{}
	})
}

// serveLog adds the route of a job's log, which is kept at another address, and is not JSON.
func (f *fake) serveLog(pattern string, redirect int, log string) {
	f.mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.Header.Get("Authorization") != "Bearer "+f.token:
			w.WriteHeader(http.StatusUnauthorized)
		case r.Header.Get("Accept") == "application/json":
			w.WriteHeader(http.StatusNotAcceptable)
		default:
			http.Redirect(w, r, "/storage/log", redirect)
		}
	})
	f.mux.HandleFunc("GET /storage/log", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, strings.Repeat("earlier\n", 100_000), log) })
}

func (f *fake) status(c call, name string) (int, any) {
	f.statuses = append(f.statuses, c.PathValue("commit")+" "+c.text(name)+" "+strings.ToLower(c.text("state")[:4]))
	return http.StatusCreated, Order{}
}

type fakePull struct {
	number                  int
	head, base, title, body string
	draft, fork             bool
}

// call is a request to the API.
type call struct {
	*http.Request
	w    http.ResponseWriter
	body map[string]any
}

// text reads the body at a path of names.
func (c call) text(path ...string) string {
	var v any = c.body
	for _, name := range path {
		fields, _ := v.(map[string]any)
		v = fields[name]
	}
	text, _ := v.(string)
	return text
}

func (c call) number() int {
	n, _ := strconv.Atoi(c.PathValue("n"))
	return n
}

func newFake(t *testing.T, name, gitUser string) *fake {
	root := t.TempDir()
	f := &fake{t: t, name: name, dir: filepath.Join(root, name+".git"), token: rand.Text(), mux: http.NewServeMux(), comments: map[int][]string{}}
	Sh(t, root, `git clone -q --bare "$1" "$2"`, Repo(t, Files{"notes": "start\n", "test/check.sh": "#!/bin/sh\ngrep -q start notes\n"}), f.dir)
	f.mux.Handle("/"+name+".git/", gittest.Private(gitUser, f.token, gittest.Handler(t, root)))
	f.url = gittest.Serve(t, f.mux)
	return f
}

func (f *fake) route(pattern string, handle func(call) (int, any)) {
	f.mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
		f.mu.Lock()
		defer f.mu.Unlock()
		c := call{Request: r, w: w}
		_ = json.NewDecoder(r.Body).Decode(&c.body)
		if f.calls++; r.Header.Get("Authorization") != "Bearer "+f.token {
			w.WriteHeader(http.StatusUnauthorized)
		} else if f.calls%3 == 0 {
			f.limit(w)
		} else {
			status, reply := handle(c)
			w.WriteHeader(status)
			_ = json.NewEncoder(w).Encode(reply)
		}
	})
}

func (f *fake) fixed(pattern string, reply any) {
	f.route(pattern, func(call) (int, any) { return http.StatusOK, reply })
}

// page returns the item that was asked for, and the address of the next.
func page[T any](c call, items []T, show func(T) Order) (shown []Order, next string) {
	query := c.URL.Query()
	n, _ := strconv.Atoi(query.Get("page"))
	if n = max(n, 1); n < len(items) {
		query.Set("page", strconv.Itoa(n+1))
		next = "http://" + c.Host + c.URL.EscapedPath() + "?" + query.Encode()
	}
	if shown = []Order{}; n <= len(items) {
		shown = append(shown, show(items[n-1]))
	}
	return shown, next
}

// linked pages by the Link header.
func linked[T any](c call, items []T, show func(T) Order) (int, any) {
	shown, next := page(c, items, show)
	if next != "" {
		c.w.Header().Set("Link", fmt.Sprintf(`<%s>; rel="next"`, next))
	}
	return http.StatusOK, shown
}

// from lists the pull requests from a branch, after a fork's from a branch of the same name.
func (f *fake) from(head string) []fakePull {
	found := []fakePull{{number: 999, head: head, fork: true}}
	for _, p := range f.pulls {
		if p.head == head {
			found = append(found, p)
		}
	}
	return found
}

func (f *fake) create(p fakePull) {
	if len(p.title) > 255 || len(p.body) > 32768 || len(f.from(p.head)) > 1 {
		f.t.Errorf("a pull request that is too large, or a second: %.300v", p)
	}
	p.number = len(f.pulls) + 1
	f.pulls = append(f.pulls, p)
}

func (f *fake) thread(number int) []string {
	return append([]string{"One.", "Two."}, f.comments[number]...)
}

func (f *fake) comment(number int, body string) (int, any) {
	f.comments[number] = append(f.comments[number], body)
	return http.StatusCreated, Order{"id": 1}
}

func sign(secret, body string) string {
	mac := hmac.New(sha256.New, []byte(secret))
	mac.Write([]byte(body))
	return "sha256=" + hex.EncodeToString(mac.Sum(nil))
}

// dialect is how a fake is integrated, and how it words its webhooks.
type dialect struct {
	flags   []string
	headers func(event, secret, body string) []string
	// Each returns the forge's name for the event, and its payload. The senders are ada, eve and bot.
	command func(sender, text string) (string, Order)
	review  func(sender, branch, text string) (string, Order)
	fork    func(text string) (string, Order)
	failure func(job, branch, commit string) (string, Order)
}

var ids = map[string]int{"ada": 1, "bot": 2, "eve": 3}

func wordAfter(text, before, after string) string {
	_, rest, _ := strings.Cut(text, before)
	word, _, _ := strings.Cut(rest, after)
	return word
}

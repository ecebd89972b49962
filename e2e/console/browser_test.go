package console_test

import (
	"cmp"
	_ "embed"
	"encoding/json"
	"fmt"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	. "github.com/drydock/drydock/e2e/harness"
	"github.com/drydock/drydock/internal/testkit/need"
)

//go:embed testdata/user.js
var userScript string

// patience only bounds how long a failing test takes.
const patience = 2 * time.Minute

// browser is a person at a window, who finds things by what they say. Any error in its console fails the
// test, as does a refused request or a question that the test did not expect.
type browser struct {
	t      testing.TB
	bidi   *bidi
	window string
	server string // The address that tests know.
	site   string // The one that the browser uses.
	*happenings
}

// happenings are shared by a browser's windows.
type happenings struct {
	mu       sync.Mutex
	errors   []string
	expected []string
	replies  chan reply // For the question that is expected.
}

type reply struct {
	yes      bool
	question chan string
}

func newBrowser(t testing.TB, server string) *browser {
	b := &browser{t: t, server: server, site: server, happenings: &happenings{replies: make(chan reply, 1)}}
	if inFirefox {
		proxy := httptest.NewTLSServer(proxyTo(t, server))
		t.Cleanup(proxy.Close)
		b.site = proxy.URL
	}
	t.Cleanup(func() {
		expected := regexp.MustCompile(strings.Join(append(b.expected, "^$"), "|"))
		for _, message := range b.errors {
			if !expected.MatchString(message) {
				t.Errorf("the browser says: %s", message)
			}
		}
	})
	b.bidi = newBiDi(t, b.notice)
	b.call("session.subscribe", Order{"events": []string{"log.entryAdded", "network.responseStarted", "browsingContext.userPromptOpened"}}, nil)
	const reportViolations = `() => addEventListener("securitypolicyviolation", (e) => console.error("against the policy:", e.violatedDirective, e.blockedURI))`
	b.call("script.addPreloadScript", Order{"functionDeclaration": reportViolations}, nil)
	return b.newWindow()
}

// newWindow opens another window of the same browser.
func (b *browser) newWindow() *browser {
	var made struct{ Context string }
	b.call("browsingContext.create", Order{"type": "window"}, &made)
	other := *b
	other.window = made.Context
	other.resize(1280)
	return &other
}

func (b *browser) resize(width int) {
	b.call("browsingContext.setViewport", Order{"context": b.window, "viewport": Order{"width": width, "height": 860}}, nil)
}

func (b *browser) notice(session *bidi, method string, params json.RawMessage) {
	var event struct {
		Context, Type, Level, Text, Message string
		Response                            struct {
			Status int
			URL    string
		}
	}
	fault := ""
	switch err := json.Unmarshal(params, &event); {
	case err != nil:
		fault = err.Error()
	case event.Level == "error":
		fault = event.Text
	case event.Response.Status >= 400:
		fault = fmt.Sprintf("status %d from %s", event.Response.Status, event.Response.URL)
	case method == "browsingContext.userPromptOpened" && event.Type == "confirm":
		r := reply{yes: true, question: make(chan string, 1)}
		select {
		case r = <-b.replies:
		default:
			fault = "it asked: " + event.Message
		}
		_ = session.call(b.t.Context(), "browsingContext.handleUserPrompt", Order{"context": event.Context, "accept": r.yes}, nil) // What follows shows a failure.
		r.question <- event.Message
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if fault != "" {
		b.errors = append(b.errors, fault)
	}
}

// expect allows requests that the test means to be refused.
func (b *browser) expect(status int) {
	b.expected = append(b.expected, fmt.Sprintf("^status %d ", status))
}

// asked does something that the page must ask about, answers, and returns the question.
func (b *browser) asked(yes bool, do func()) string {
	b.t.Helper()
	r := reply{yes, make(chan string, 1)}
	b.replies <- r
	do()
	select {
	case question := <-r.question:
		return question
	case <-time.After(patience):
		b.t.Fatal("the page asked nothing")
		return ""
	}
}

func (b *browser) call(method string, params Order, result any) {
	b.t.Helper()
	if err := b.bidi.call(b.t.Context(), method, params, result); err != nil {
		b.t.Fatal(err)
	}
}

// script runs JavaScript whose value is a text.
func (b *browser) script(source string) string {
	b.t.Helper()
	var outcome struct {
		Result           struct{ Value string }
		ExceptionDetails *struct{ Text string }
	}
	b.call("script.evaluate", Order{"expression": source, "target": Order{"context": b.window}, "awaitPromise": true}, &outcome)
	if outcome.ExceptionDetails != nil {
		b.t.Fatal(outcome.ExceptionDetails.Text)
	}
	return outcome.Result.Value
}

// eval runs an expression, in which user is testdata/user.js.
func eval[T any](b *browser, format string, args ...any) (value T) {
	b.t.Helper()
	for i := range args {
		args[i] = JSON(args[i])
	}
	encoded := b.script(fmt.Sprintf("(async (user) => JSON.stringify(await (%s) ?? null))((%s)(%d))", fmt.Sprintf(format, args...), userScript, patience.Milliseconds()))
	if err := json.Unmarshal([]byte(encoded), &value); err != nil {
		b.t.Fatalf("%s: %v", encoded, err)
	}
	return value
}

func (b *browser) load(address string) {
	b.t.Helper()
	b.call("browsingContext.navigate", Order{"context": b.window, "url": strings.Replace(address, b.server, b.site, 1), "wait": "complete"}, nil)
	b.settle()
}

func (b *browser) open(path string) {
	b.t.Helper()
	b.load(b.server + "/console" + path)
}

// settle waits until nothing on the page is loading.
func (b *browser) settle() {
	b.t.Helper()
	eval[bool](b, "user.settle()")
}

// see waits until the page, or the dialog that is open, shows each of some texts.
func (b *browser) see(texts ...string) {
	b.t.Helper()
	eval[bool](b, "user.see(%s)", texts)
}

func (b *browser) text(selector string) string {
	b.t.Helper()
	return eval[string](b, "user.text(%s)", selector)
}

// click presses the mouse on the last control with a name.
func (b *browser) click(name string) {
	b.t.Helper()
	at := eval[[2]float64](b, "user.place(%s)", name)
	b.perform("pointer", Order{"type": "pointerMove", "x": int(at[0]), "y": int(at[1])}, Order{"type": "pointerDown", "button": 0}, Order{"type": "pointerUp", "button": 0})
}

func (b *browser) perform(device string, actions ...Order) {
	b.t.Helper()
	b.call("input.performActions", Order{"context": b.window, "actions": []Order{{"type": device, "id": device, "actions": actions}}}, nil)
}

// write replaces what is in the last field with a label.
func (b *browser) write(label, text string) {
	b.t.Helper()
	eval[bool](b, "user.write(%s, %s)", label, text)
}

// paste does the same by way of the clipboard.
func (b *browser) paste(label, text string) {
	b.t.Helper()
	const control = "\ue009"
	withControl := func(key string) {
		b.perform("key", Order{"type": "keyDown", "value": control}, Order{"type": "keyDown", "value": key}, Order{"type": "keyUp", "value": key}, Order{"type": "keyUp", "value": control})
	}
	eval[bool](b, "user.focus(%s, %s)", label, text)
	withControl("c")
	withControl("v")
}

// value returns what is in the last field with a label.
func (b *browser) value(label string) string {
	b.t.Helper()
	return eval[string](b, "user.value(%s)", label)
}

func (b *browser) choose(label, option string) {
	b.t.Helper()
	eval[bool](b, "user.choose(%s, %s)", label, option)
}

// keys types.
func (b *browser) keys(text string) {
	b.t.Helper()
	var presses []Order
	for _, c := range text {
		key := cmp.Or(map[rune]string{'\r': "\ue006", '\x1b': "\ue00c", '\t': "\ue004"}[c], string(c))
		presses = append(presses, Order{"type": "keyDown", "value": key}, Order{"type": "keyUp", "value": key})
	}
	b.perform("key", presses...)
}

func (b *browser) signIn(token string) {
	b.t.Helper()
	b.open("/")
	b.write("Token", token)
	b.click("Sign in")
	b.see("Pass rate")
}

// axe returns the source of axe-core, which npm has installed globally, perhaps under the prefix that has tsc.
var axe = sync.OnceValue(func() string {
	dirs := filepath.SplitList(os.Getenv("NODE_PATH"))
	if tsc, err := exec.LookPath("tsc"); err == nil {
		dirs = append(dirs, filepath.Join(tsc, "../../lib/node_modules"))
	}
	if root, err := exec.Command("npm", "root", "-g").Output(); err == nil {
		dirs = append(dirs, strings.TrimSpace(string(root)))
	}
	for _, dir := range dirs {
		if source, err := os.ReadFile(filepath.Join(dir, "axe-core", "axe.min.js")); err == nil {
			return string(source)
		}
	}
	return ""
})

// inspect looks at the page in both themes and on a phone. It fails for a serious finding of axe-core, or
// for a page wider than the phone. With DRYDOCK_SCREENSHOTS, it leaves pictures in that directory.
func (b *browser) inspect(name string) {
	b.t.Helper()
	views := []string{"phone", "dark", "light"}
	b.settle()
	switch {
	case inFirefox: // What axe-core finds is the same in any browser.
		views = views[:1]
		defer b.resize(1280)
	case axe() == "":
		need.Missing(b.t, "axe-core, from npm install -g")
	case !eval[bool](b, "'axe' in window"):
		b.script(axe() + ";''")
	}
	for _, view := range views {
		width, theme := 1280, view
		if view == "phone" {
			width, theme = 390, "light"
		}
		b.resize(width)
		for _, finding := range eval[[]string](b, "user.inspect(%s, %s)", theme, view) {
			b.t.Errorf("%s, %s: %s", name, view, finding)
		}
		if dir := os.Getenv("DRYDOCK_SCREENSHOTS"); dir != "" {
			var picture struct{ Data []byte }
			b.call("browsingContext.captureScreenshot", Order{"context": b.window}, &picture)
			if err := os.WriteFile(filepath.Join(dir, name+"."+view+".png"), picture.Data, 0o644); err != nil {
				b.t.Fatal(err)
			}
		}
	}
}

package console_test

import (
	"context"
	_ "embed"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"

	. "github.com/drydock/drydock/e2e/harness"
	"github.com/drydock/drydock/internal/testkit/need"
)

//go:embed testdata/user.js
var userScript string

// patience only bounds how long a failing test takes.
const patience = 2 * time.Minute

// browser is a person at Chromium, who finds things by what they say. Any error in its console fails the test.
type browser struct {
	t    testing.TB
	ctx  context.Context
	site string

	mu       sync.Mutex
	errors   []string
	expected []string
}

func newBrowser(t testing.TB, site string) *browser {
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(need.Program(t, "chromium")), chromedp.WSURLReadTimeout(patience), chromedp.Flag("no-proxy-server", true))
	if os.Getuid() == 0 {
		options = append(options, chromedp.NoSandbox)
	}
	allocator, stopAllocator := chromedp.NewExecAllocator(context.Background(), options...)
	ctx, stop := chromedp.NewContext(allocator)
	b := &browser{t: t, ctx: ctx, site: site}
	if err := chromedp.Do(ctx, chromedp.EmulateViewport(1280, 860)); err != nil { // The browser lasts as long as its first call's context.
		t.Fatal(err)
	}
	var listening sync.WaitGroup
	messages := chromedp.Console(ctx)
	listening.Go(func() {
		for m, err := range messages {
			if err != nil || t.Context().Err() != nil { // From then on the server is stopping.
				return
			}
			if m.Type == chromedp.ConsoleError || m.Type == chromedp.ConsoleException {
				b.mu.Lock()
				b.errors = append(b.errors, fmt.Sprintf("%s (%s:%d)", m.Text, m.URL, m.Line+1))
				b.mu.Unlock()
			}
		}
	})
	t.Cleanup(func() {
		stop()
		stopAllocator()
		listening.Wait()
		expected := regexp.MustCompile(strings.Join(append(b.expected, "^$"), "|"))
		for _, message := range b.errors {
			if !expected.MatchString(message) {
				t.Errorf("the browser's console says: %s", message)
			}
		}
	})
	return b
}

// expect allows the console error that Chromium logs for a request that the test means to be refused.
func (b *browser) expect(status int) {
	b.expected = append(b.expected, fmt.Sprintf("responded with a status of %d", status))
}

func act[T any](b *browser, action chromedp.Action[T]) T {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, 2*patience)
	defer cancel()
	result, err := chromedp.Run(ctx, action)
	if err != nil {
		b.t.Fatal(err)
	}
	return result
}

// eval runs an expression, in which user is testdata/user.js.
func eval[T any](b *browser, format string, args ...any) T {
	b.t.Helper()
	for i := range args {
		args[i] = JSON(args[i])
	}
	return act(b, chromedp.Evaluate[T](fmt.Sprintf("(async (user) => (%s))((%s)(%d))", fmt.Sprintf(format, args...), userScript, patience.Milliseconds()), chromedp.EvalAwaitPromise))
}

func (b *browser) load(address string) {
	b.t.Helper()
	act(b, chromedp.Navigate(address))
	b.settle()
}

func (b *browser) open(path string) {
	b.t.Helper()
	b.load(b.site + "/console" + path)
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
	act(b, chromedp.MouseClickXY(at[0], at[1]))
}

// write replaces what is in the last field with a label.
func (b *browser) write(label, text string) {
	b.t.Helper()
	eval[bool](b, "user.focus(%s)", label)
	act(b, chromedp.Func(func(ctx context.Context, _ *chromedp.Target) error {
		_, err := chromedp.Call(ctx, input.InsertText, input.InsertTextParams{Text: text})
		return err
	}))
}

func (b *browser) choose(label, option string) {
	b.t.Helper()
	eval[bool](b, "user.choose(%s, %s)", label, option)
}

// keys types. chromedp.KeyEvent sends a key's character even when the page has taken its keydown, as xterm.js does.
func (b *browser) keys(text string) {
	b.t.Helper()
	act(b, chromedp.Func(func(ctx context.Context, _ *chromedp.Target) error {
		for _, c := range text {
			key := input.DispatchKeyEventParams{Key: string(c), Text: string(c)}
			if name, ok := map[rune]string{'\r': "Enter", '\x1b': "Escape", '\t': "Tab"}[c]; ok {
				key.Key, key.WindowsVirtualKeyCode = name, int64(c)
			}
			for _, key.Type = range []input.DispatchKeyEventType{"keyDown", "keyUp"} {
				if _, err := chromedp.Call(ctx, input.DispatchKeyEvent, key); err != nil {
					return err
				}
			}
		}
		return nil
	}))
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
	if axe() == "" {
		need.Missing(b.t, "axe-core, from npm install -g")
	}
	b.settle()
	if !eval[bool](b, "'axe' in window") {
		act(b, chromedp.Evaluate[bool](axe()+";true"))
	}
	for _, view := range []string{"phone", "dark", "light"} {
		width, theme := int64(1280), view
		if view == "phone" {
			width, theme = 390, "light"
		}
		act(b, chromedp.EmulateViewport(width, 860))
		for _, finding := range eval[[]string](b, "user.inspect(%s, %s)", theme, view) {
			b.t.Errorf("%s, %s: %s", name, view, finding)
		}
		if dir := os.Getenv("DRYDOCK_SCREENSHOTS"); dir != "" {
			if err := os.WriteFile(filepath.Join(dir, name+"."+view+".png"), act(b, chromedp.CaptureScreenshot()), 0o644); err != nil {
				b.t.Fatal(err)
			}
		}
	}
}

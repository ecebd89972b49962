package console_test

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"regexp"
	"sync"
	"syscall"
	"testing"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"

	. "github.com/drydock/drydock/e2e/harness"
	"github.com/drydock/drydock/internal/testkit/backing"
	"github.com/drydock/drydock/internal/testkit/need"
)

// inFirefox makes the tests use Firefox, and reach each server through a proxy that speaks TLS.
var inFirefox = os.Getenv("DRYDOCK_TEST_BROWSER") == "firefox"

// bidi is a session of WebDriver BiDi, which both browsers speak.
type bidi struct {
	conn *websocket.Conn

	mu      sync.Mutex
	lastID  int
	waiting map[int]chan bidiMessage
}

type bidiMessage struct {
	ID             int
	Method         string
	Error, Message string
	Result, Params json.RawMessage
}

// launch starts a browser, and returns the address of its sessions and the capabilities that it needs.
func launch(t testing.TB) (address string, capabilities Order) {
	profile, err := os.MkdirTemp("", "browser") // A test's own can be too long for a socket in it.
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(profile) })
	if inFirefox {
		Write(t, profile, Files{"user.js": `user_pref("network.proxy.type", 0); user_pref("fission.autostart", false); user_pref("dom.ipc.processPrelaunch.enabled", false);`})
		return listening(t, profile, `BiDi listening on ws://127\.0\.0\.1:(\d+)`,
			need.Program(t, "firefox-esr"), "--headless", "--no-remote", "--profile", profile, "--remote-debugging-port", "0"), Order{}
	}
	args := []string{"--headless", "--disable-gpu", "--disable-dev-shm-usage", "--no-proxy-server", "--disable-component-update", "--user-data-dir=" + profile}
	if os.Getuid() == 0 {
		args = append(args, "--no-sandbox")
	}
	capabilities = Order{"goog:chromeOptions": Order{"binary": need.Program(t, "chromium"), "args": args}}
	port := backing.FreePort(t) // Left to choose, ChromeDriver takes one that is free for IPv6 and may not be for IPv4.
	return listening(t, profile, `started successfully on port (\d+)`, need.Program(t, "chromedriver"), fmt.Sprint("--port=", port)), capabilities
}

// listening starts a program that lasts as long as the test, and waits until it prints its port.
func listening(t testing.TB, home, pattern, program string, args ...string) (address string) {
	cmd := exec.Command(program, args...)
	cmd.Env, cmd.SysProcAttr = append(os.Environ(), "HOME="+home, "TMPDIR="+home), &syscall.SysProcAttr{Setpgid: true}
	output, err := cmd.StdoutPipe()
	if err == nil {
		cmd.Stderr = cmd.Stdout
		err = cmd.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	var draining sync.WaitGroup
	t.Cleanup(func() {
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL)
		_ = cmd.Wait()
		draining.Wait()
	})
	ready, printed := regexp.MustCompile(pattern), ""
	for lines := bufio.NewScanner(output); lines.Scan(); printed += lines.Text() + "\n" {
		if found := ready.FindStringSubmatch(lines.Text()); found != nil {
			draining.Go(func() { _, _ = io.Copy(io.Discard, output) })
			return "ws://127.0.0.1:" + found[1] + "/session"
		}
	}
	t.Fatalf("%s did not start:\n%s", program, printed)
	return ""
}

// newBiDi starts a browser. Each of its events is handed to a call of onEvent of its own, which may send commands.
func newBiDi(t testing.TB, onEvent func(s *bidi, method string, params json.RawMessage)) *bidi {
	address, capabilities := launch(t)
	conn, _, err := websocket.Dial(t.Context(), address, nil) //nolint:bodyclose // Dial does.
	if err != nil {
		t.Fatal(err)
	}
	conn.SetReadLimit(-1)
	s := &bidi{conn: conn, waiting: map[int]chan bidiMessage{}}
	var reading sync.WaitGroup
	t.Cleanup(reading.Wait)
	reading.Go(func() {
		for {
			var m bidiMessage
			if wsjson.Read(t.Context(), conn, &m) != nil { // From the end of the test on, the server is stopping.
				return
			}
			if m.Method != "" {
				reading.Go(func() { onEvent(s, m.Method, m.Params) })
				continue
			}
			s.mu.Lock()
			answer := s.waiting[m.ID]
			delete(s.waiting, m.ID)
			s.mu.Unlock()
			if answer != nil {
				answer <- m
			}
		}
	})
	capabilities["acceptInsecureCerts"], capabilities["unhandledPromptBehavior"] = true, Order{"default": "ignore", "beforeUnload": "accept"}
	if err := s.call(t.Context(), "session.new", Order{"capabilities": Order{"alwaysMatch": capabilities}}, nil); err != nil {
		t.Fatal(err)
	}
	return s
}

func (s *bidi) call(ctx context.Context, method string, params Order, result any) error {
	ctx, cancel := context.WithTimeout(ctx, 2*patience)
	defer cancel()
	answer := make(chan bidiMessage, 1)
	s.mu.Lock()
	s.lastID++
	id := s.lastID
	s.waiting[id] = answer
	s.mu.Unlock()
	if err := wsjson.Write(ctx, s.conn, Order{"id": id, "method": method, "params": params}); err != nil {
		return err
	}
	select {
	case <-ctx.Done():
		return fmt.Errorf("%s: %w", method, ctx.Err())
	case m := <-answer:
		if m.Error != "" {
			return errors.New(method + ": " + m.Error + ": " + m.Message)
		}
		if result == nil {
			return nil
		}
		return json.Unmarshal(m.Result, result)
	}
}

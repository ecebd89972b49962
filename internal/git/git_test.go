package git_test

import (
	"bufio"
	"context"
	"errors"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/drydock/drydock/internal/git"
	"github.com/drydock/drydock/internal/git/gittest"
	"github.com/drydock/drydock/internal/sandbox/egress"
)

func TestRepoIsHermetic(t *testing.T) {
	gittest.Repo{T: t, Dir: gittest.Home(t, "[user]\nname = Someone\n[commit]\ngpgSign = true\n")}.Write(".config/git/ignore", "*\n")
	t.Setenv("GIT_DIR", "/nowhere")
	r := gittest.Init(t, t.TempDir())
	r.Write(".git/hooks/pre-commit", "#!/bin/sh\nexit 1\n", "a", "1")
	if err := os.Chmod(r.Dir+"/.git/hooks/pre-commit", 0o755); err != nil {
		t.Fatal(err)
	}
	r.Git("add", ".")
	r.Commit()
	if got := r.Git("log", "--format=%an", "--name-only"); got != "Drydock\n\na" {
		t.Errorf("got %q", got)
	}
	config, err := git.Repo{}.UserConfig(t.Context())
	if err != nil || len(config) != 2 || config.Get("user.name") != "Someone" || !config.Bool("commit.gpgsign") {
		t.Errorf("the user's configuration is %v, %v", config, err)
	}
}

func TestErrorHasStderrAndNoCredentials(t *testing.T) {
	err := git.Repo{}.Run(t.Context(), nil, nil, "-c", "alias.say=!echo https://tok@a.test/r ssh://me:p@w@b.test git@c.test:r >&2; exit 3", "say")
	if want := "git say: https://a.test/r ssh://me@b.test git@c.test:r"; err == nil || err.Error() != want || git.ExitCode(err) != 3 {
		t.Fatalf("got %v, want %s", err, want)
	}
}

func TestCancelEndsChildren(t *testing.T) {
	out, stdout, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer out.Close()
	ctx, cancel := context.WithCancel(t.Context())
	done := make(chan error)
	go func() {
		defer stdout.Close()
		done <- git.Repo{}.Run(ctx, nil, stdout, "-c", "alias.hang=!sleep 3600 & echo started; wait", "hang")
	}()
	_, _ = bufio.NewReader(out).ReadString('\n')
	cancel()
	if err := <-done; !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	_, _ = io.ReadAll(out) // ends when the last child that holds the pipe has
}

func TestParseAddress(t *testing.T) {
	for text, want := range map[string]string{
		"https://me:pw@example.com/org/my%20repo": "https://example.com/org/my%20repo example.com:443",
		"https://token@example.com:8443/r":        "https://example.com:8443/r example.com:8443",
		"git@example.com:org/r.git":               "git@example.com:org/r.git example.com:22",
		"git+ssh://git@[::1]:2222/r":              "ssh://git@[::1]:2222/r [::1]:2222",
		"git@[::1]:r":                             "git@[::1]:r [::1]:22",
		"git://example.com/r":                     "git://example.com/r example.com:9418",

		"ext::true": "", "./a:b": "", "file:///r": "", "-a:r": "", "ssh://-a/r": "", "ssh://-a@b/r": "", "a:-r": "", "a;b:r": "",
		"https://example.com/a%0ab": "", "https://me:pw/x@example.com/r": "", "me:pw@example.com/r": "",
	} {
		a, err := git.ParseAddress(text)
		if err == nil && a.String()+" "+a.HostPort() != want || err != nil && (want != "" || strings.Contains(err.Error(), "pw")) {
			t.Errorf("%s: got %s, %v; want %q", text, a, err, want)
		}
	}
}

func FuzzParsers(f *testing.F) {
	f.Add("git@example.com:org/r")
	f.Add("https://me:pw@[::1]:1/r")
	f.Add("version https://git-lfs.github.com/spec/v1\noid sha256:" + strings.Repeat("0", 64) + "\nsize 1\n")
	f.Fuzz(func(t *testing.T, text string) {
		git.ParsePointer([]byte(text))
		git.ParseConfig([]byte(text))
		a, err := git.ParseAddress(text)
		if err != nil {
			return
		}
		// Git is given the printed form, so that must lead to the host that was checked.
		if again, err := git.ParseAddress(a.String()); err != nil || again.HostPort() != a.HostPort() || again.Scheme != a.Scheme {
			t.Errorf("%q prints as %q, which is %v, %v", text, a, again, err)
		}
	})
}

func TestPush(t *testing.T) {
	root := t.TempDir()
	theirs, mine := gittest.Init(t, root+"/r"), gittest.Init(t, t.TempDir())
	id := mine.Commit("a", "1")
	gittest.Home(t, "[url \""+gittest.Serve(t, gittest.Private("me", "pw", gittest.Handler(t, root)))+"/\"]\npushInsteadOf = https://forge.test/\n")
	guard, err1 := egress.NewGuard(nil)
	address, err2 := git.ParseAddress("https://forge.test/r")
	if err := errors.Join(err1, err2); err != nil {
		t.Fatal(err)
	}
	push := func(password string) error {
		credential := func(context.Context, string) (string, string, error) { return "me", password, nil }
		remote, err := git.Connect(t.Context(), address, git.Access{Guard: guard, Personal: true, Push: true, Credential: credential})
		if err != nil {
			return err
		}
		defer remote.Close()
		return remote.Run(t.Context(), git.Repo{WorkTree: mine.Dir}, nil, nil, "push", git.Origin, "HEAD:refs/heads/new")
	}
	if e, ok := errors.AsType[*git.RemoteError](push("wrong")); !ok || e.Fault != git.Denied {
		t.Errorf("with the wrong password: got %v", e)
	}
	if err := push("pw"); err != nil || theirs.Git("rev-parse", "new") != id {
		t.Errorf("got %v", err)
	}
}

package harness

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// Files is file contents by path. One that starts with #! is executable.
type Files = map[string]string

// Write puts files in a directory, and returns the directory.
func Write(t testing.TB, dir string, files Files) string {
	t.Helper()
	for name, content := range files {
		path, mode := filepath.Join(dir, name), fs.FileMode(0o644)
		if strings.HasPrefix(content, "#!") {
			mode = 0o755
		}
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(content), mode); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

// Repo returns a new repository with these files in its one commit.
func Repo(t testing.TB, files Files) string {
	t.Helper()
	dir := t.TempDir()
	Sh(t, dir, "git init -q -b main")
	Commit(t, dir, files)
	return dir
}

// Commit writes files, commits everything, and returns the commit.
func Commit(t testing.TB, dir string, files Files) string {
	t.Helper()
	return Sh(t, Write(t, dir, files), "git add -A && git commit -q --allow-empty -m Change && git rev-parse HEAD")
}

// GitEnv makes git ignore the machine's settings, and gives it an author.
var GitEnv = []string{
	"GIT_CONFIG_GLOBAL=" + os.DevNull, "GIT_CONFIG_NOSYSTEM=1",
	"GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=gc.auto", "GIT_CONFIG_VALUE_0=0",
	"GIT_AUTHOR_NAME=Test", "GIT_AUTHOR_EMAIL=test@example.com", "GIT_COMMITTER_NAME=Test", "GIT_COMMITTER_EMAIL=test@example.com",
}

// Sh runs a script that has to succeed, outside any sandbox, and returns its trimmed standard output.
func Sh(t testing.TB, dir, script string, args ...string) string {
	t.Helper()
	var stderr strings.Builder
	cmd := exec.Command("sh", append([]string{"-ec", script, "sh"}, args...)...)
	cmd.Dir, cmd.Env, cmd.Stderr = dir, append(Environ(), GitEnv...), &stderr
	output, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s%s", script, err, output, &stderr)
	}
	return strings.TrimSpace(string(output))
}

// ReadTree returns every regular file below dir.
func ReadTree(t testing.TB, dir string) Files {
	t.Helper()
	files := Files{}
	err := fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && strings.HasSuffix("/"+name, "/state/work/work") {
			return fs.SkipDir // an overlay's scratch directory, which the kernel closes to its owner
		}
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		content, err := os.ReadFile(filepath.Join(dir, name))
		files[name] = string(content)
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return files
}

// Contains fails the test unless text has every one of the parts.
func Contains(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%s", part, clip(text))
		}
	}
}

// Lacks fails the test if text has any of the parts.
func Lacks(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			t.Errorf("%q should not be in:\n%s", part, clip(text))
		}
	}
}

//go:build linux

// Package sandboxtest is the conformance suite that every provider passes: one
// test for each promise that package sandbox makes.
//
// The tests need only a POSIX shell, the core utilities and git in the box. For
// the rest, the test binary itself runs there as a probe, so a TestMain that
// uses the suite calls Main. Nothing is aimed at anything but the test's own
// files and listeners.
package sandboxtest

import (
	"bytes"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	goruntime "runtime"
	"strings"
	"testing"

	"github.com/drydock/drydock/internal/base/tree"
	"github.com/drydock/drydock/internal/sandbox"
	"github.com/drydock/drydock/internal/testkit/need"
)

// Run runs the suite against a provider.
// A container gets no programs of the host, so its image has those of Programs.
func Run(t *testing.T, provider sandbox.Provider) {
	const alone = 2 // These groups set variables, or need the machine's processors.
	for i, group := range [][]func(*Fixture){isolationTests, limitTests, execTests, fileTests, changeTests, inputTests, sharingTests, persistenceTests, networkTests} {
		for _, test := range group {
			name := goruntime.FuncForPC(reflect.ValueOf(test).Pointer()).Name()
			t.Run(name[strings.LastIndex(name, ".")+1:], func(t *testing.T) {
				if i >= alone {
					t.Parallel()
				}
				test(NewFixture(t, provider))
			})
		}
	}
}

const probeInImage = "/bin/probe"

// Programs maps paths in an image to the programs of this machine that the suite needs there.
func Programs(t testing.TB) map[string]string {
	return map[string]string{probeInImage: probePath(), "/usr/bin/git": need.Program(t, "git")}
}

// Fixture makes boxes for one test, and cleans up after it.
type Fixture struct {
	testing.TB
	Provider sandbox.Provider
	// Dir holds the test's boxes and snapshots, under an awkward name.
	Dir string
}

// NewFixture returns a Fixture for t.
func NewFixture(t testing.TB, provider sandbox.Provider) *Fixture {
	dir := filepath.Join(t.TempDir(), "a b,c:d\\"+strings.Repeat("x", 120))
	f := &Fixture{TB: t, Provider: provider, Dir: dir}
	f.Must(os.Mkdir(dir, 0o700))
	t.Cleanup(func() { f.Must(tree.Remove(dir)) })
	return f
}

// Must ends the test on an error.
func (f *Fixture) Must(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

// Equal fails the test unless got and want are deeply equal.
func (f *Fixture) Equal(got, want any) {
	f.Helper()
	if !reflect.DeepEqual(got, want) {
		f.Fatalf("got  %#v\nwant %#v", got, want)
	}
}

// NewDir returns a new, empty directory.
func (f *Fixture) NewDir() string {
	f.Helper()
	dir, err := os.MkdirTemp(f.Dir, "")
	f.Must(err)
	return dir
}

// Files maps paths to contents. A content that starts with "->" is a symlink's target.
type Files map[string]string

// Snapshot returns a new snapshot whose workspace holds files.
func (f *Fixture) Snapshot(files Files) string {
	f.Helper()
	dir := f.NewDir()
	f.Must(os.Mkdir(filepath.Join(dir, "home"), 0o755))
	f.Must(os.Mkdir(filepath.Join(dir, "workspace"), 0o755))
	for name, content := range files {
		path := filepath.Join(dir, "workspace", name)
		f.Must(os.MkdirAll(filepath.Dir(path), 0o755))
		if target, ok := strings.CutPrefix(content, "->"); ok {
			f.Must(os.Symlink(target, path))
		} else {
			f.Must(os.WriteFile(path, []byte(content), 0o644))
		}
	}
	f.Must(f.Provider.Adopt(dir))
	return dir
}

// ReadTree returns the files and symlinks under a directory of the host.
func (f *Fixture) ReadTree(dir string) Files {
	f.Helper()
	files := Files{}
	f.Must(filepath.WalkDir(dir, func(path string, e fs.DirEntry, err error) error {
		if err != nil || e.IsDir() {
			return err
		}
		name := strings.TrimPrefix(path, dir+"/")
		if e.Type() == fs.ModeSymlink {
			target, err := os.Readlink(path)
			files[name] = "->" + target
			return err
		}
		content, err := os.ReadFile(path)
		files[name] = string(content)
		return err
	}))
	return files
}

// readSnapshot is ReadTree without what a provider keeps beside a snapshot's directories.
func (f *Fixture) readSnapshot(dir string) Files {
	files := f.ReadTree(dir)
	maps.DeleteFunc(files, func(name, _ string) bool { return !strings.Contains(name, "/") })
	return files
}

// Box is a box whose failures end the test.
type Box struct {
	*sandbox.Box
	f *Fixture
}

// Open starts a box that can run the probe as $PROBE. Spec.Dir may be empty.
func (f *Fixture) Open(spec sandbox.Spec) *Box {
	f.Helper()
	if spec.Dir == "" {
		spec.Dir = f.NewDir()
	}
	spec.Programs = append(spec.Programs, probePath())
	box, err := sandbox.Open(f.Context(), f.Provider, spec)
	f.Must(err)
	f.Cleanup(func() { f.Must(box.Close()) })
	return &Box{Box: box, f: f}
}

func (f *Fixture) openOn(files Files) *Box {
	f.Helper()
	if files == nil {
		return f.Open(sandbox.Spec{})
	}
	return f.Open(sandbox.Spec{Snapshot: f.Snapshot(files)})
}

// Script is the command for a shell script with arguments.
func Script(script string, args ...string) sandbox.Command {
	return sandbox.Command{
		Argv: append([]string{"sh", "-ec", `[ -x "$PROBE" ] || PROBE=` + probeInImage + "\n" + script, "sh"}, args...),
		Env:  []string{"PROBE=" + probePath(), probeVariable + "=1"},
	}
}

// Try runs a script, and returns its output without the last newline.
func (b *Box) Try(script string, args ...string) (output string, exitCode int, err error) {
	var out bytes.Buffer
	cmd := Script(script, args...)
	cmd.Stdout, cmd.Stderr = &out, &out
	exitCode, err = b.Exec(b.f.Context(), cmd)
	return strings.TrimSuffix(out.String(), "\n"), exitCode, err
}

// Sh is Try for a script that must succeed.
func (b *Box) Sh(script string, args ...string) string {
	b.f.Helper()
	output, code, err := b.Try(script, args...)
	if err != nil || code != 0 {
		b.f.Fatalf("%s %q: exit %d, %v\n%s", script, args, code, err, output)
	}
	return output
}

// Refuses is Try for a script that must fail.
func (b *Box) Refuses(script string, args ...string) {
	b.f.Helper()
	if output, code, err := b.Try(script, args...); err != nil || code == 0 || code == 127 {
		b.f.Fatalf("%s %q: want a failure, got exit %d, %v\n%s", script, args, code, err, output)
	}
}

// onWrite is a writer that calls a function with what it gets.
type onWrite func(string)

func (w onWrite) Write(p []byte) (int, error) {
	w(string(p))
	return len(p), nil
}

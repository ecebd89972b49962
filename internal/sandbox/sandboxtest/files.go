//go:build linux

package sandboxtest

import (
	"archive/tar"
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/drydock/drydock/internal/base/tree"
	"github.com/drydock/drydock/internal/sandbox"
	"github.com/drydock/drydock/internal/testkit/need"
)

var fileTests = []func(*Fixture){
	readAndWrite, pathsStayInside, exportFollowsNothing, importReplaces, removePrunes, globFindsPlainFiles,
	directoriesRename, gitMovesADirectory, hardLinks, commit,
}

func (b *Box) export(root string, paths ...string) Files {
	b.f.Helper()
	var buf bytes.Buffer
	b.f.Must(b.Export(b.f.Context(), root, paths, &buf))
	files := Files{}
	archive := tar.NewReader(&buf)
	for {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return files
		}
		b.f.Must(err)
		content, err := io.ReadAll(archive)
		b.f.Must(err)
		switch header.Typeflag {
		case tar.TypeReg:
			files[header.Name] = string(content)
		case tar.TypeSymlink:
			files[header.Name] = "->" + header.Linkname
		default:
			b.f.Equal(header.Typeflag, byte(tar.TypeDir))
		}
	}
}

func readAndWrite(f *Fixture) {
	b, ctx := f.openOn(nil), f.Context()
	for _, root := range []string{sandbox.Workspace, sandbox.Home, sandbox.Tmp, sandbox.Artifacts, sandbox.Control} {
		f.Must(b.WriteFile(ctx, root, "a/\xff/run", []byte("echo hi"), 0o775))
		f.Equal(b.Sh(`cd $1/a/?; ./run; stat -c '%a %U' run; echo >>run`, root), "hi\n775 agent")
		data, err := b.ReadFile(ctx, root, "a/\xff/run", 8)
		f.Equal([]any{string(data), err}, []any{"echo hi\n", nil})
	}
	_, err := b.ReadFile(ctx, sandbox.Tmp, "a/\xff/run", 7)
	f.Equal(errors.Is(err, sandbox.ErrTooLarge), true)
	_, err = b.ReadFile(ctx, sandbox.Tmp, "missing", 7)
	f.Equal(errors.Is(err, fs.ErrNotExist), true)
	b.Sh(`mkfifo fifo`)
	_, err = b.ReadFile(ctx, sandbox.Workspace, "fifo", 7)
	f.Equal(err != nil, true)
}

func pathsStayInside(f *Fixture) {
	b, ctx := f.openOn(Files{"out": "->/tmp/secret", "up": "->../tmp/secret"}), f.Context()
	b.Sh(`echo secret >/tmp/secret`)
	for _, path := range []string{"../tmp/secret", "/tmp/secret", "a/../../tmp/secret", ""} {
		_, globErr := b.Glob(ctx, sandbox.Workspace, []string{path})
		for i, err := range []error{
			globErr, b.WriteFile(ctx, sandbox.Workspace, path, nil, 0o644),
			b.Remove(ctx, sandbox.Workspace, []string{path}), b.Export(ctx, sandbox.Workspace, []string{path}, io.Discard),
		} {
			if err == nil {
				f.Errorf("call %d accepted %q", i, path)
			}
		}
	}
	for _, c := range [][2]string{{sandbox.Workspace, "out"}, {sandbox.Workspace, "up"}, {"/etc", "passwd"}} {
		if data, err := b.ReadFile(ctx, c[0], c[1], 1<<20); err == nil {
			f.Errorf("read %q: %q", c, data)
		}
	}
	f.Equal(b.Sh(`cat /tmp/secret`), "secret")
}

func exportFollowsNothing(f *Fixture) {
	b := f.openOn(Files{"dir/a": "a", "link": "->dir", "host": "->/etc/passwd"})
	b.Sh(`ln dir/a dir/hard; mkfifo dir/fifo; chmod 000 dir/a dir`)
	f.Equal(b.export(sandbox.Workspace, "dir", "link", "link/a", "host", "missing", "dir/a/x"),
		Files{"dir/a": "a", "dir/hard": "a", "link": "->dir", "host": "->/etc/passwd"})
}

func importReplaces(f *Fixture) {
	b := f.openOn(Files{"dir/deep/a": "", "file": "", "keep/a": "kept", "link": "->keep", "alias": "->keep/a"})
	b.Sh(`ln keep/a hard; chmod 555 dir/deep; touch -d 2001-01-01 /tmp/old`)
	want := Files{"dir": "1", "file/a": "2", "link/a": "3", "alias": "4", "hard": "5"}
	var buf bytes.Buffer
	archive := tar.NewWriter(&buf)
	for name, content := range want {
		f.Must(archive.WriteHeader(&tar.Header{Name: name, Size: 1, Mode: 0o644}))
		_, err := io.WriteString(archive, content)
		f.Must(err)
	}
	f.Must(archive.WriteHeader(&tar.Header{Typeflag: tar.TypeSymlink, Name: "new", Linkname: "/\xff"}))
	f.Must(archive.Close())
	f.Must(b.Import(f.Context(), sandbox.Workspace, &buf))
	want["keep/a"], want["new"] = "kept", "->/\xff"
	f.Equal(b.export(sandbox.Workspace, "."), want)
	b.Sh(`test dir -nt /tmp/old`)
}

func removePrunes(f *Fixture) {
	b := f.openOn(Files{"a/b/c": "", "d/e/f": "", "d/g": "", "link": "->d"})
	f.Must(b.Remove(f.Context(), sandbox.Workspace, []string{"a/b/c", "d/e", "link/g", "missing/x"}))
	f.Equal(b.Sh(`find . | sort | xargs`), ". ./d ./d/g ./link")
}

func globFindsPlainFiles(f *Fixture) {
	b := f.openOn(Files{"r/a.xml": "aa", "r/x/\xff.xml": "", "r/b.txt": "", "r/link.xml": "->a.xml", "l": "->r", "top": ""})
	b.Sh(`mkfifo r/fifo.xml`)
	got, err := b.Glob(f.Context(), sandbox.Workspace, []string{"**/*.xml", "./r/*.{xml,txt}", "l/*", "top", "none/**"})
	f.Must(err)
	f.Equal(unstamped(f, got), []sandbox.Entry{
		{Path: "r/a.xml", Kind: sandbox.File, Size: 2}, {Path: "r/b.txt", Kind: sandbox.File},
		{Path: "r/x/\xff.xml", Kind: sandbox.File}, {Path: "top", Kind: sandbox.File},
	})
}

func directoriesRename(f *Fixture) {
	b := f.openOn(Files{"a/b/c": "c", "a/l": "->b", "d/e/f": "f", "x/1": "1", "y/2": "2"})
	b.Sh(`chmod 555 a/b; chmod 750 a; $PROBE rename a/ z; cd d; $PROBE rename /workspace/d/e ../z/e; cd ..; $PROBE exchange x y`)
	f.Equal(b.export(sandbox.Workspace, "."), Files{"z/b/c": "c", "z/l": "->b", "z/e/f": "f", "y/1": "1", "x/2": "2"})
	f.Equal(b.Sh(`ls -A | xargs; stat -c %a z z/b | xargs`), "d x y z\n750 555")
	b.Refuses(`$PROBE rename x y`)
}

func gitMovesADirectory(f *Fixture) {
	need.Program(f, "git")
	spec := sandbox.Spec{Snapshot: f.Snapshot(Files{"src/a": "a", "src/b/c": "c"})}
	setup := f.Open(sandbox.Spec{Snapshot: spec.Snapshot, Building: true})
	setup.Sh(`git init -q; git add .; git -c user.name=a -c user.email=a@example.com commit -qm a`)
	f.Must(setup.Commit(f.Context()))
	f.Equal(f.Open(spec).Sh(`git mv src lib; git status --short`), "R  src/a -> lib/a\nR  src/b/c -> lib/b/c")
}

func hardLinks(f *Fixture) {
	b := f.openOn(Files{"old": "1"})
	f.Equal(b.Sh(`ln old link; printf 2 >>link; cat old; stat -c %h old link`), "122\n2")
	b.Sh(`touch new; mkdir dir; ln new dir/link; test new -ef dir/link`)
}

func commit(f *Fixture) {
	files := Files{"edit": "old", "mode": "m", "gone": "", "swap/old": "", "dir/a": "", "link": "->keep", "keep/a": "a", "fifo": ""}
	shared, snapshot := f.Snapshot(files), f.NewDir()
	f.Must(tree.Link(shared, snapshot))
	b := f.Open(sandbox.Spec{Snapshot: snapshot})
	b.Sh(`printf new >edit; chmod 400 mode; rm -r gone swap dir link fifo; mkdir swap link; mkfifo fifo
		printf 1 >swap/new; printf 2 >dir; printf 3 >link/a; printf 4 >keep/b; chmod 555 keep swap
		mkdir -p ~/mod/ro; printf 5 >~/mod/ro/f; chmod -R a-w ~/mod; printf 6 >/tmp/no; sleep 1000 &`)
	f.Must(b.Commit(f.Context()))
	f.Equal(f.readSnapshot(snapshot), Files{
		"workspace/edit": "new", "workspace/mode": "m", "workspace/swap/new": "1", "workspace/dir": "2",
		"workspace/link/a": "3", "workspace/keep/a": "a", "workspace/keep/b": "4", "home/mod/ro/f": "5",
	})
	f.Equal(f.ReadTree(filepath.Join(shared, "workspace")), files)
	info, err := os.Stat(filepath.Join(shared, "workspace/mode"))
	f.Must(err)
	f.Equal(info.Mode(), fs.FileMode(0o644))
	f.Equal(f.Open(sandbox.Spec{Snapshot: snapshot}).Sh(`stat -c %a mode keep swap ~/mod/ro | xargs`), "400 555 555 555")
}

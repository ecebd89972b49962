// Package dockertest starts a Docker engine that is a test's alone, and makes images for it.
//
// The engine has its own network, mount, cgroup and PID namespaces, so it changes nothing of the
// machine's, reaches no network, and dies with the test. It needs root. There is no registry: images are
// made from the machine's static busybox and from any of its other programs.
package dockertest

import (
	"archive/tar"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/image"
	"github.com/docker/docker/client"

	"github.com/drydock/drydock/internal/testkit/need"
)

// Busybox is an image that every Engine has.
const Busybox = "busybox:test"

// script runs as the namespaces' first process, with the engine's directory as $1 and the cgroup controllers to
// leave out as $2. It ends when its input does, and the kernel then ends the rest.
const script = `
mount --make-rprivate /; mount -t tmpfs tmpfs /run; busybox ip link set lo up
controllers=$(sed -n 's/^[1-9][0-9]*:\([a-z_,]*\):.*/\1/p' /proc/self/cgroup)
umount -R -l /sys/fs/cgroup
if [ -z "$controllers" ]; then
	mount -t cgroup2 cgroup2 /sys/fs/cgroup
else
	mount -t tmpfs tmpfs /sys/fs/cgroup
	for c in $controllers; do
		case " $2 " in *" ${c%%,*} "*) continue; esac
		mkdir /sys/fs/cgroup/$c; mount -t cgroup -o $c cgroup /sys/fs/cgroup/$c
	done
fi
echo '{}' >"$1/daemon.json"
dockerd --config-file "$1/daemon.json" --data-root "$1/data" -H "unix://$1/docker.sock" --iptables=false &
read -r _ || kill $!; wait`

// Engine is a running dockerd.
type Engine struct {
	// Socket is its path, and Host the same as DOCKER_HOST has it.
	Socket, Host string
	Client       *client.Client
	pid          int
}

// Start starts an engine that lasts as long as t. Without root, dockerd or busybox it ends the test.
func Start(t testing.TB) *Engine { return StartWithout(t) }

// StartWithout starts an engine that lacks some cgroup controllers. Only cgroup v1 can hide them, so with v2 it skips the test.
func StartWithout(t testing.TB, controllers ...string) *Engine {
	if _, err := os.Stat("/sys/fs/cgroup/cgroup.controllers"); err == nil && len(controllers) > 0 {
		t.Skip("it needs cgroup v1")
	}
	need.Time(t)
	t.Helper()
	for _, program := range []string{"dockerd", "unshare", "nsenter", "busybox"} {
		need.Program(t, program)
	}
	if os.Geteuid() != 0 {
		need.Missing(t, "root, to start dockerd")
	}
	dir, err := os.MkdirTemp("", "dockerd-") // A test's own is too long for a socket.
	must(t, err)
	t.Cleanup(func() { must(t, os.RemoveAll(dir)) })
	log, err := os.Create(filepath.Join(dir, "log"))
	must(t, err)
	defer log.Close()
	daemon := exec.Command("unshare", "--net", "--mount", "--cgroup", "--pid", "--fork", "--mount-proc", "--kill-child", "sh", "-ec", script, "sh", dir, strings.Join(controllers, " "))
	daemon.Stdout, daemon.Stderr = log, log
	alive, err := daemon.StdinPipe()
	must(t, err)
	must(t, daemon.Start())
	exited := make(chan struct{})
	go func() { _ = daemon.Wait(); close(exited) }()
	t.Cleanup(func() { _ = alive.Close(); <-exited })

	e := &Engine{Socket: filepath.Join(dir, "docker.sock"), pid: daemon.Process.Pid}
	e.Host = "unix://" + e.Socket
	e.Client, err = client.NewClientWithOpts(client.WithHost(e.Host), client.WithAPIVersionNegotiation())
	must(t, err)
	deadline := time.After(2 * time.Minute)
	for {
		if _, err = e.Client.Ping(context.Background()); err == nil {
			break
		}
		select {
		case <-time.After(50 * time.Millisecond):
			continue
		case <-exited:
		case <-deadline:
		}
		output, _ := os.ReadFile(log.Name())
		t.Fatalf("dockerd did not start: %v\n%s", err, output)
	}
	e.Import(t, Busybox, Image{Busybox: true})
	return e
}

// Command returns a command that runs in the engine's network namespace, where published ports are,
// with DOCKER_HOST set.
func (e *Engine) Command(ctx context.Context, program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "nsenter", append([]string{"--target", strconv.Itoa(e.pid), "--net", "--", program}, args...)...)
	cmd.Env = append(os.Environ(), "DOCKER_HOST="+e.Host)
	return cmd
}

// Containers returns the names of the engine's containers, running or not.
func (e *Engine) Containers(t testing.TB) (names []string) {
	t.Helper()
	all, err := e.Client.ContainerList(context.Background(), container.ListOptions{All: true})
	must(t, err)
	for _, c := range all {
		names = append(names, c.Names...)
	}
	return names
}

// Image describes an image to make.
type Image struct {
	// Busybox adds it and its commands, a root account, and /tmp.
	Busybox bool
	// Programs maps paths in the image to programs of this machine, which come with their libraries.
	Programs map[string]string
	// Files maps paths to contents. They are executable.
	Files map[string]string
	// Tar, if set, is all the image's files.
	Tar []byte
	// Changes are lines of a Dockerfile that only set something: ENV, USER, ENTRYPOINT and the like.
	Changes []string
}

// Import makes an image.
func (e *Engine) Import(t testing.TB, name string, i Image) {
	t.Helper()
	files, feed := io.Pipe()
	defer files.Close()
	go func() { feed.CloseWithError(i.WriteTar(feed)) }()
	progress, err := e.Client.ImageImport(context.Background(), image.ImportSource{Source: files, SourceName: "-"}, name, image.ImportOptions{Changes: i.Changes})
	must(t, err)
	defer progress.Close()
	if output, err := io.ReadAll(progress); err != nil || bytes.Contains(output, []byte(`"error"`)) {
		t.Fatalf("import %s: %v: %s", name, err, output)
	}
}

// WriteTar writes the image's files as one layer.
func (i Image) WriteTar(w io.Writer) (err error) {
	if i.Tar != nil {
		_, err := w.Write(i.Tar)
		return err
	}
	archive, seen := tar.NewWriter(w), map[string]bool{"/": true}
	var add func(h tar.Header, content []byte)
	add = func(h tar.Header, content []byte) {
		if seen[h.Name] {
			return
		}
		add(tar.Header{Typeflag: tar.TypeDir, Name: filepath.Dir(h.Name), Mode: 0o755}, nil)
		seen[h.Name], h.Name, h.Size = true, h.Name[1:], int64(len(content))
		err = errors.Join(err, archive.WriteHeader(&h))
		_, writeErr := archive.Write(content)
		err = errors.Join(err, writeErr)
	}
	program := func(name, from string) {
		linked, _ := exec.Command("ldd", from).Output() // It fails for one that is static.
		copies := map[string]string{name: from}
		for _, library := range regexp.MustCompile(`/\S+`).FindAllString(string(linked), -1) {
			copies[library] = library
		}
		for name, from := range copies {
			content, readErr := os.ReadFile(from)
			err = errors.Join(err, readErr)
			add(tar.Header{Name: name, Mode: 0o755}, content)
		}
	}
	for name, content := range i.Files {
		add(tar.Header{Name: name, Mode: 0o755}, []byte(content))
	}
	for name, from := range i.Programs {
		program(name, from)
	}
	if i.Busybox {
		path, _ := exec.LookPath("busybox")
		applets, listErr := exec.Command(path, "--list").Output()
		if listErr != nil {
			return fmt.Errorf("list busybox's commands: %w", listErr)
		}
		program("/bin/busybox", path)
		for applet := range strings.FieldsSeq(string(applets)) {
			add(tar.Header{Typeflag: tar.TypeSymlink, Name: "/bin/" + applet, Linkname: "busybox"}, nil)
		}
		add(tar.Header{Typeflag: tar.TypeSymlink, Name: "/usr/bin/env", Linkname: "/bin/busybox"}, nil)
		add(tar.Header{Name: "/etc/passwd", Mode: 0o644}, []byte("root:x:0:0::/root:/bin/sh\n"))
		add(tar.Header{Name: "/etc/group", Mode: 0o644}, []byte("root:x:0:\n"))
		add(tar.Header{Typeflag: tar.TypeDir, Name: "/tmp", Mode: 0o1777}, nil)
		add(tar.Header{Typeflag: tar.TypeDir, Name: "/var/tmp", Mode: 0o1777}, nil)
	}
	return errors.Join(err, archive.Close())
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

package workspaces_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	. "github.com/drydock/drydock/e2e/harness"
	"github.com/drydock/drydock/internal/testkit/need"
	"github.com/drydock/drydock/pkg/workspace"
)

// on returns the workspace as a server on another data directory has it.
func (s *space) on(home string) *space {
	u := NewUser(s.t)
	u.Home = home
	server := u.Serve()
	return &space{server.Client(AdminToken).Workspace(s.id, ""), s.t, server, s.id}
}

func TestACopyOfTheDataDirectoryIsApartFromTheOriginal(t *testing.T) {
	t.Parallel()
	original := newSpace(t, Files{"a": "first"})
	original.sh("echo kept >~/note")
	home, copied := original.server.Host.Home, filepath.Join(TempDir(t), "copy")
	Sh(t, "", `cp -a "$1" "$2"`, home, copied) // The workspace is open, and the server running.

	command := NewUser(t)
	command.Home = copied
	command.Must("workspace", "exec", original.id, "--", "sh", "-c", "printf command >a")
	command.Must("workspace", "suspend", original.id)
	AwaitKeeper(command)
	twin := original.on(copied)
	equal(t, twin.sh("cat a ~/note; printf server >a"), "commandkept")
	equal(t, twin.Delete(t.Context()), nil)
	equal(t, original.sh("cat a"), "first")

	original.server.Stop(syscall.SIGTERM)
	equal(t, Sh(t, "", `grep -rlF -- "$1" "$1" || true`, home), "")
	command.Home = filepath.Join(TempDir(t), "moved")
	equal(t, os.Rename(home, command.Home), nil)
	Contains(t, command.Drydock("backup", filepath.Join(TempDir(t), "backup")).Stderr, "1 workspace ")
	equal(t, original.on(command.Home).sh("cat a ~/note"), "firstkept")
}

// mount attaches an ext4 image whose journal is written only when someone syncs.
func mount(t *testing.T, image string) (dir string) {
	if os.Geteuid() != 0 {
		need.Missing(t, "root, to mount a disk")
	}
	dir = TempDir(t)
	Sh(t, "", `mount -o loop,commit=3600 "$1" "$2"`, image, dir)
	t.Cleanup(func() { Sh(t, "", `umount -l "$1"`, dir) })
	return dir
}

// spaceOnDisk starts a server whose data directory is alone on a new disk.
func spaceOnDisk(t *testing.T, files Files) (s *space, image string) {
	image = filepath.Join(TempDir(t), "disk")
	Sh(t, "", `truncate -s 16G "$2" && "$1" -q -m 0 -E lazy_itable_init=0 "$2"`, need.Program(t, "mkfs.ext4"), image)
	u := NewUser(t)
	u.Home = filepath.Join(mount(t, image), "home")
	server := u.Serve()
	saveTemplate(t, server, Order{"id": "t", "files": inline(files)})
	return create(t, server, Order{"template": "t"}), image
}

func TestAPowerCutLosesNothingThatWasAcknowledgedOrSynced(t *testing.T) {
	t.Parallel()
	s, image := spaceOnDisk(t, Files{".gitignore": "*.db\n", "edited": "old\n", "deleted": "", "moved": "moved\n"})
	s.write("edited", "edited\n")
	s.write("dir/written.db", "written\n")
	must[workspace.Written](t)(s.Remove(t.Context(), "deleted"))
	must[workspace.Written](t)(s.Move(t.Context(), "moved", "dir/moved"))
	s.sh("echo committed >committed")
	s.sh("echo synced | dd of=synced.db conv=fsync 2>/dev/null; echo volatile >volatile.db")
	log := s.log()

	// The image has only what has reached the disk.
	afterwards := filepath.Join(TempDir(t), "disk")
	Sh(t, "", `cp --sparse=always "$1" "$2"`, image, afterwards)
	s = s.on(filepath.Join(mount(t, afterwards), "home"))
	equal(t, s.sh("test ! -e deleted; cat edited dir/written.db dir/moved committed synced.db; git -C .state fsck --no-dangling 2>&1"), "edited\nwritten\nmoved\ncommitted\nsynced")
	equal(t, JSON(s.log()), JSON(log))
}

func TestAFullDiskLeavesTheOldFiles(t *testing.T) {
	t.Parallel()
	s, _ := spaceOnDisk(t, Files{"small": "first"})
	s.sh("for f in a b c; do head -c 8M /dev/urandom >$f; done")
	large := s.log()[0].ID
	s.sh("echo second | tee a b c small")
	before := s.sh(listing)
	filler := filepath.Join(filepath.Dir(s.server.Host.Home), "filler")
	leave := func(megabytes int) {
		Sh(t, "", `rm -f "$1"; sync -f "${1%/*}"; fallocate -l $(($(df --output=avail -m "${1%/*}" | tail -1) - $2))M "$1"`, filler, fmt.Sprint(megabytes))
	}

	leave(12) // Enough to take the body in, and not to write it again.
	_, err := s.Write(t.Context(), "small", strings.NewReader(strings.Repeat("x", 8<<20)))
	Contains(t, fmt.Sprint(err), "no space left")
	leave(28) // Enough for two of the three.
	_, err = s.Restore(t.Context(), large)
	Contains(t, fmt.Sprint(err), "no space left")

	equal(t, os.Remove(filler), nil)
	equal(t, s.sh(listing), before)
	Lacks(t, s.log()[0].Operation, "restore", "write")

	s.sh("for d in $(seq 400); do mkdir -p $d/a/b/c/d; echo >$d/a/b/c/d/file; done")
	deep := s.log()[0].ID
	s.sh("rm -r [0-9]*")
	leave(6) // Enough for the files, and not for their directories.
	_, err = s.Restore(t.Context(), deep)
	Contains(t, fmt.Sprint(err), "no space left")
	equal(t, os.Remove(filler), nil)
	equal(t, s.sh(listing), before)
}

func TestKillDuringARestoreLeavesOneStateOrTheOther(t *testing.T) {
	t.Parallel()
	const files = 3000
	s := newSpace(t, nil)
	s.sh(fmt.Sprintf("mkdir d; for f in $(seq %d); do echo one >d/$f; done", files))
	one := s.log()[0].ID
	s.sh("for f in d/*; do echo two >$f; done")
	restoring := make(chan error)
	go func() {
		_, err := s.Restore(t.Context(), one)
		restoring <- err
	}()
	first := s.server.Host.Data("workspaces", s.id, "box", "state", "upper", "workspace", "d", "1")
	for content, _ := os.ReadFile(first); string(content) != "one\n"; content, _ = os.ReadFile(first) {
		select {
		case err := <-restoring:
			t.Fatalf("the restore ended first: %v", err)
		default:
		}
	}
	s.server.Stop(syscall.SIGKILL)
	<-restoring
	s.server = s.server.Restart()
	equal(t, s.sh("cat d/* | uniq -c | xargs; git -C .state diff --stat HEAD "+one), fmt.Sprint(files, " one"))
	equal(t, s.log()[0].Operation, "restore")
}

func TestAKilledServersFilesAreSweptThoughItsWorkspaceIsOpenAgain(t *testing.T) {
	t.Parallel()
	s := newSpace(t, nil)
	s.background("echo >started; sleep 1000")
	s.await("started")
	killed := Sh(t, s.server.Host.Data("processes"), "echo */work/"+s.id+"*")
	equal(t, isDir(s.server.Host.Data("processes", killed)), true)
	s.server.Stop(syscall.SIGKILL)
	s.server = s.server.Restart()
	s.sh("true")
	Eventually(t, "they are gone", func() bool { return !isDir(s.server.Host.Data("processes", killed)) })
	s.write("still", "works")
	Lacks(t, s.server.Stop(syscall.SIGTERM).Stderr, "could not sweep")
}

package jail

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Hooks see a command's call before the kernel does. They are a convenience,
// not a defence: a command can change a path between the hook and the call.
type Hooks struct {
	// RenameDir gets a path by which the runtime can reach a directory that is
	// about to be renamed.
	RenameDir func(path string)
	// Allocate says whether the file at path may be allocated size bytes.
	Allocate func(path string, size int64) bool
}

// These mirror struct seccomp_notif and struct seccomp_notif_resp.
type (
	notification struct {
		id         uint64
		pid, flags uint32
		call, arch uint32
		ip         uint64
		args       [6]uint64
	}
	response struct {
		id    uint64
		value int64
		errno int32
		flags uint32
	}
)

// Supervise serves the listener of ConfineThread until it fails.
func Supervise(listener int, hooks Hooks) error {
	// Since Linux 6.6 this hands the processor straight to the other side.
	_ = unix.IoctlSetInt(listener, unix.SECCOMP_IOCTL_NOTIF_SET_FLAGS, unix.SECCOMP_USER_NOTIF_FD_SYNC_WAKE_UP)
	for {
		var n notification
		err := ioctl(listener, unix.SECCOMP_IOCTL_NOTIF_RECV, unsafe.Pointer(&n))
		if errors.Is(err, unix.EINTR) || errors.Is(err, unix.ENOENT) {
			continue
		} else if err != nil {
			return fmt.Errorf("receive a seccomp notification: %w", err)
		}
		reply := response{id: n.id, flags: unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE}
		// Sending fails only if the caller has died.
		send := func() { _ = ioctl(listener, unix.SECCOMP_IOCTL_NOTIF_SEND, unsafe.Pointer(&reply)) }

		if n.call == unix.SYS_FALLOCATE {
			const frees = unix.FALLOC_FL_PUNCH_HOLE | unix.FALLOC_FL_COLLAPSE_RANGE
			if n.args[1]&frees == 0 && !hooks.Allocate(n.descriptor(n.args[0]), int64(n.args[3])) {
				reply = response{id: n.id, errno: -int32(unix.ENOSPC)}
			}
			send()
			continue
		}
		dirs := slices.DeleteFunc(n.moved(), func(path string) bool {
			info, err := os.Lstat(path)
			return err != nil || !info.IsDir()
		})
		if len(dirs) == 0 {
			send()
			continue
		}
		// Copying a large directory must not hold up other processes' renames.
		go func() {
			for _, dir := range dirs {
				hooks.RenameDir(dir)
			}
			send()
		}()
	}
}

// moved returns the paths of what a rename call moves.
func (n *notification) moved() []string {
	if slices.Contains(archRename, n.call) {
		cwd := unix.AT_FDCWD
		return []string{n.path(uint64(cwd), n.args[0])}
	}
	paths := []string{n.path(n.args[0], n.args[1])}
	if n.call == unix.SYS_RENAMEAT2 && n.args[4]&unix.RENAME_EXCHANGE != 0 {
		paths = append(paths, n.path(n.args[2], n.args[3]))
	}
	return paths
}

// path reads a path argument from the caller's memory; "" if it can't.
func (n *notification) path(dirfd, address uint64) string {
	var buf [unix.PathMax]byte
	local := unix.Iovec{Base: &buf[0]}
	local.SetLen(len(buf))
	// In two parts, because the string can end just before an unmapped page.
	first := len(buf) - int(address%uint64(len(buf)))
	size, err := unix.ProcessVMReadv(int(n.pid), []unix.Iovec{local}, []unix.RemoteIovec{
		{Base: uintptr(address), Len: first},
		{Base: uintptr(address) + uintptr(first), Len: len(buf) - first},
	}, 0)
	if errors.Is(err, unix.EPERM) { // Older container engines refuse that call. This way is slower.
		size, err = n.readMemory(buf[:], address)
	}
	if err != nil {
		return ""
	}
	name, _, ok := bytes.Cut(buf[:size], []byte{0})
	path := strings.TrimRight(string(name), "/")
	switch {
	case !ok || path == "":
		return ""
	case path[0] == '/':
		return path
	}
	return n.descriptor(dirfd) + "/" + path
}

func (n *notification) readMemory(buf []byte, address uint64) (int, error) {
	fd, err := unix.Open(fmt.Sprintf("/proc/%d/mem", n.pid), unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return 0, err
	}
	defer unix.Close(fd)
	return unix.Pread(fd, buf, int64(address))
}

// descriptor returns a path to what the caller has open as fd.
func (n *notification) descriptor(fd uint64) string {
	if int32(fd) == unix.AT_FDCWD {
		return fmt.Sprintf("/proc/%d/cwd", n.pid)
	}
	return fmt.Sprintf("/proc/%d/fd/%d", n.pid, int32(fd))
}

func ioctl(fd int, request uintptr, arg unsafe.Pointer) error {
	if _, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(fd), request, uintptr(arg)); errno != 0 {
		return errno
	}
	return nil
}

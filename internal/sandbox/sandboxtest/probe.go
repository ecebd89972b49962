//go:build linux

package sandboxtest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	goruntime "runtime"
	"strconv"
	"sync"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"

	"github.com/drydock/drydock/internal/sandbox/guest"
)

const probeVariable = "SANDBOXTEST_PROBE"

// Main acts as the runtime or as the probe if the process was started as one,
// and otherwise returns. Call it first in TestMain.
func Main() {
	guest.Main()
	if os.Getenv(probeVariable) == "" {
		return
	}
	if err := probes[os.Args[1]](os.Args[2:]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		unix.Exit(1)
	}
	unix.Exit(0)
}

var probePath = sync.OnceValue(func() string {
	path, _ := os.Executable()
	return path
})

var probes = map[string]func(args []string) error{
	// Unlike mv, these don't fall back to copying.
	"rename": func(args []string) error { return unix.Rename(args[0], args[1]) },
	"exchange": func(args []string) error {
		return unix.Renameat2(unix.AT_FDCWD, args[0], unix.AT_FDCWD, args[1], unix.RENAME_EXCHANGE)
	},
	"allocate": func(args []string) error {
		f, err := os.Create(args[0])
		if err != nil {
			return err
		}
		return unix.Fallocate(int(f.Fd()), 0, 0, int64(number(args[1]))<<20)
	},
	"hog":      hog,
	"spin":     spin,
	"syscalls": trySyscalls,
	"dial":     dial,
	"flood":    flood,
	"serve":    serveSelf,
	"lookup": func(args []string) error {
		addresses, err := net.DefaultResolver.LookupHost(context.Background(), args[0])
		fmt.Println(addresses)
		return err
	},
}

func number(text string) int {
	n, _ := strconv.Atoi(text)
	return n
}

// hog touches that many MiB, and holds them until it is killed.
func hog(args []string) error {
	memory, err := unix.Mmap(-1, 0, number(args[0])<<20, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON)
	for i := 0; i < len(memory); i += 4096 {
		memory[i] = 1
	}
	if err == nil {
		time.Sleep(time.Hour)
	}
	return err
}

// spin tries to use every processor, and prints how many it got.
func spin([]string) error {
	var all unix.CPUSet
	all.Fill()
	const threads = 4
	goruntime.GOMAXPROCS(threads)
	start := time.Now()
	before := cpuTime() // On an emulated processor, starting takes a good part of a second.
	var spinning sync.WaitGroup
	for range threads {
		spinning.Go(func() {
			goruntime.LockOSThread()
			_ = unix.SchedSetaffinity(0, &all)
			for time.Since(start) < time.Second {
				continue
			}
		})
	}
	spinning.Wait()
	_, err := fmt.Println(float64(cpuTime()-before) / float64(time.Since(start)))
	return err
}

func cpuTime() int64 {
	var usage unix.Rusage
	_ = unix.Getrusage(unix.RUSAGE_SELF, &usage) // It fails only for a wrong argument.
	return usage.Utime.Nano() + usage.Stime.Nano()
}

// trySyscalls makes calls whose arguments are invalid or harmless, and checks
// that each fails with the filter's error and not the kernel's.
func trySyscalls([]string) (err error) {
	for _, c := range []struct {
		name string
		want unix.Errno
		call [4]uintptr
	}{
		{"TIOCSTI", unix.EPERM, [4]uintptr{unix.SYS_IOCTL, 0, unix.TIOCSTI}},
		{"TIOCSTI with high bits", unix.EPERM, [4]uintptr{unix.SYS_IOCTL, 0, unix.TIOCSTI | 1<<(8*unsafe.Sizeof(uintptr(0))-1)}},
		{"keyctl", unix.EPERM, [4]uintptr{unix.SYS_KEYCTL, 9999}},
		{"bpf", unix.EPERM, [4]uintptr{unix.SYS_BPF, 9999}},
		{"mount", unix.EPERM, [4]uintptr{unix.SYS_MOUNT}},
		{"open_tree", unix.EPERM, [4]uintptr{unix.SYS_OPEN_TREE}},
		{"unshare", unix.EPERM, [4]uintptr{unix.SYS_UNSHARE, unix.CLONE_NEWUSER}},
		{"io_uring", unix.ENOSYS, [4]uintptr{unix.SYS_IO_URING_SETUP}},
		{"AF_VSOCK", unix.EAFNOSUPPORT, [4]uintptr{unix.SYS_SOCKET, unix.AF_VSOCK, 9999}},
	} {
		if _, _, errno := unix.Syscall(c.call[0], c.call[1], c.call[2], c.call[3]); errno != c.want {
			err = errors.Join(err, fmt.Errorf("%s: got %q, want %q", c.name, errno.Error(), c.want.Error()))
		}
	}
	// A time namespace makes Go use clone3, whose flags no filter can read.
	nested := exec.Command("true")
	nested.SysProcAttr = &syscall.SysProcAttr{Cloneflags: unix.CLONE_NEWUSER | unix.CLONE_NEWTIME}
	if nested.Run() == nil {
		err = errors.Join(err, errors.New("clone3 made a user namespace"))
	}
	return err
}

// dial is netcat.
func dial(args []string) error {
	conn, err := net.Dial("tcp", args[0])
	if err != nil {
		return err
	}
	go func() {
		_, _ = io.Copy(conn, os.Stdin)
		_ = conn.(*net.TCPConn).CloseWrite()
	}()
	_, err = io.Copy(os.Stdout, conn)
	return err
}

// flood makes that many connections at once, and wants a reply on each.
func flood(args []string) error {
	address, err := net.ResolveTCPAddr("tcp", args[0])
	if err != nil {
		return err
	}
	var group errgroup.Group
	for range number(args[1]) {
		group.Go(func() error {
			conn, err := net.DialTCP("tcp", nil, address)
			if err != nil {
				return err
			}
			defer conn.Close()
			_ = conn.CloseWrite()
			_, err = conn.Read(make([]byte, 1))
			return err
		})
	}
	return group.Wait()
}

// serveSelf listens on one address and connects to it by another.
func serveSelf(args []string) error {
	listener, err := net.Listen("tcp", args[0])
	if err != nil {
		return err
	}
	if _, err := net.Dial("tcp", args[1]); err != nil {
		return err
	}
	_, err = listener.Accept()
	return err
}

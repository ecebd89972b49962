package jail

import (
	"errors"
	"runtime"
	"slices"
	"unsafe"

	"golang.org/x/net/bpf"
	"golang.org/x/sys/unix"
)

// denied are the calls that reach state shared with the host, or kernel code
// that ordinary work doesn't need.
var denied = []uint32{
	unix.SYS_MOUNT, unix.SYS_UMOUNT2, unix.SYS_PIVOT_ROOT, unix.SYS_CHROOT, unix.SYS_MOUNT_SETATTR,
	unix.SYS_OPEN_TREE, unix.SYS_OPEN_TREE_ATTR, unix.SYS_MOVE_MOUNT,
	unix.SYS_FSOPEN, unix.SYS_FSCONFIG, unix.SYS_FSMOUNT, unix.SYS_FSPICK,
	unix.SYS_SETNS, unix.SYS_OPEN_BY_HANDLE_AT, unix.SYS_FANOTIFY_INIT, unix.SYS_QUOTACTL, unix.SYS_QUOTACTL_FD,
	unix.SYS_KEYCTL, unix.SYS_ADD_KEY, unix.SYS_REQUEST_KEY,
	unix.SYS_BPF, unix.SYS_PERF_EVENT_OPEN, unix.SYS_USERFAULTFD, unix.SYS_SYSLOG,
	unix.SYS_INIT_MODULE, unix.SYS_FINIT_MODULE, unix.SYS_DELETE_MODULE, unix.SYS_KEXEC_LOAD,
	unix.SYS_REBOOT, unix.SYS_SWAPON, unix.SYS_SWAPOFF, unix.SYS_ACCT, unix.SYS_VHANGUP,
	unix.SYS_SETTIMEOFDAY, unix.SYS_CLOCK_SETTIME,
}

// absent are denied as if the kernel were too old, so that programs fall back.
var absent = []uint32{unix.SYS_IO_URING_SETUP, unix.SYS_IO_URING_ENTER, unix.SYS_IO_URING_REGISTER}

const newNamespaces = unix.CLONE_NEWUSER | unix.CLONE_NEWNS | unix.CLONE_NEWNET | unix.CLONE_NEWPID |
	unix.CLONE_NEWIPC | unix.CLONE_NEWUTS | unix.CLONE_NEWCGROUP

type program = []bpf.Instruction

var (
	allow    = bpf.RetConstant{Val: unix.SECCOMP_RET_ALLOW}
	notify   = bpf.RetConstant{Val: unix.SECCOMP_RET_USER_NOTIF}
	loadCall = bpf.LoadAbsolute{Off: 0, Size: 4}
	loadArch = bpf.LoadAbsolute{Off: 4, Size: 4}
)

func fail(errno unix.Errno) bpf.Instruction {
	return bpf.RetConstant{Val: unix.SECCOMP_RET_ERRNO | uint32(errno)}
}

// loadArg loads the low half of an argument. Those tested here are 32 bits wide
// in the kernel, so testing all 64 would let a high bit slip past the filter.
func loadArg(n uint32) bpf.Instruction { return bpf.LoadAbsolute{Off: 16 + 8*n, Size: 4} }

// when runs body, which must return, if the loaded value passes the test.
func when(test bpf.JumpTest, value uint32, body ...bpf.Instruction) program {
	return append(program{bpf.JumpIf{Cond: test, Val: value, SkipFalse: uint8(len(body))}}, body...)
}

// each runs body if the loaded value is one of values.
func each(values []uint32, body ...bpf.Instruction) (p program) {
	for _, value := range values {
		p = append(p, when(bpf.JumpEqual, value, body...)...)
	}
	return p
}

// byArg decides a call by whether its nth argument is one of values.
func byArg(n uint32, values []uint32, then, otherwise bpf.Instruction) program {
	return slices.Concat(program{loadArg(n)}, each(values, then), program{otherwise})
}

// filterProcess puts the deny list on every thread, and so on every command.
// The rules in first go before it.
func filterProcess(first ...bpf.Instruction) error {
	if auditArch == 0 {
		return errors.New("sandboxes need an amd64 or arm64 processor")
	}
	const x32Bit = 0x40000000
	refuse := fail(unix.EPERM)
	families := []uint32{unix.AF_UNIX, unix.AF_INET, unix.AF_INET6, unix.AF_NETLINK}
	stray, err := install(unix.SECCOMP_FILTER_FLAG_TSYNC, slices.Concat(
		// Another ABI numbers its calls differently, and would get past the rest.
		program{loadArch},
		when(bpf.JumpNotEqual, auditArch, bpf.RetConstant{Val: unix.SECCOMP_RET_KILL_PROCESS}),
		program{loadCall},
		when(bpf.JumpGreaterOrEqual, x32Bit, fail(unix.ENOSYS)),
		first,
		each([]uint32{unix.SYS_IOCTL}, byArg(1, []uint32{unix.TIOCSTI, unix.TIOCLINUX}, refuse, allow)...),
		// AF_VSOCK, for one, ignores network namespaces.
		each([]uint32{unix.SYS_SOCKET, unix.SYS_SOCKETPAIR}, byArg(0, families, allow, fail(unix.EAFNOSUPPORT))...),
		each([]uint32{unix.SYS_CLONE, unix.SYS_UNSHARE},
			slices.Concat(program{loadArg(0)}, when(bpf.JumpBitsSet, newNamespaces, refuse), program{allow})...),
		each(slices.Concat(denied, archDenied), refuse),
		each(absent, fail(unix.ENOSYS)),
		program{allow},
	))
	if stray != 0 {
		return unix.ESRCH // A thread could not take the filter.
	}
	return err
}

// shieldRuntime refuses some calls when they name the runtime. It shares the commands' uid, which is all
// that these check. A queued SIGSEGV would look to it like a fault of its own.
func shieldRuntime() program {
	calls := []uint32{unix.SYS_PRLIMIT64, unix.SYS_RT_SIGQUEUEINFO, unix.SYS_RT_TGSIGQUEUEINFO}
	return each(calls, byArg(0, []uint32{1}, fail(unix.EPERM), allow)...)
}

// filterThread adds the rules that are for commands only. The filter of
// filterProcess has already dealt with other ABIs.
func filterThread(pinned bool) (listener int, err error) {
	rules := shieldRuntime()
	if pinned {
		// It succeeds and does nothing: threading libraries abort on an error.
		rules = append(rules, when(bpf.JumpEqual, unix.SYS_SCHED_SETAFFINITY, fail(0))...)
	}
	watched := each(slices.Concat(archRename, archRenameat, []uint32{unix.SYS_RENAMEAT2, unix.SYS_FALLOCATE}), notify)
	p := slices.Concat(program{loadCall}, watched, rules, program{allow})
	listener, err = install(unix.SECCOMP_FILTER_FLAG_NEW_LISTENER|unix.SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV, p)
	if errors.Is(err, unix.EINVAL) { // The second flag came with Linux 5.19.
		listener, err = install(unix.SECCOMP_FILTER_FLAG_NEW_LISTENER, p)
	}
	if errors.Is(err, unix.EBUSY) { // An ancestor has one. The other rules are a defence, and must hold all the same.
		_, err = install(0, slices.Concat(program{loadCall}, rules, program{allow}))
		return NoListener, err
	}
	return listener, err
}

func install(flags uintptr, p program) (int, error) {
	raw, err := bpf.Assemble(p)
	if err != nil {
		return 0, err
	}
	filter := make([]unix.SockFilter, len(raw))
	for i, r := range raw {
		filter[i] = unix.SockFilter{Code: r.Op, Jt: r.Jt, Jf: r.Jf, K: r.K}
	}
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return 0, err
	}
	prog := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	fd, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, flags, uintptr(unsafe.Pointer(&prog)))
	if errno != 0 {
		return 0, errno
	}
	return int(fd), nil
}

package jail

import (
	"errors"
	"fmt"
	"net/netip"
	"os"

	"golang.org/x/net/bpf"
	"golang.org/x/sys/unix"
)

// Capabilities are those that Enter needs in the box's user namespace.
var Capabilities = []uintptr{
	unix.CAP_SYS_ADMIN, unix.CAP_SYS_RESOURCE, unix.CAP_SETPCAP, unix.CAP_SYS_PTRACE,
	unix.CAP_NET_ADMIN, unix.CAP_NET_BIND_SERVICE,
	unix.CAP_DAC_OVERRIDE, unix.CAP_FOWNER, unix.CAP_FSETID, unix.CAP_CHOWN,
}

// Jail holds what the runtime needs from outside the box's file system. Each
// directory is a mount of its own, so that ".." leads nowhere.
type Jail struct {
	State    *os.File // Plan.State
	Snapshot *os.File // Plan.Snapshot, read-only
	// Cgroup is the cgroup v2 group to start commands in, or nil.
	Cgroup                      *os.File
	MemoryEvents, ProcessEvents *os.File // nil where the plan has none

	tasks     []*os.File
	cpus      []int
	container bool
}

// StepError is a failure of Enter, with the step that a provider can give
// advice on.
type StepError struct {
	Step string
	Err  error
}

// The steps that depend on how the host is set up.
const (
	StepPrivileges = "use the user namespace"
	StepOverlay    = "mount the overlay"
	StepProc       = "mount /proc"
)

func (e *StepError) Error() string { return e.Step + ": " + e.Err.Error() }
func (e *StepError) Unwrap() error { return e.Err }

// Enter moves the calling process into the box that plan describes.
func Enter(plan *Plan) (*Jail, error) {
	unix.Umask(0o022)
	// Descriptors that the worker itself inherited must not reach commands.
	if err := unix.CloseRange(3, ^uint(0)>>1, unix.CLOSE_RANGE_CLOEXEC); err != nil {
		return nil, fmt.Errorf("close inherited files (Linux 5.12 or later is needed): %w", err)
	}
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
		return nil, &StepError{StepPrivileges, err}
	}
	j := &Jail{cpus: plan.CPUs}
	if err := j.open(plan); err != nil {
		return nil, err
	}
	if err := buildRoot(plan); err != nil {
		return nil, err
	}
	if err := raiseLoopback(); err != nil {
		return nil, fmt.Errorf("bring up loopback: %w", err)
	}
	if err := unix.Sethostname([]byte(Hostname)); err != nil {
		return nil, fmt.Errorf("confine the runtime: %w", err)
	}
	if err := confineProcess(); err != nil {
		return nil, fmt.Errorf("confine the runtime: %w", err)
	}
	return j, nil
}

// confineProcess puts the deny list on the runtime, after the rules in first, and closes its memory to others.
func confineProcess(first ...bpf.Instruction) error {
	// A core dump can be piped to a program on the host.
	if err := unix.Setrlimit(unix.RLIMIT_CORE, &unix.Rlimit{}); err != nil {
		return err
	}
	// Commands have the runtime's user. This keeps them out of its memory and its descriptors.
	if err := unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0); err != nil {
		return err
	}
	return filterProcess(first...)
}

func (j *Jail) open(plan *Plan) (err error) {
	if j.State, err = openDetached(plan.State, writable); err != nil {
		return err
	}
	if j.Snapshot, err = openDetached(plan.Snapshot, readOnly); err != nil {
		return err
	}
	groups := plan.Cgroups
	if groups.Unified != "" {
		if j.Cgroup, err = openDetached(groups.Unified, writable); err != nil {
			return err
		}
	}
	if groups.MemoryEvents != "" {
		if j.MemoryEvents, err = os.Open(groups.MemoryEvents); err != nil {
			return err
		}
	}
	if groups.ProcessEvents != "" {
		if j.ProcessEvents, err = os.Open(groups.ProcessEvents); err != nil {
			return err
		}
	}
	for _, path := range groups.Tasks {
		f, err := os.OpenFile(path, os.O_WRONLY, 0)
		if err != nil {
			return err
		}
		j.tasks = append(j.tasks, f)
	}
	return nil
}

// ConfineThread makes the calling thread fit to fork commands, for good. The
// thread must be locked, and not the process's first: cgroup v1 charges memory
// to that one, and picks its OOM victims among such. It returns the listener on
// which commands' calls to rename and fallocate wait; see Supervise.
func (j *Jail) ConfineThread() (listener int, err error) {
	if j.container {
		return j.confineContainerThread()
	}
	for _, tasks := range j.tasks {
		// Moving "0", this thread, skips the kernel's global lock on forks and
		// the RCU grace period that taking it costs.
		if _, err := tasks.WriteString("0"); err != nil {
			return 0, fmt.Errorf("join the cgroup: %w", err)
		}
		_ = tasks.Close()
	}
	if err := j.pinThread(); err != nil {
		return 0, err
	}
	if err := dropCapabilities(); err != nil {
		return 0, fmt.Errorf("drop capabilities: %w", err)
	}
	if listener, err = filterThread(len(j.cpus) > 0); err != nil {
		return 0, fmt.Errorf("install the commands' seccomp filter: %w", err)
	}
	return listener, nil
}

func dropCapabilities() error {
	for capability := uintptr(0); ; capability++ {
		if err := unix.Prctl(unix.PR_CAPBSET_DROP, capability, 0, 0, 0); errors.Is(err, unix.EINVAL) {
			break // Past the last one that this kernel has.
		} else if err != nil {
			return err
		}
	}
	// Emptying these sets empties the ambient set too.
	var none [2]unix.CapUserData
	return unix.Capset(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &none[0])
}

func raiseLoopback() error {
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	lo, err := unix.NewIfreq("lo")
	if err != nil {
		return err
	}
	lo.SetUint16(unix.IFF_UP | unix.IFF_LOOPBACK | unix.IFF_RUNNING)
	if err := unix.IoctlIfreq(fd, unix.SIOCSIFFLAGS, lo); err != nil {
		return err
	}
	// With no address but 127.0.0.1, glibc's AI_ADDRCONFIG concludes that there
	// is no IPv4, and resolves nothing.
	alias, err := unix.NewIfreq("lo:dns")
	if err != nil {
		return err
	}
	if err := alias.SetInet4Addr(netip.MustParseAddr(Nameserver).AsSlice()); err != nil {
		return err
	}
	return unix.IoctlIfreq(fd, unix.SIOCSIFADDR, alias)
}

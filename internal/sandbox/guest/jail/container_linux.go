package jail

import (
	"fmt"
	"os"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/drydock/drydock/internal/sandbox/guest/wire"
)

// NoListener is what ConfineThread returns where the kernel has no seccomp notifications, as under gVisor,
// or where the one listener that a process can have is taken, as under WSL2.
const NoListener = -1

// EnterContainer is Enter for a process that a container engine has put in its box already.
func EnterContainer() (j *Jail, err error) {
	unix.Umask(0o022)
	j = &Jail{container: true}
	if j.State, err = os.Open(wire.Workspace); err != nil {
		return nil, err
	}
	// Where one command's overrun kills the whole container, the watchdog has to come first.
	if together, _ := os.ReadFile("/sys/fs/cgroup/memory.oom.group"); string(together) != "1\n" {
		j.MemoryEvents = openEither("/sys/fs/cgroup/memory.events", "/sys/fs/cgroup/memory/memory.oom_control")
	}
	j.ProcessEvents = openEither("/sys/fs/cgroup/pids.events", "/sys/fs/cgroup/pids/pids.events")
	err = confineProcess(slices.Concat(
		// No filter can read its flags, and no sysctl stops a user namespace here. C libraries fall back to clone.
		each([]uint32{unix.SYS_CLONE3}, fail(unix.ENOSYS)),
		shieldRuntime(),
	)...)
	if err != nil {
		return nil, fmt.Errorf("confine the runtime, which needs an image for the engine's own processor: %w", err)
	}
	return j, nil
}

// TakeOver is for limits that the engine dropped. It leaves memory to the watchdog, and keeps commands to as many processors as cpu, unless that is zero.
func (j *Jail) TakeOver(memory bool, cpu float64) (err error) {
	if memory {
		_ = j.MemoryEvents.Close()
		j.MemoryEvents = nil
	}
	if cpu > 0 {
		j.cpus, err = PickCPUs(cpu)
	}
	return err
}

// InContainer reports whether the jail is from EnterContainer.
func (j *Jail) InContainer() bool { return j.container }

// openEither opens a file of the container's cgroup by its name in v2 or in v1, or returns nil.
func openEither(v2, v1 string) *os.File {
	f, err := os.Open(v2)
	if err != nil {
		f, _ = os.Open(v1)
	}
	return f
}

// confineContainerThread does without the listener if it must: that is a convenience, not a defence.
func (j *Jail) confineContainerThread() (int, error) {
	if err := j.pinThread(); err != nil {
		return 0, err
	}
	if listener, err := filterThread(len(j.cpus) > 0); err == nil {
		return listener, nil
	}
	return NoListener, nil
}

package local

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	goruntime "runtime"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/drydock/drydock/internal/sandbox"
	"github.com/drydock/drydock/internal/sandbox/guest"
	"github.com/drydock/drydock/internal/sandbox/guest/jail"
)

// process is a runtime in its namespaces. Until it is sent a plan it belongs to no box, and only waits.
type process struct {
	conn   net.Conn
	pocket *os.File // What is sent on it stays open, unread, for as long as the runtime lives.
	os     *os.Process
	exited chan struct{}
	log    sandbox.Head
}

func socketPair() (ours, theirs *os.File, err error) {
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, nil, fmt.Errorf("connect to the runtime: %w", err)
	}
	return os.NewFile(uintptr(pair[0]), "runtime"), os.NewFile(uintptr(pair[1]), "worker"), nil
}

// spawn starts one, in a cgroup of version 2 if one is named.
func spawn(users users, cgroup string) (_ *process, err error) {
	ours, theirs, err := socketPair()
	if err != nil {
		return nil, err
	}
	defer ours.Close()
	defer theirs.Close()
	p := &process{exited: make(chan struct{})}
	var theirPocket *os.File
	if p.pocket, theirPocket, err = socketPair(); err != nil {
		return nil, err
	}
	defer theirPocket.Close()
	defer func() {
		if err != nil {
			p.kill()
		}
	}()
	if p.conn, err = net.FileConn(ours); err != nil {
		return nil, fmt.Errorf("connect to the runtime: %w", err)
	}
	attr := &syscall.SysProcAttr{
		Cloneflags: unix.CLONE_NEWUSER | unix.CLONE_NEWNS | unix.CLONE_NEWPID |
			unix.CLONE_NEWNET | unix.CLONE_NEWIPC | unix.CLONE_NEWUTS,
		AmbientCaps: jail.Capabilities,
		Setsid:      true, // Away from the user's terminal, and its Ctrl-C.
		Pdeathsig:   unix.SIGKILL,
	}
	users.apply(attr)
	if cgroup != "" {
		group, err := os.Open(cgroup)
		if err != nil {
			return nil, err
		}
		defer group.Close()
		attr.UseCgroupFD, attr.CgroupFD = true, int(group.Fd())
	}
	cmd := &exec.Cmd{
		// By default its packages' initialization alone sets off a collection, which is a tenth or more of its start.
		Path: "/proc/self/exe", Args: []string{guest.Name}, Env: []string{"GOGC=200"},
		Stderr: &p.log, ExtraFiles: []*os.File{theirs, theirPocket}, SysProcAttr: attr,
	}
	started := make(chan error)
	go func() {
		defer close(p.exited)
		// Pdeathsig fires when the thread that forked ends, so keep it.
		goruntime.LockOSThread()
		defer goruntime.UnlockOSThread()
		err := cmd.Start()
		started <- err
		if err == nil {
			_ = cmd.Wait()
		}
	}()
	if err := <-started; err != nil {
		return nil, explainSpawn(err)
	}
	p.os = cmd.Process
	return p, nil
}

// hold has the runtime keep a lock, so that a box whose worker was killed counts as running until it has died too.
func (p *process) hold(lock *os.File) error {
	return os.NewSyscallError("sendmsg", unix.Sendmsg(int(p.pocket.Fd()), []byte{0}, unix.UnixRights(int(lock.Fd())), nil, unix.MSG_NOSIGNAL))
}

// kill ends the runtime, and so its box. PID 1 is the last of its processes to go.
func (p *process) kill() {
	if p == nil {
		return
	}
	if p.os != nil {
		_ = p.os.Kill()
		<-p.exited
	}
	_ = p.pocket.Close()
	if p.conn != nil {
		_ = p.conn.Close()
	}
}

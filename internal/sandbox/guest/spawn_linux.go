package guest

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	goruntime "runtime"
	"strings"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/drydock/drydock/internal/sandbox/guest/jail"
)

// spawner forks commands from the confined thread, and reaps every process in
// the box. Nothing else in the runtime may wait for a child.
type spawner struct {
	jobs   chan func()
	cgroup *os.File
	forked chan struct{}

	mu    sync.Mutex // held across a fork, so that no exit is reaped unclaimed
	exits map[int]chan<- syscall.WaitStatus
}

func startSpawner(j *jail.Jail) (s *spawner, listener int, err error) {
	s = &spawner{
		jobs:   make(chan func()),
		cgroup: j.Cgroup,
		forked: make(chan struct{}, 1),
		exits:  map[int]chan<- syscall.WaitStatus{},
	}
	go s.work()
	s.onThread(func() { listener, err = j.ConfineThread() })
	go s.reap()
	return s, listener, err
}

// work runs jobs on one thread for ever. Go creates no threads from a locked
// one, so the rest of the runtime inherits nothing from it.
func (s *spawner) work() {
	goruntime.LockOSThread()
	if unix.Gettid() == unix.Getpid() {
		// The first thread won't do. Keep it, so that the next try gets another.
		go s.work()
		select {}
	}
	for job := range s.jobs {
		job()
	}
}

func (s *spawner) onThread(job func()) {
	done := make(chan struct{})
	s.jobs <- func() { job(); close(done) }
	<-done
}

// start runs argv as execvp would, with the command's own rights.
func (s *spawner) start(argv []string, attr *syscall.ProcAttr) (pid int, exit <-chan syscall.WaitStatus, err error) {
	if s.cgroup != nil {
		attr.Sys.UseCgroupFD, attr.Sys.CgroupFD = true, int(s.cgroup.Fd())
	}
	status := make(chan syscall.WaitStatus, 1)
	s.onThread(func() {
		var path string
		if path, err = lookPath(argv[0], attr); err != nil {
			return
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		setUncatchable(defaultAction) // A command would go on ignoring them.
		defer setUncatchable(ignoreAction)
		pid, err = syscall.ForkExec(path, argv, attr)
		if errors.Is(err, unix.ENOEXEC) { // A script without "#!".
			pid, err = syscall.ForkExec("/bin/sh", append([]string{"sh", path}, argv[1:]...), attr)
		}
		if err == nil {
			s.exits[pid] = status
		}
	})
	wakeUp(s.forked)
	return pid, status, err
}

func lookPath(name string, attr *syscall.ProcAttr) (string, error) {
	if strings.Contains(name, "/") {
		return name, nil
	}
	for _, variable := range attr.Env {
		dirs, ok := strings.CutPrefix(variable, "PATH=")
		if !ok {
			continue
		}
		for _, dir := range filepath.SplitList(dirs) {
			if !filepath.IsAbs(dir) {
				dir = filepath.Join(attr.Dir, dir)
			}
			path := filepath.Join(dir, name)
			if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() && unix.Access(path, unix.X_OK) == nil {
				return path, nil
			}
		}
	}
	return "", fs.ErrNotExist
}

func (s *spawner) reap() {
	for {
		var status syscall.WaitStatus
		pid, err := syscall.Wait4(-1, &status, unix.WALL, nil)
		if errors.Is(err, unix.ECHILD) {
			<-s.forked
		}
		if err != nil {
			continue
		}
		s.mu.Lock()
		if exit, ok := s.exits[pid]; ok && !status.Stopped() {
			exit <- status
			delete(s.exits, pid)
		}
		s.mu.Unlock()
	}
}

// busy reports whether the box has any process but the runtime.
func busy() bool { return unix.Kill(-1, 0) == nil }

// killAll returns once every process but the runtime is dead and reaped.
func killAll() {
	for unix.Kill(-1, unix.SIGKILL) == nil {
		time.Sleep(500 * time.Microsecond)
	}
}

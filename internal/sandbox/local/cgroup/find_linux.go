package cgroup

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/moby/sys/mountinfo"
	"golang.org/x/sys/unix"
)

// workerLeaf is where this process goes when it has a v2 group to itself.
const workerLeaf = "drydock-worker"

var controllers = []string{Memory, Pids, CPU}

// Find returns where this process may make groups. Call it once: under v2 it
// can move the process into a child of its own group, or of one from systemd.
func Find() Parents {
	p := Parents{V1: map[string]string{}}
	for _, controller := range controllers {
		if dir := Own(controller); dir != "" {
			p.V1[controller] = dir
		}
	}
	p.V2, p.V2Controllers = ownV2()
	// Only where v2 is the one hierarchy does it have this file there, and anything to delegate.
	if p.V2 == "" && len(words("/sys/fs/cgroup", "cgroup.controllers")) > 0 && enterScope() {
		p.V2, p.V2Controllers = ownV2()
	}
	return p
}

func ownV2() (dir string, delegated []string) {
	if dir = Own(""); dir == "" {
		return "", nil
	}
	if filepath.Base(dir) == workerLeaf {
		dir = filepath.Dir(dir)
	}
	if delegated = delegate(dir); len(delegated) == 0 {
		return "", nil
	}
	return dir, delegated
}

// Own returns the directory of this process's group for a v1 controller, or for
// "" its v2 group. It returns "" unless the process can write there.
func Own(controller string) string {
	memberships, _ := os.ReadFile("/proc/self/cgroup")
	mounts, _ := mountinfo.GetMounts(mountinfo.FSTypeFilter("cgroup", "cgroup2"))
	for line := range strings.Lines(string(memberships)) {
		fields := strings.SplitN(strings.TrimSuffix(line, "\n"), ":", 3)
		if len(fields) != 3 || !slices.Contains(strings.Split(fields[1], ","), controller) {
			continue
		}
		for _, m := range mounts {
			holds := slices.Contains(strings.Split(m.VFSOptions, ","), controller) || controller == "" && m.FSType == "cgroup2"
			name, err := filepath.Rel(m.Root, fields[2])
			dir := filepath.Join(m.Mountpoint, name)
			if holds && err == nil && filepath.IsLocal(name) && unix.Access(dir, unix.W_OK) == nil {
				return dir
			}
		}
	}
	return ""
}

// delegate returns the controllers that children of the v2 group dir get. A
// group with processes in it can't pass any on, so if it has only this process and
// its descendants, as under systemd's Delegate=yes, they step down into a child first.
func delegate(dir string) []string {
	offered := func(file string) []string {
		return slices.DeleteFunc(words(dir, file), func(c string) bool { return !slices.Contains(controllers, c) })
	}
	available := offered("cgroup.controllers")
	if len(available) > 0 && stepDown(dir) {
		for _, controller := range available {
			_ = write(dir, "cgroup.subtree_control", "+"+controller)
		}
	}
	return offered("cgroup.subtree_control")
}

// stepDown reports whether it emptied the group. It goes round again for children that were forked meanwhile.
func stepDown(dir string) bool {
	leaf := filepath.Join(dir, workerLeaf)
	for range 100 {
		members := words(dir, "cgroup.procs")
		if len(members) == 0 {
			return true
		}
		if slices.ContainsFunc(members, isStranger) || os.MkdirAll(leaf, 0o755) != nil {
			return false
		}
		for _, pid := range members {
			_ = write(leaf, "cgroup.procs", pid) // It may have ended.
		}
		time.Sleep(time.Millisecond) // One that is ending stays listed for a moment.
	}
	return false
}

// isStranger reports whether a process is alive, and is neither this one nor its descendant.
func isStranger(pid string) bool {
	for self := strconv.Itoa(os.Getpid()); pid != self; {
		if pid == "0" { // The parent of the first process, or one in another namespace.
			return true
		}
		status, err := os.ReadFile("/proc/" + pid + "/status")
		if err != nil {
			number, _ := strconv.Atoi(pid)
			return !errors.Is(unix.Kill(number, 0), unix.ESRCH) // It may only be hidden.
		}
		_, rest, _ := strings.Cut(string(status), "\nPPid:\t")
		pid, _, _ = strings.Cut(rest, "\n")
	}
	return false
}

func words(dir, file string) []string {
	text, _ := os.ReadFile(filepath.Join(dir, file))
	return strings.Fields(string(text))
}

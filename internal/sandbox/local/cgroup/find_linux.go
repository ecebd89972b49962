package cgroup

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/moby/sys/mountinfo"
	"golang.org/x/sys/unix"
)

// workerLeaf is where this process goes when it has a v2 group to itself.
const workerLeaf = "drydock-worker"

var controllers = []string{Memory, Pids, CPU}

// Find returns where this process may make groups. Call it once: under v2 it
// can move the process into a child of its own group.
func Find() Parents {
	p := Parents{V1: map[string]string{}}
	for _, controller := range controllers {
		if dir := Own(controller); dir != "" {
			p.V1[controller] = dir
		}
	}
	if dir := Own(""); dir != "" {
		if filepath.Base(dir) == workerLeaf {
			dir = filepath.Dir(dir)
		}
		if p.V2Controllers = delegate(dir); len(p.V2Controllers) > 0 {
			p.V2 = dir
		}
	}
	return p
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
// group with processes in it can't pass any on, so if this process is its only
// one, as under systemd's Delegate=yes, it steps down into a child first.
func delegate(dir string) []string {
	offered := func(file string) []string {
		return slices.DeleteFunc(words(dir, file), func(c string) bool { return !slices.Contains(controllers, c) })
	}
	available := offered("cgroup.controllers")
	if len(available) > 0 && slices.Equal(words(dir, "cgroup.procs"), []string{strconv.Itoa(os.Getpid())}) {
		leaf := filepath.Join(dir, workerLeaf)
		if os.MkdirAll(leaf, 0o755) == nil && write(leaf, "cgroup.procs", "0") == nil {
			for _, controller := range available {
				_ = write(dir, "cgroup.subtree_control", "+"+controller)
			}
		}
	}
	return offered("cgroup.subtree_control")
}

func words(dir, file string) []string {
	text, _ := os.ReadFile(filepath.Join(dir, file))
	return strings.Fields(string(text))
}

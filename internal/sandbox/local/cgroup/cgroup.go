// Package cgroup makes the control groups that limit a local box.
//
// Groups are made below the process's own, in whichever hierarchy (v1 or v2)
// has the controller. A controller that can't be used is left out, and the
// caller enforces that limit another way. Only commands are limited: the
// runtime stays outside, so that it outlives an OOM kill or a fork bomb. Every
// group is recorded in a file before it is made, so that it can be removed
// after a crash.
package cgroup

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/drydock/drydock/internal/base/tree"
	"github.com/drydock/drydock/internal/sandbox"
	"github.com/drydock/drydock/internal/sandbox/guest/jail"
)

// The controllers in use.
const (
	Memory = "memory"
	Pids   = "pids"
	CPU    = "cpu"
)

const (
	groupPrefix = "drydock-box-"
	// In v2 a box has two groups, because a process can only be started in a
	// group by someone with rights over its common ancestor with their own.
	runtimeLeaf  = "runtime"
	commandsLeaf = "commands"

	cpuPeriod = 100_000 // microseconds
)

// Parents says where groups can be made.
type Parents struct {
	V1 map[string]string // by controller
	// V2 is a group whose children get V2Controllers.
	V2            string
	V2Controllers []string
}

// Group is the cgroups of one box.
type Group struct {
	jail.Cgroups
	// Runtime is the v2 group to start the runtime in, or "".
	Runtime string
	// Enforced gives the version, "v1" or "v2", of each controller in force.
	Enforced map[string]string
}

// Dirs returns the groups that commands are in.
func (g *Group) Dirs() (dirs []string) {
	for _, tasks := range g.Tasks {
		dirs = append(dirs, filepath.Dir(tasks))
	}
	if g.Unified != "" {
		dirs = append(dirs, g.Unified)
	}
	return dirs
}

type setting struct {
	file, value string
	optional    bool // swap accounting may be off
}

// Create makes groups that enforce as many of limits as it can. record names
// the file that lists them for Remove; owner is the box's user on the host.
func (p Parents) Create(record string, limits sandbox.Limits, owner int) (*Group, error) {
	name := groupPrefix + rand.Text()
	v1, v2 := settings(limits)
	var dirs []string
	for controller := range v1 {
		if parent := p.V1[controller]; parent != "" {
			dirs = append(dirs, filepath.Join(parent, name))
		}
	}
	if p.V2 != "" {
		dirs = append(dirs, filepath.Join(p.V2, name))
	}
	g := &Group{Enforced: map[string]string{}}
	if len(dirs) == 0 {
		return g, nil
	}
	if err := os.WriteFile(record, []byte(strings.Join(append(dirs, siteLine(record)), "\n")), 0o600); err != nil {
		return nil, fmt.Errorf("record the sandbox's cgroups: %w", err)
	}
	for controller, values := range v1 {
		if parent := p.V1[controller]; parent != "" {
			g.createV1(filepath.Join(parent, name), controller, values)
		}
	}
	if p.V2 != "" {
		g.createV2(filepath.Join(p.V2, name), p.V2Controllers, v2, owner)
	}
	return g, nil
}

// sitePrefix starts a record's last line, by which a copy of it knows that the groups are not its own.
const sitePrefix = "site "

func siteLine(record string) string {
	site, _ := tree.SiteOf(filepath.Dir(record)) // Without its directory, the record cannot be read or written.
	return fmt.Sprint(sitePrefix, site)
}

func settings(limits sandbox.Limits) (v1, v2 map[string][]setting) {
	v1, v2 = map[string][]setting{}, map[string][]setting{}
	if limits.Memory > 0 {
		size := strconv.FormatInt(limits.Memory, 10)
		v1[Memory] = []setting{
			{"memory.limit_in_bytes", size, false}, {"memory.memsw.limit_in_bytes", size, true},
			{"memory.swappiness", "0", true},
		}
		v2[Memory] = []setting{{"memory.max", size, false}, {"memory.swap.max", "0", true}}
	}
	if limits.Processes > 0 {
		// In v1 the thread that forks commands is in the group too.
		v1[Pids] = []setting{{"pids.max", strconv.Itoa(limits.Processes + 1), false}}
		v2[Pids] = []setting{{"pids.max", strconv.Itoa(limits.Processes), false}}
	}
	if limits.CPU > 0 {
		quota, period := strconv.Itoa(max(int(limits.CPU*cpuPeriod), 1000)), strconv.Itoa(cpuPeriod)
		v1[CPU] = []setting{{"cpu.cfs_period_us", period, false}, {"cpu.cfs_quota_us", quota, false}}
		v2[CPU] = []setting{{"cpu.max", quota + " " + period, false}}
	}
	return v1, v2
}

func (g *Group) createV1(dir, controller string, values []setting) {
	// Controllers can share a hierarchy, and so a directory.
	if err := os.Mkdir(dir, 0o755); err != nil && !errors.Is(err, fs.ErrExist) || apply(dir, values) != nil {
		return
	}
	if tasks := filepath.Join(dir, "tasks"); !slices.Contains(g.Tasks, tasks) {
		g.Tasks = append(g.Tasks, tasks)
	}
	g.enforce(controller, "v1", dir, "memory.oom_control")
}

func (g *Group) createV2(dir string, controllers []string, values map[string][]setting, owner int) {
	runtime, commands := filepath.Join(dir, runtimeLeaf), filepath.Join(dir, commandsLeaf)
	for _, d := range []string{dir, runtime, commands} {
		if os.Mkdir(d, 0o755) != nil {
			return
		}
	}
	for _, d := range []string{dir, commands} {
		if os.Chown(filepath.Join(d, "cgroup.procs"), owner, -1) != nil {
			return
		}
	}
	g.Runtime, g.Unified = runtime, commands
	for _, controller := range controllers {
		if len(values[controller]) > 0 && write(dir, "cgroup.subtree_control", "+"+controller) == nil &&
			apply(commands, values[controller]) == nil {
			g.enforce(controller, "v2", commands, "memory.events")
		}
	}
}

func (g *Group) enforce(controller, version, dir, memoryEvents string) {
	g.Enforced[controller] = version
	switch controller {
	case Memory:
		g.MemoryEvents = filepath.Join(dir, memoryEvents)
	case Pids:
		g.ProcessEvents = filepath.Join(dir, "pids.events")
	}
}

func apply(dir string, values []setting) error {
	for _, s := range values {
		if err := write(dir, s.file, s.value); err != nil && !s.optional {
			return err
		}
	}
	return nil
}

func write(dir, file, value string) error {
	f, err := os.OpenFile(filepath.Join(dir, file), os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	_, err = f.WriteString(value)
	return errors.Join(err, f.Close())
}

// Remove removes the groups listed in record, and then record. It waits a
// little for processes that are still dying.
func Remove(record string) error {
	list, err := os.ReadFile(record)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return fmt.Errorf("read the list of the sandbox's cgroups: %w", err)
	}
	if strings.Contains(string(list), "\n"+sitePrefix) && !strings.HasSuffix(string(list), siteLine(record)) {
		return os.Remove(record)
	}
	deadline := time.Now().Add(5 * time.Second)
	for dir := range strings.SplitSeq(string(list), "\n") {
		if !strings.HasPrefix(filepath.Base(dir), groupPrefix) {
			continue
		}
		for _, dir := range []string{filepath.Join(dir, commandsLeaf), filepath.Join(dir, runtimeLeaf), dir} {
			err := syscall.Rmdir(dir)
			for ; errors.Is(err, syscall.EBUSY) && time.Now().Before(deadline); err = syscall.Rmdir(dir) {
				time.Sleep(time.Millisecond)
			}
			if err != nil && !errors.Is(err, fs.ErrNotExist) {
				return fmt.Errorf("remove cgroup %s: %w", dir, err)
			}
		}
	}
	return os.Remove(record)
}

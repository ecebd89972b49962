package cgroup

import (
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"os/exec"
	"path"
	"strconv"
	"strings"
	"time"

	"github.com/drydock/drydock/internal/base/sleep"
	"github.com/drydock/drydock/internal/base/tree"
)

// scopePatience bounds the wait for systemd, which usually takes a few milliseconds.
const scopePatience = 3 * time.Second

// enterScope asks systemd to move this process to a new group that is delegated to it, as
// "systemd-run --scope -p Delegate=yes" would have started it. systemd removes the group when it is empty.
func enterScope() bool {
	current := unifiedGroup()
	limit := words(path.Join("/sys/fs/cgroup", current), "memory.max")
	if !tree.Exists("/run/systemd/system") || !mayLeave(current, strings.Join(limit, "")) {
		return false
	}
	ctx, cancel := context.WithTimeout(context.Background(), scopePatience)
	defer cancel()
	manager, unit := "--user", fmt.Sprintf("drydock-%d-%.8s.scope", os.Getpid(), rand.Text())
	if os.Geteuid() == 0 {
		manager = "--system"
	}
	// busctl comes with systemd. A D-Bus library would add to the start of every sandbox.
	err := exec.CommandContext(ctx, "busctl", manager, "call",
		"org.freedesktop.systemd1", "/org/freedesktop/systemd1", "org.freedesktop.systemd1.Manager",
		"StartTransientUnit", "ssa(sv)a(sa(sv))", unit, "fail", "3",
		"PIDs", "au", "1", strconv.Itoa(os.Getpid()),
		"Delegate", "b", "true",
		"CollectMode", "s", "inactive-or-failed",
		"0").Run()
	if err != nil {
		return false
	}
	for path.Base(unifiedGroup()) != unit { // The call only queues a job.
		if !sleep.For(ctx, time.Millisecond) {
			return false
		}
	}
	return true
}

// mayLeave reports whether a group is a login's, a terminal's or an editor's. A service must stay where
// systemd can stop it, and a limit that someone set must go on holding.
func mayLeave(group, memoryMax string) bool {
	unit := path.Base(group)
	return (strings.HasSuffix(unit, ".scope") || strings.HasPrefix(unit, "app-")) && (memoryMax == "" || memoryMax == "max")
}

func unifiedGroup() string {
	memberships, _ := os.ReadFile("/proc/self/cgroup")
	for line := range strings.Lines(string(memberships)) {
		if group, ok := strings.CutPrefix(line, "0::"); ok {
			return strings.TrimSuffix(group, "\n")
		}
	}
	return ""
}

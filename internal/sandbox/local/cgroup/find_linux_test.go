package cgroup

import (
	"os"
	"os/exec"
	"strconv"
	"testing"
)

func TestOnlyAnInteractiveGroupIsLeft(t *testing.T) {
	const apps = "/user.slice/user-1000.slice/user@1000.service/app.slice/"
	for _, c := range []struct {
		group, memoryMax string
		want             bool
	}{
		{"/user.slice/user-1000.slice/session-3.scope", "max", true},
		{apps + "vte-spawn-1f.scope", "", true},
		{apps + "app-org.kde.konsole@7c.service", "max", true},
		{apps + "run-r1f.scope", "1073741824", false},
		{apps + "drydock.service", "max", false},
		{"/system.slice/cron.service", "max", false},
		{"/", "", false},
	} {
		if mayLeave(c.group, c.memoryMax) != c.want {
			t.Errorf("%+v", c)
		}
	}
}

func TestChildrenDoNotCountAsStrangers(t *testing.T) {
	child := exec.CommandContext(t.Context(), "sleep", "1000")
	if err := child.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = child.Wait() })
	for pid, want := range map[int]bool{os.Getpid(): false, child.Process.Pid: false, os.Getppid(): true} {
		if isStranger(strconv.Itoa(pid)) != want {
			t.Errorf("%d: want %v", pid, want)
		}
	}
}

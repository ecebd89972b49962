package local

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/drydock/drydock/internal/sandbox"
	"github.com/drydock/drydock/internal/sandbox/sandboxtest"
)

const listenerVariable = "LOCALTEST_LISTENER"

// takeTheListener starts the tests again under a filter that has a seccomp listener, as all of WSL2's processes are.
func takeTheListener() error {
	runtime.LockOSThread()
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return err
	}
	allowAll := unix.SockFprog{Len: 1, Filter: &unix.SockFilter{Code: unix.BPF_RET, K: unix.SECCOMP_RET_ALLOW}}
	listener, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, unix.SECCOMP_FILTER_FLAG_NEW_LISTENER, uintptr(unsafe.Pointer(&allowAll)))
	if errno != 0 && errno != unix.EBUSY {
		return errno
	} else if errno == 0 {
		if _, err := unix.FcntlInt(listener, unix.F_SETFD, 0); err != nil { // It counts only while it is open.
			return err
		}
	}
	_ = os.Setenv(listenerVariable, "taken")
	return syscall.Exec("/proc/self/exe", os.Args, os.Environ())
}

func TestWhenTheSeccompListenerIsTaken(t *testing.T) {
	if os.Getenv(listenerVariable) == "" {
		again := exec.CommandContext(t.Context(), "/proc/self/exe", "-test.v", "-test.run",
			"^Test(WhenTheSeccompListenerIsTaken|Conformance)$/^(noPrivileges|dangerousCallsAreRefused|runtimeIsOutOfReach|cpuLimit|diskLimit)$")
		again.Env = append(os.Environ(), listenerVariable+"=take")
		if output, err := again.CombinedOutput(); err != nil || !strings.Contains(string(output), "--- PASS: "+t.Name()) {
			t.Fatalf("%v\n%s", err, output)
		}
		return
	}
	p := New(Config{NoCgroups: true, Hide: []string{t.TempDir()}})
	f := sandboxtest.NewFixture(t, p)
	b := f.Open(sandbox.Spec{Snapshot: f.Snapshot(sandboxtest.Files{"dir/a": "kept"}), Limits: sandbox.Limits{CPU: 1}})
	f.Equal(b.Sh(`mv dir moved; cat moved/a; grep -c ^Seccomp_filters:.3 /proc/self/status`), "kept1")
	f.Equal(slices.ContainsFunc(p.Diagnose(t.Context()), func(f Finding) bool { return f.Name == findingRenames && f.Bypassed }), true)
}

func TestTheAppArmorRemedyDoesWhatItShows(t *testing.T) {
	fix, remedy := appArmorFix(`/opt/my "tools"/*/drydock`)
	if !strings.Contains(fix, `profile drydock "/opt/my \"tools\"/\*/drydock" flags=(unconfined) {`) {
		t.Errorf("the path is not literal:\n%s", fix)
	}
	f := sandboxtest.NewFixture(t, nil)
	bin := t.TempDir()
	f.Must(os.WriteFile(filepath.Join(bin, "sudo"), []byte("#!/bin/sh\n{ echo \"$@\"; [ $1 != tee ] || cat; } >>\"$ASKED\""), 0o755))
	t.Setenv("PATH", bin+":"+os.Getenv("PATH"))
	t.Setenv("ASKED", filepath.Join(f.Dir, "by-hand"))
	f.Must(exec.Command("sh", "-c", remedy.String()).Run())
	t.Setenv("ASKED", filepath.Join(f.Dir, "applied"))
	f.Must(remedy.Apply(t.Context()))
	want := "tee /etc/apparmor.d/drydock\n" + remedy.Content + "apparmor_parser -r /etc/apparmor.d/drydock\n"
	f.Equal(f.ReadTree(f.Dir), sandboxtest.Files{"by-hand": want, "applied": want})

	_, remedy = appArmorFix("/tmp/go-build123/exe/drydock")
	f.Equal(remedy == nil, true)
}

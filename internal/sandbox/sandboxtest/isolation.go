//go:build linux

package sandboxtest

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/drydock/drydock/internal/sandbox"
)

var isolationTests = []func(*Fixture){
	hostHomeIsInvisible, otherBoxesAreInvisible, hostProcessesAreInvisible, hostEnvironmentIsInvisible,
	hostSecretsAreAbsent, systemIsReadOnly, snapshotIsNeverWritten, noPrivileges, dangerousCallsAreRefused,
	runtimeIsOutOfReach, ordinaryFacilities,
}

func hostHomeIsInvisible(f *Fixture) {
	home := f.TempDir()
	f.Must(os.Chmod(home, 0o755))
	f.Must(os.WriteFile(filepath.Join(home, "secret"), nil, 0o644))
	f.Setenv("HOME", home)
	f.Setenv("PATH", home+":.:"+filepath.Dir(home)+":/tmp:/:"+os.Getenv("PATH"))
	b := f.openOn(nil)
	b.Refuses(`test -e "$1/secret"`, home)
	f.Equal(b.Sh(`ls -A ~`), "")
}

func otherBoxesAreInvisible(f *Fixture) {
	snapshot := f.Snapshot(nil)
	first, second := f.Open(sandbox.Spec{Snapshot: snapshot}), f.Open(sandbox.Spec{Snapshot: snapshot})
	first.Sh(`touch mark ~/mark /tmp/mark /dev/shm/mark /artifacts/mark; sleep 1000 &`)
	f.Equal(second.Sh(`find /workspace ~ /tmp /dev/shm /artifacts -name mark; `+listProcesses), "2")
	second.Refuses(`test -e "$1"`, f.Dir)
}

func hostProcessesAreInvisible(f *Fixture) {
	host := exec.CommandContext(f.Context(), "sleep", "1000")
	f.Must(host.Start())
	f.Cleanup(func() { _ = host.Wait() })
	f.Equal(f.openOn(nil).Sh(listProcesses), "2")
}

func hostEnvironmentIsInvisible(f *Fixture) {
	f.Setenv("SANDBOXTEST_TOKEN", "hunter2")
	if output := f.openOn(nil).Sh(`env; cat /proc/*/environ /proc/*/cmdline || true`); strings.Contains(output, "hunter2") {
		f.Fatalf("the host's environment shows:\n%s", output)
	}
}

func hostSecretsAreAbsent(f *Fixture) {
	b, commandLine := f.openOn(nil), "/proc/cmdline"
	if b.InContainer() { // Engines and kubelets leave it in view.
		commandLine = ""
	}
	f.Equal(b.Sh(`for p in /etc/shadow /etc/ssh /etc/ssl/private /etc/npmrc /etc/pip.conf /etc/gitconfig \
		/etc/apt/auth.conf /etc/maven/settings.xml /usr/etc/npmrc /usr/local/etc/npmrc /proc/keys $1; do
		if test -s $p; then echo $p; fi; done`, commandLine), "")
}

func systemIsReadOnly(f *Fixture) {
	b := f.openOn(nil)
	if b.InContainer() { // Its system is its own copy of the image's.
		b.Sh(`for p in /bin/x /etc/passwd /.drydock/x /.drydock/drydock-runtime; do if touch $p; then exit 1; fi; done`)
		return
	}
	// By its mounts, so that a failure writes nothing to the host.
	writable := b.Sh(`while read a b c d path options rest; do
		case $options in rw*) echo $path; esac; done </proc/self/mountinfo | sort | xargs`)
	want := "/artifacts /dev/pts /dev/shm /home/agent /proc /run/drydock /tmp /workspace"
	if b.InImage() { // It has a writable layer of its own.
		want = "/ " + want
	}
	f.Equal(writable, want)
}

func snapshotIsNeverWritten(f *Fixture) {
	files := Files{"a": "a", "dir/b": "b"}
	snapshot := f.Snapshot(files)
	b := f.Open(sandbox.Spec{Snapshot: snapshot})
	b.Sh(`echo x >>a; mv dir moved; touch new ~/new`)
	f.Must(b.Close())
	f.Equal(f.readSnapshot(snapshot), Files{"workspace/a": "a", "workspace/dir/b": "b"})
}

func noPrivileges(f *Fixture) {
	const none = " 0000000000000000 "
	f.Equal(f.openOn(nil).Sh(`grep -E '^(Cap|NoNewPrivs|Seccomp:|SigBlk)' /proc/self/status | xargs`),
		"SigBlk:"+none+"CapInh:"+none+"CapPrm:"+none+"CapEff:"+none+"CapBnd:"+none+"CapAmb:"+none+"NoNewPrivs: 1 Seccomp: 2")
}

func dangerousCallsAreRefused(f *Fixture) {
	f.openOn(nil).Sh(`$PROBE syscalls`)
}

func runtimeIsOutOfReach(f *Fixture) {
	b := f.openOn(nil)
	f.Equal(b.Sh(`ls /proc/self/fd | xargs`), "0 1 2 3")
	b.Sh(`for t in /proc/1/task/*; do
		if readlink $t/fd/0 || readlink $t/root || (: <$t/mem) 2>/dev/null; then exit 1; fi; done`)
	b.Sh(`n=1; while [ $n -le 64 ]; do kill -$n 1 || true; n=$((n+1)); done`)
	// Some are deadly only while it is handling another.
	b.Sh(`i=0; while [ $i -lt 1000 ]; do kill -10 1; kill -32 1; kill -10 1; kill -34 1; i=$((i+1)); done`)
	f.Equal(b.Sh(`echo alive`), "alive")
}

func ordinaryFacilities(f *Fixture) {
	f.openOn(nil).Sh(`echo >/tmp/a >/var/tmp/b >/dev/shm/c >/dev/null; head -c1 /dev/urandom >/dev/null
		test -c /dev/ptmx; test "$(whoami)" = agent; $PROBE lookup "$(uname -n)"`)
}

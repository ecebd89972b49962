//go:build linux

package sandboxtest

import (
	"errors"
	"strconv"

	"github.com/drydock/drydock/internal/sandbox"
)

var limitTests = []func(*Fixture){
	memoryLimit, memoryLimitCountsChildren, memoryLimitCountsSharedMemory, processLimit, cpuLimit,
	diskLimit, diskLimitAtCommandEnd, diskLimitCountsDeletedFiles, diskLimitStopsFallocate, withinLimits,
}

const mib = 1 << 20

// exceeds runs a script that must hit a limit, and checks that the change can
// still be captured.
func exceeds(f *Fixture, limits sandbox.Limits, script, message string) *Box {
	f.Helper()
	b := f.Open(sandbox.Spec{Limits: limits})
	output, code, err := b.Try(`printf work >kept; ` + script)
	if _, ok := errors.AsType[*sandbox.LimitError](err); !ok || err.Error() != message {
		f.Fatalf("got exit %d and %v, want %q\n%s", code, err, message, output)
	}
	f.Must(b.KillAll(f.Context()))
	f.Equal(b.export(sandbox.Workspace, "kept"), Files{"kept": "work"})
	return b
}

func memoryLimit(f *Fixture) {
	exceeds(f, sandbox.Limits{Memory: 128 * mib}, `$PROBE hog 300`, "hit the memory limit of 128 MiB").Sh(`true`)
}

func memoryLimitCountsChildren(f *Fixture) {
	exceeds(f, sandbox.Limits{Memory: 128 * mib},
		`mkfifo died; for i in 1 2 3; do ($PROBE hog 60 || echo >died) & done; read x <died`, "hit the memory limit of 128 MiB")
}

func memoryLimitCountsSharedMemory(f *Fixture) {
	exceeds(f, sandbox.Limits{Memory: 128 * mib},
		`head -c 100000000 /dev/zero >/dev/shm/big; $PROBE hog 60`, "hit the memory limit of 128 MiB").Sh(`true`)
}

func processLimit(f *Fixture) {
	exceeds(f, sandbox.Limits{Processes: 20},
		`i=0; while [ $i -lt 200 ]; do sleep 1000 & i=$((i+1)); done; wait`, "hit the limit of 20 processes and threads").Sh(`true`)
}

func cpuLimit(f *Fixture) {
	// A slow machine can only lower this ratio of CPU time to elapsed time.
	cores, err := strconv.ParseFloat(f.Open(sandbox.Spec{Limits: sandbox.Limits{CPU: 1}}).Sh(`$PROBE spin`), 64)
	if err != nil || cores > 1.3 {
		f.Fatalf("used %v cores with a limit of 1: %v", cores, err)
	}
}

const diskMessage = "hit the disk limit of 16 MiB"

var smallDisk = sandbox.Limits{Disk: 16 * mib}

func diskLimit(f *Fixture) {
	// Were it not stopped, the script would never end.
	b := exceeds(f, smallDisk, `head -c 10000000 /dev/zero >~/a; head -c 10000000 /dev/zero >/tmp/b; sleep 1000`, diskMessage)
	b.Sh(`rm /tmp/b`)
}

func diskLimitAtCommandEnd(f *Fixture) {
	exceeds(f, smallDisk, `mkdir d; head -c 17000000 /dev/zero >d/a; chmod 000 d`, diskMessage)
}

func diskLimitCountsDeletedFiles(f *Fixture) {
	exceeds(f, smallDisk, `exec 3>big; rm big; head -c 20000000 /dev/zero >&3; sleep 1000`, diskMessage).Sh(`true`)
}

func diskLimitStopsFallocate(f *Fixture) {
	f.Equal(exceeds(f, smallDisk, `$PROBE allocate big 200`, diskMessage).Sh(`stat -c %b big`), "0")
}

func withinLimits(f *Fixture) {
	b := f.Open(sandbox.Spec{Limits: sandbox.Limits{CPU: 0.5, Memory: 256 * mib, Disk: 16 * mib, Processes: 64}})
	b.Sh(`$PROBE allocate a 8; ln a b; ln a c; truncate -s 1G sparse
		for i in 1 2 3 4 5 6; do head -c 4000000 /dev/zero >d; rm d; done`)
}

package guest

import (
	"bytes"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// task is a process, as far as it takes to tell whether it has run.
type task struct {
	id              taskID
	parent, session int
	// progress changes whenever one of its threads has been on a processor and left it.
	progress int64
	running  bool // A thread is on a processor, waits for one, or is in the middle of a call to the disk.
	halted   bool // Every thread is stopped or dead.
	owners   []string
}

// taskID tells apart two processes that had one number.
type taskID struct {
	pid   int
	start string
}

// readTasks leaves out the runtime.
func readTasks() map[int]*task {
	tasks := map[int]*task{}
	if !busy() {
		return tasks
	}
	for _, name := range readNames("/proc") {
		pid, err := strconv.Atoi(name)
		if err != nil || pid == 1 {
			continue
		}
		if t := readTask(pid); t != nil {
			tasks[pid] = t
		}
	}
	return tasks
}

// readTask returns nil for a process that has gone.
func readTask(pid int) *task {
	// The columns of stat that follow the name, which can hold any character.
	const parentColumn, sessionColumn, startColumn = 1, 3, 19
	dir := "/proc/" + strconv.Itoa(pid)
	stat, _ := os.ReadFile(dir + "/stat")
	columns := bytes.Fields(stat[bytes.LastIndexByte(stat, ')')+1:])
	if len(columns) <= startColumn {
		return nil
	}
	t := &task{id: taskID{pid, string(columns[startColumn])}, halted: true}
	t.parent, _ = strconv.Atoi(string(columns[parentColumn]))
	t.session, _ = strconv.Atoi(string(columns[sessionColumn]))
	for _, thread := range readNames(dir + "/task") {
		status, _ := os.ReadFile(dir + "/task/" + thread + "/status")
		state := stateIn(status)
		if state == 0 {
			continue
		}
		t.progress += field(status, "voluntary_ctxt_switches:") + field(status, "nonvoluntary_ctxt_switches:")
		t.running = t.running || state == 'R' || state == 'D'
		t.halted = t.halted && isHalt(state)
	}
	return t
}

func threadStatus(thread int) []byte {
	status, _ := os.ReadFile("/proc/" + strconv.Itoa(thread) + "/status") // It may have gone.
	return status
}

// stateIn returns the letter of a thread's state, or zero if it has gone.
func stateIn(status []byte) byte {
	_, state, found := bytes.Cut(status, []byte("\nState:\t"))
	if !found {
		return 0
	}
	return state[0]
}

func isHalt(state byte) bool { return strings.IndexByte("TtZX", state) >= 0 }

// activity knows whose processes have run. A file system does not say which process wrote a file, but one
// that has not run has written nothing.
//
// A process belongs to the owner of the command that it descends from. One that has left both its parent and
// its session between two looks belongs to every owner that ran meanwhile.
type activity struct {
	mu      sync.Mutex
	tasks   map[int]*task   // At the last look.
	leaders map[int]string  // The owner of each command's session.
	ran     map[string]bool // Since report was last called.
}

func newActivity() *activity {
	return &activity{tasks: map[int]*task{}, leaders: map[int]string{}, ran: map[string]bool{}}
}

// start has spawn start a command's process, which leads a session. No look comes between.
func (a *activity) start(owner string, spawn func() (pid int)) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.ran[owner] = true
	a.leaders[spawn()] = owner
}

// report returns the owners whose processes may have run since the last report, and those that have any.
func (a *activity) report() (ran, alive []string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.note(readTasks())
	ran = slices.Sorted(maps.Keys(a.ran))
	clear(a.ran)
	for _, t := range a.tasks {
		alive = append(alive, t.owners...)
	}
	slices.Sort(alive)
	return ran, slices.Compact(alive)
}

// ownedBy returns the processes that may be these owners'.
func (a *activity) ownedBy(owners []string) map[int]*task {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.note(readTasks())
	owned := maps.Clone(a.tasks)
	maps.DeleteFunc(owned, func(_ int, t *task) bool {
		return !slices.ContainsFunc(t.owners, func(owner string) bool { return slices.Contains(owners, owner) })
	})
	return owned
}

// note takes in a new look.
func (a *activity) note(now map[int]*task) {
	for pid, before := range a.tasks {
		t := now[pid]
		same := t != nil && t.id == before.id
		if same {
			t.owners = before.owners
		}
		if !same || t.progress != before.progress || t.running || before.running {
			a.markAsRan(before.owners)
		}
	}
	anyone := slices.Sorted(maps.Keys(a.ran))
	sessions := map[int]bool{}
	for _, t := range now {
		sessions[t.session] = true
		if t.owners == nil {
			t.owners = a.ownersOf(t, now, anyone)
			a.markAsRan(t.owners)
		}
	}
	maps.DeleteFunc(a.leaders, func(pid int, _ string) bool { return !sessions[pid] })
	a.tasks = now
}

func (a *activity) ownersOf(t *task, now map[int]*task, anyone []string) []string {
	for range len(now) { // The parents were not read at one instant, so they could form a loop.
		if owner, led := a.leaders[t.session]; led {
			return []string{owner}
		}
		if t = now[t.parent]; t == nil {
			break
		}
		if t.owners != nil {
			return t.owners
		}
	}
	return append([]string{}, anyone...)
}

func (a *activity) markAsRan(owners []string) {
	for _, owner := range owners {
		a.ran[owner] = true
	}
}

package guest

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

const shmDir = "/dev/shm"

// process is one of the box's processes, as /proc describes it.
type process struct {
	pid     int
	dir     string // in /proc
	threads int
	memory  int64 // anonymous, counting in full the pages shared after a fork
}

// listProcesses leaves out the runtime.
func listProcesses() (all []process) {
	for _, name := range readNames("/proc") {
		pid, err := strconv.Atoi(name)
		if err != nil || pid == 1 {
			continue
		}
		p := process{pid: pid, dir: "/proc/" + name}
		status, err := os.ReadFile(p.dir + "/status")
		if err != nil {
			continue
		}
		p.threads = int(field(status, "Threads:"))
		if !bytes.Contains(status, []byte("\nRssAnon:")) && p.threads > 1 {
			// Its first thread has exited, and only the others show its memory.
			tasks := readNames(p.dir + "/task")
			if len(tasks) > 0 {
				p.dir += "/task/" + tasks[len(tasks)-1]
				status, _ = os.ReadFile(p.dir + "/status")
			}
		}
		p.memory = (field(status, "RssAnon:") + field(status, "RssShmem:") + field(status, "VmSwap:")) << 10
		all = append(all, p)
	}
	return all
}

func countThreads(all []process) (n int) {
	for _, p := range all {
		n += p.threads
	}
	return n
}

// overMemory reports whether the processes use more than limit, and which uses most.
func overMemory(all []process, limit int64) (victim int, over bool) {
	if len(all) == 0 {
		return 0, false
	}
	_, files := unlinkedFiles(all)
	var st unix.Statfs_t
	if unix.Statfs(shmDir, &st) == nil {
		files += int64(st.Blocks-st.Bfree) * int64(st.Bsize) //nolint:unconvert // Its type depends on the processor.
	}
	for _, segment := range sysvSegments() {
		files += segment.resident
	}
	total, largest := files, all[0]
	for _, p := range all {
		total += p.memory
		if p.memory > largest.memory {
			largest = p
		}
	}
	if total <= limit {
		return 0, false
	}
	// That sum counts shared pages many times. The exact one is slow to read.
	var private, mapped int64
	for _, p := range all {
		rollup, err := os.ReadFile(p.dir + "/smaps_rollup")
		if errors.Is(err, os.ErrPermission) {
			private += p.memory
		}
		private += (field(rollup, "Pss_Anon:") + field(rollup, "SwapPss:")) << 10
		mapped += field(rollup, "Pss_Shmem:") << 10
	}
	return largest.pid, private+max(files, mapped) > limit
}

// unlinkedFiles returns the space held by open files that have no name: on
// disk, and in memory outside /dev/shm.
func unlinkedFiles(all []process) (disk, memory int64) {
	var shm unix.Stat_t
	_ = unix.Stat(shmDir, &shm)
	seen := map[[2]uint64]bool{}
	for _, p := range all {
		for _, fd := range readNames(p.dir + "/fd") {
			path := p.dir + "/fd/" + fd
			var st unix.Stat_t
			if unix.Stat(path, &st) != nil || st.Nlink > 0 || st.Mode&unix.S_IFMT != unix.S_IFREG || st.Dev == shm.Dev {
				continue
			}
			id := [2]uint64{uint64(st.Dev), st.Ino} //nolint:unconvert // Its type depends on the processor.
			if seen[id] {
				continue
			}
			seen[id] = true
			if inMemory(path) {
				memory += st.Blocks * 512
			} else {
				disk += st.Blocks * 512
			}
		}
	}
	return disk, memory
}

// inMemory reports whether a descriptor in /proc is of a file that counts as memory.
func inMemory(descriptor string) bool {
	target, _ := os.Readlink(descriptor)
	return strings.HasPrefix(target, "/memfd:") || strings.HasPrefix(target, shmDir+"/")
}

type segment struct {
	id       int
	resident int64
}

func sysvSegments() (all []segment) {
	const idColumn, rssColumn = 1, 14
	table, _ := os.ReadFile("/proc/sysvipc/shm")
	for line := range strings.Lines(string(table)) {
		columns := strings.Fields(line)
		if len(columns) <= rssColumn {
			continue
		}
		if id, err := strconv.Atoi(columns[idColumn]); err == nil {
			resident, _ := strconv.ParseInt(columns[rssColumn], 10, 64)
			all = append(all, segment{id, resident})
		}
	}
	return all
}

// freeSharedMemory releases the memory that outlives processes.
func freeSharedMemory() (err error) {
	for _, s := range sysvSegments() {
		_, _ = unix.SysvShmCtl(s.id, unix.IPC_RMID, nil)
	}
	for _, name := range readNames(shmDir) {
		err = errors.Join(err, os.RemoveAll(filepath.Join(shmDir, name)))
	}
	return err
}

// readNames lists a directory that may vanish at any time.
func readNames(path string) []string {
	dir, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer dir.Close()
	names, _ := dir.Readdirnames(-1)
	return names
}

// field returns the number on the line of text that starts with prefix, or zero.
func field(text []byte, prefix string) int64 {
	for line := range bytes.Lines(text) {
		if rest, ok := bytes.CutPrefix(line, []byte(prefix)); ok {
			n, _ := strconv.ParseInt(strings.TrimSuffix(string(bytes.TrimSpace(rest)), " kB"), 10, 64)
			return n
		}
	}
	return 0
}

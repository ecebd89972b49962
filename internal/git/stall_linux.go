package git

import (
	"bytes"
	"fmt"
	"os"
	"strconv"
	"strings"
)

// effortOf adds up the processes of a session. known is false if the kernel does not count their bytes.
func effortOf(session int) (e effort, known bool) {
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		// A process may end at any time, and then has no files.
		stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
		end := bytes.LastIndexByte(stat, ')') // Of its name.
		fields := strings.Fields(string(stat[end+1:]))
		const stateField, sessionField, userTimeField, systemTimeField = 0, 3, 11, 12
		if len(fields) <= systemTimeField || fields[sessionField] != strconv.Itoa(session) {
			continue
		}
		counts, _ := os.ReadFile(fmt.Sprintf("/proc/%d/io", pid))
		var read, written int64
		_, _ = fmt.Sscanf(string(counts), "rchar: %d\nwchar: %d", &read, &written)
		known = known || read > 0
		if !bytes.HasSuffix(stat[:end], []byte("(git")) {
			e.carried += read + written
			continue
		}
		e.delayed = e.delayed || fields[stateField] == "R" || fields[stateField] == "D"
		user, _ := strconv.ParseInt(fields[userTimeField], 10, 64)
		system, _ := strconv.ParseInt(fields[systemTimeField], 10, 64)
		e.own += read + written + user + system
	}
	return e, known
}

// canWatch reports whether effortOf works on this machine.
func canWatch() bool {
	counts, err := os.ReadFile("/proc/self/io")
	return err == nil && !bytes.HasPrefix(counts, []byte("rchar: 0\n"))
}

package node

import (
	"cmp"
	"os"
	"runtime"
	"strconv"
	"strings"

	"github.com/drydock/drydock/internal/base/input"
	"github.com/drydock/drydock/pkg/order"
	"github.com/drydock/drydock/pkg/run"
)

// loadRoom reads how much a worker's tasks may ask for in all. Zero is unset.
func loadRoom(ps *input.Problems) run.Size {
	var cpu order.Cores
	var memory order.Size
	readSetting(ps, "DRYDOCK_CPU", &cpu)
	readSetting(ps, "DRYDOCK_MEMORY", &memory)
	return run.Size{CPU: float64(cpu), Memory: int64(memory)}
}

// room is the machine's own size on a cluster's worker. On one machine, DRYDOCK_CONCURRENCY is the limit;
// and Kubernetes finds room for its Pods itself.
func (n *Node) room() run.Size {
	if !n.backends.shared() || strings.EqualFold(os.Getenv("DRYDOCK_PROVIDER"), "kubernetes") {
		return n.Room
	}
	return run.Size{CPU: cmp.Or(n.Room.CPU, float64(runtime.GOMAXPROCS(0))), Memory: cmp.Or(n.Room.Memory, machineMemory())}
}

// machineMemory is the least of the machine's memory and its container's limit, or 0 if neither is known.
func machineMemory() (least int64) {
	for file, unit := range map[string]int64{"/proc/meminfo": 1024, "/sys/fs/cgroup/memory.max": 1, "/sys/fs/cgroup/memory/memory.limit_in_bytes": 1} {
		text, _ := os.ReadFile(file)
		for word := range strings.FieldsSeq(string(text)) {
			if n, err := strconv.ParseInt(word, 10, 64); err == nil {
				least = min(cmp.Or(least, n*unit), n*unit)
				break
			}
		}
	}
	return least
}

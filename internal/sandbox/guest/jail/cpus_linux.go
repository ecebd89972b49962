package jail

import (
	"fmt"
	"math"
	mathrand "math/rand/v2"
	"slices"

	"golang.org/x/sys/unix"
)

// PickCPUs chooses whole processors for a limit, starting anywhere so that
// boxes spread over the machine.
func PickCPUs(limit float64) ([]int, error) {
	var set unix.CPUSet
	if err := unix.SchedGetaffinity(0, &set); err != nil {
		return nil, err
	}
	var cpus []int
	for cpu := 0; len(cpus) < set.Count(); cpu++ {
		if set.IsSet(cpu) {
			cpus = append(cpus, cpu)
		}
	}
	first := mathrand.N(len(cpus))
	return slices.Concat(cpus[first:], cpus[:first])[:int(min(math.Ceil(limit), float64(len(cpus))))], nil
}

// pinThread keeps this thread, and what it starts, to the jail's processors, if it has any.
func (j *Jail) pinThread() error {
	if len(j.cpus) == 0 {
		return nil
	}
	var set unix.CPUSet
	for _, cpu := range j.cpus {
		set.Set(cpu)
	}
	if err := unix.SchedSetaffinity(0, &set); err != nil {
		return fmt.Errorf("limit the processors: %w", err)
	}
	return nil
}

package service

import (
	"cmp"

	"github.com/drydock/drydock/internal/job"
	"github.com/drydock/drydock/internal/sandbox"
	"github.com/drydock/drydock/pkg/order"
	"github.com/drydock/drydock/pkg/run"
)

// divide gives each service with a sandbox of its own a part of the limits, and returns what is left.
//
// Processor time is not taken from the client, which mostly waits while its services work.
func divide(limits order.Limits, services []order.Service) (left sandbox.Limits, shares []sandbox.Limits, err error) {
	whole := job.BoxLimits(limits)
	sidecars := 0
	for _, s := range services {
		if !s.InWorkspace() {
			sidecars++
		}
	}
	left, shares = whole, make([]sandbox.Limits, len(services))
	parts := max(4, 2*sidecars)
	for i, s := range services {
		if s.InWorkspace() {
			continue
		}
		share := sandbox.Limits{
			CPU:       max(whole.CPU/float64(max(2, sidecars)), 0.01),
			Memory:    cmp.Or(int64(s.Memory), whole.Memory/int64(parts)),
			Disk:      whole.Disk / int64(parts),
			Processes: whole.Processes / parts,
		}
		shares[i] = share
		left.Memory, left.Disk, left.Processes = left.Memory-share.Memory, left.Disk-share.Disk, left.Processes-share.Processes
	}
	if sidecars > 0 && left.Memory < min(32<<20, whole.Memory/2) {
		return left, nil, run.Abort(run.ReasonService, "the services' memory leaves nothing of limits.memory, %s; raise that", limits.Memory)
	}
	return left, shares, nil
}

package job

import (
	"context"
	"errors"
	"maps"
	"slices"
)

// Aside calls do with a copy of the job, which can work side by side with other such copies.
// The copy's log and result are dropped. Its sandboxes need names of their own.
func (j *Job) Aside(ctx context.Context, do func(context.Context, *Job) error) error {
	return j.NewAside().Do(ctx, do)
}

// Aside is a job that works beside another.
type Aside struct{ *Job }

// Do calls do, takes a panic there as an error, and cleans up.
func (a Aside) Do(ctx context.Context, do func(context.Context, *Job) error) error {
	err := a.recoverFrom(ctx, do)
	return errors.Join(err, a.cleanUp())
}

// NewAside returns the job that Aside would use, for a goroutine that goes on while this job does.
func (j *Job) NewAside() Aside {
	aside := &Job{
		Task: j.Task, Worker: j.Worker, Provider: j.Provider, Placed: j.Placed, Agents: j.Agents, Requester: j.Requester,
		Fetcher: j.Fetcher, Scratch: j.Scratch, Secrets: j.Secrets, secrets: j.secrets, downloads: maps.Clone(j.downloads),
	}
	aside.openUnkeptLog()
	return Aside{aside}
}

func (j *Job) cleanUp() (err error) {
	for _, cleanup := range slices.Backward(j.cleanups) {
		err = errors.Join(err, cleanup())
	}
	return err
}

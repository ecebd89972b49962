package job

import (
	"errors"
	"maps"
	"slices"
)

// Aside calls do with a copy of the job, which can work side by side with other such copies.
// The copy's log and result are dropped. Its sandboxes need names of their own.
func (j *Job) Aside(do func(*Job) error) error {
	aside := j.NewAside()
	err := do(aside.Job)
	return errors.Join(err, aside.Close())
}

// Aside is a job that works beside another.
type Aside struct{ *Job }

// Close cleans up after it.
func (a Aside) Close() error { return a.cleanUp() }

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

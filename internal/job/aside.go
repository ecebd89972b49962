package job

import (
	"errors"
	"maps"
	"slices"
)

// Aside calls do with a copy of the job, which can work side by side with other such copies while the job itself
// waits. The copy's log and result are dropped. Its sandboxes need names of their own.
func (j *Job) Aside(do func(*Job) error) error {
	aside := &Job{
		Task: j.Task, Worker: j.Worker, Provider: j.Provider, Placed: j.Placed, Agents: j.Agents, Requester: j.Requester,
		Fetcher: j.Fetcher, Scratch: j.Scratch, Secrets: j.Secrets, secrets: j.secrets, downloads: maps.Clone(j.downloads),
	}
	aside.openUnkeptLog()
	err := do(aside)
	return errors.Join(err, aside.cleanUp())
}

func (j *Job) cleanUp() (err error) {
	for _, cleanup := range slices.Backward(j.cleanups) {
		err = errors.Join(err, cleanup())
	}
	return err
}

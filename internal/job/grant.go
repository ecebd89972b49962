package job

import (
	"context"
	"net/http"

	"github.com/drydock/drydock/internal/forge"
	"github.com/drydock/drydock/internal/git"
	"github.com/drydock/drydock/internal/state/bus"
	"github.com/drydock/drydock/pkg/problem"
)

// Grant asks the scheduler for the project's access to the repository at address. It is nil if no
// integration covers that. It never reaches a box.
func (j *Job) Grant(ctx context.Context, address string) (*forge.Grant, error) {
	grant, err := bus.Grant.AskUntilAnswered(ctx, j.Bus, bus.GrantRequest{Requester: j.Requester, Address: address})
	if problem.Is(err, http.StatusForbidden) && j.Fetcher.Personal { // It holds no task, and still has the user's own.
		return nil, nil
	}
	if problem.Refused(err) {
		return nil, &git.RemoteError{Fault: git.Denied, Err: err}
	}
	return grant, err
}

func (j *Job) gitCredential(ctx context.Context, address string) (user, password string, err error) {
	a, err := git.ParseAddress(address)
	if err != nil {
		return "", "", err
	}
	grant, err := j.Grant(ctx, address)
	if err != nil || grant == nil {
		return "", "", err
	}
	user, password = grant.Login(a.Scheme == "ssh")
	return user, password, nil
}

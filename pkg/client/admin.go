package client

import (
	"context"
	"fmt"
	"net/http"
	"strconv"

	"github.com/drydock/drydock/pkg/access"
	"github.com/drydock/drydock/pkg/api"
	"github.com/drydock/drydock/pkg/run"
)

// CreateToken makes a token. Its value cannot be read again.
func (c *Client) CreateToken(ctx context.Context, request api.TokenRequest) (api.NewToken, error) {
	return call[api.NewToken](ctx, c, http.MethodPost, path("tokens"), request)
}

// Tokens lists the project's tokens; for an operator, every project's.
func (c *Client) Tokens(ctx context.Context) ([]access.Token, error) {
	return call[[]access.Token](ctx, c, http.MethodGet, path("tokens"), nil)
}

// RevokeToken ends a token.
func (c *Client) RevokeToken(ctx context.Context, id string) error {
	return send(ctx, c, http.MethodDelete, path("tokens", id), nil)
}

// Projects lists the projects.
func (c *Client) Projects(ctx context.Context) ([]access.Project, error) {
	return call[[]access.Project](ctx, c, http.MethodGet, path("projects"), nil)
}

// PutProject creates a project, or replaces its quota.
func (c *Client) PutProject(ctx context.Context, p access.Project) error {
	return send(ctx, c, http.MethodPut, path("projects", p.Name), p.Quota)
}

// DeadLetters lists every published message that was refused, oldest first.
func (c *Client) DeadLetters(ctx context.Context) ([]api.DeadLetter, error) {
	letters := []api.DeadLetter{}
	for after := uint64(0); ; after = letters[len(letters)-1].ID {
		page, err := call[[]api.DeadLetter](ctx, c, http.MethodGet, fmt.Sprintf("%s?after=%d", path("dead-letters"), after), nil)
		letters = append(letters, page...)
		if err != nil || len(page) == 0 {
			return letters, err
		}
	}
}

func letter(id uint64, more ...string) string {
	return path(append([]string{"dead-letters", strconv.FormatUint(id, 10)}, more...)...)
}

// DeadLetter reads a dead letter, with its body.
func (c *Client) DeadLetter(ctx context.Context, id uint64) (api.DeadLetter, error) {
	return call[api.DeadLetter](ctx, c, http.MethodGet, letter(id), nil)
}

// Replay submits a refused order again. If it is admitted, its dead letter is deleted.
func (c *Client) Replay(ctx context.Context, id uint64) (run.Run, error) {
	return call[run.Run](ctx, c, http.MethodPost, letter(id, "replay"), nil)
}

// DeleteDeadLetter removes a dead letter.
func (c *Client) DeleteDeadLetter(ctx context.Context, id uint64) error {
	return send(ctx, c, http.MethodDelete, letter(id), nil)
}

package forge

import (
	"context"
	"crypto/sha256"
	"maps"
	"strings"
	"sync"
	"time"

	"github.com/drydock/drydock/internal/forge/driver"
	"github.com/drydock/drydock/internal/sandbox/egress"
	"github.com/drydock/drydock/pkg/api"
)

// tokenMargin is how long an App's token is still good for when it is handed out. It outlasts a clone.
const tokenMargin = 30 * time.Minute

// Apps makes Apps' tokens, and remembers them. The zero value is ready.
type Apps struct {
	mu     sync.Mutex
	tokens map[[sha256.Size]byte]driver.AppToken
}

// token returns a token for one repository, so an App's key and its other repositories stay here.
func (a *Apps) token(ctx context.Context, guard *egress.Guard, i Integration, repository string) (driver.AppToken, error) {
	id := sha256.Sum256([]byte(strings.Join([]string{i.API, i.AppID, i.AppKey, strings.ToLower(repository)}, "\x00")))
	a.mu.Lock()
	maps.DeleteFunc(a.tokens, func(_ [sha256.Size]byte, t driver.AppToken) bool { return time.Until(t.Expires) < tokenMargin })
	t, known := a.tokens[id]
	a.mu.Unlock()
	if known {
		return t, nil
	}
	t, err := Of(i.Type).App.Token(ctx, guard, api.Integration(i), repository)
	if err != nil {
		return t, err
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.tokens == nil {
		a.tokens = map[[sha256.Size]byte]driver.AppToken{}
	}
	a.tokens[id] = t
	return t, nil
}

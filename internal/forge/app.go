package forge

import (
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"net/http"
	"path"
	"strings"
	"sync"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/drydock/drydock/internal/sandbox/egress"
)

// tokenMargin is how long an App's token is still good for when it is handed out. It outlasts a clone.
const tokenMargin = 30 * time.Minute

// Apps makes GitHub Apps' installation tokens, and remembers them. The zero value is ready.
type Apps struct {
	mu     sync.Mutex
	tokens map[[sha256.Size]byte]appToken
}

type appToken struct {
	token, bot string
	expires    time.Time
}

// token returns a token for one repository, so an App's key and its other repositories stay here.
func (a *Apps) token(ctx context.Context, guard *egress.Guard, i Integration, repository string) (appToken, error) {
	id := sha256.Sum256([]byte(strings.Join([]string{i.API, i.AppID, i.AppKey, strings.ToLower(repository)}, "\x00")))
	a.mu.Lock()
	maps.DeleteFunc(a.tokens, func(_ [sha256.Size]byte, t appToken) bool { return time.Until(t.expires) < tokenMargin })
	t, known := a.tokens[id]
	a.mu.Unlock()
	if known {
		return t, nil
	}
	app, err := i.asApp(guard)
	if err != nil {
		return t, err
	}
	installation, err := app.get(ctx, "/repos/"+repository+"/installation")
	if err != nil {
		return t, fmt.Errorf("find the installation of the GitHub App %s on %s: %w", i.AppID, repository, err)
	}
	made, err := app.call(ctx, http.MethodPost, fmt.Sprintf("/app/installations/%d/access_tokens", installation.number("id")), object{"repositories": []string{path.Base(repository)}})
	if err != nil {
		return t, err
	}
	t = appToken{token: made.text("token"), bot: installation.text("app_slug") + "[bot]"}
	t.expires, _ = time.Parse(time.RFC3339, made.text("expires_at")) // With none, it is used this once.
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.tokens == nil {
		a.tokens = map[[sha256.Size]byte]appToken{}
	}
	a.tokens[id] = t
	return t, nil
}

func (i Integration) asApp(guard *egress.Guard) (rest, error) {
	key, err := jwt.ParseRSAPrivateKeyFromPEM([]byte(i.AppKey))
	if err != nil {
		return rest{}, err
	}
	// GitHub allows ten minutes, by its own clock.
	now := time.Now()
	claims := jwt.RegisteredClaims{Issuer: i.AppID, IssuedAt: jwt.NewNumericDate(now.Add(-time.Minute)), ExpiresAt: jwt.NewNumericDate(now.Add(8 * time.Minute))}
	signed, err := jwt.NewWithClaims(jwt.SigningMethodRS256, claims).SignedString(key)
	return newRest(guard, i.API, "Bearer "+signed), err
}

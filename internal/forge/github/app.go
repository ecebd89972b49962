package github

import (
	"context"
	"fmt"
	"iter"
	"net/http"
	"path"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/drydock/drydock/internal/forge/driver"
	"github.com/drydock/drydock/internal/forge/rest"
	"github.com/drydock/drydock/internal/sandbox/egress"
	"github.com/drydock/drydock/pkg/api"
)

func validAppKey(key string) bool {
	_, err := jwt.ParseRSAPrivateKeyFromPEM([]byte(key))
	return err == nil
}

func asApp(guard *egress.Guard, i api.Integration) (rest.API, error) {
	key, err := jwt.ParseRSAPrivateKeyFromPEM([]byte(i.AppKey))
	if err != nil {
		return rest.API{}, err
	}
	// GitHub allows ten minutes, by its own clock.
	now := time.Now()
	claims := jwt.RegisteredClaims{Issuer: i.AppID, IssuedAt: jwt.NewNumericDate(now.Add(-time.Minute)), ExpiresAt: jwt.NewNumericDate(now.Add(8 * time.Minute))}
	signed, err := jwt.NewWithClaims(jwt.SigningMethodRS256, claims).SignedString(key)
	return rest.New(guard, i.API, "Bearer "+signed), err
}

func appToken(ctx context.Context, guard *egress.Guard, i api.Integration, repository string) (t driver.AppToken, err error) {
	app, err := asApp(guard, i)
	if err != nil {
		return t, err
	}
	installation, err := app.Get(ctx, "/repos/"+repository+"/installation")
	if err != nil {
		return t, fmt.Errorf("find the installation of the GitHub App %s on %s: %w", i.AppID, repository, err)
	}
	made, err := app.Call(ctx, http.MethodPost, fmt.Sprintf("/app/installations/%d/access_tokens", installation.Number("id")), rest.Object{"repositories": []string{path.Base(repository)}})
	if err != nil {
		return t, err
	}
	t = driver.AppToken{Token: made.Text("token"), Bot: installation.Text("app_slug") + "[bot]"}
	t.Expires, _ = time.Parse(time.RFC3339, made.Text("expires_at"))
	return t, nil
}

func appAccount(ctx context.Context, guard *egress.Guard, i api.Integration) (string, error) {
	app, err := asApp(guard, i)
	if err != nil {
		return "", err
	}
	v, err := app.Get(ctx, "/app")
	return v.Text("slug") + "[bot]", err
}

func appRepositories(ctx context.Context, guard *egress.Guard, i api.Integration) iter.Seq2[string, error] {
	return func(yield func(string, error) bool) {
		if err := installed(ctx, guard, i, func(path string) bool { return yield(path, nil) }); err != nil {
			yield("", err)
		}
	}
}

// installed visits the repositories of an App's installations, until visit returns false.
func installed(ctx context.Context, guard *egress.Guard, i api.Integration, visit func(path string) bool) error {
	app, err := asApp(guard, i)
	if err != nil {
		return err
	}
	for installation, err := range app.List(ctx, "/app/installations?per_page=100") {
		if err != nil {
			return err
		}
		if installation.Has("suspended_at") {
			continue
		}
		made, err := app.Call(ctx, http.MethodPost, fmt.Sprintf("/app/installations/%d/access_tokens", installation.Number("id")), rest.Object{"permissions": rest.Object{"metadata": "read"}})
		if err != nil {
			return err
		}
		as := rest.New(guard, i.API, "Bearer "+made.Text("token"))
		for number, full := 1, true; full && number <= rest.MaxPages; number++ {
			page, err := as.Get(ctx, fmt.Sprintf("/installation/repositories?per_page=100&page=%d", number))
			if err != nil {
				return err
			}
			paths := page.Texts("repositories", "full_name")
			for _, path := range paths {
				if !visit(path) {
					return nil
				}
			}
			full = len(paths) == 100
		}
	}
	return nil
}

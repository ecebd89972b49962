package gateway

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/drydock/drydock/internal/base/input"
	"github.com/drydock/drydock/pkg/access"
	"github.com/drydock/drydock/pkg/api"
	"github.com/drydock/drydock/pkg/problem"
	"github.com/drydock/drydock/services/gateway/console"
)

// A session's secret is in two halves: a cookie, which no script can read, and a key, which only the
// console's origin can. Every request needs both. That stops forged requests, and it matters on
// localhost, where a browser sends the cookie to every port, a workspace's forwarded ones included.
const (
	sessionLife = 7 * 24 * time.Hour
	linkLife    = 10 * time.Minute
)

func (g *Gateway) sessionRoutes() {
	route(g, access.Public, "POST /v1/session", huma.Operation{
		OperationID: "signIn", Summary: "Trade a token or a sign-in link for a browser's session", MaxBodyBytes: 16 << 10, BodyReadTimeout: 15 * time.Second,
	}, g.signIn)
	route(g, access.Read, "GET /v1/session", huma.Operation{OperationID: "whoAmI", Summary: "Describe the caller's token"},
		func(ctx context.Context, _ string, _ *none) (*body[access.Token], error) {
			return reply(caller(ctx), nil)
		})
	route(g, access.Read, "DELETE /v1/session", huma.Operation{OperationID: "signOut", Summary: "End a browser's session"},
		func(ctx context.Context, _ string, in *struct{ Stream }) (*none, error) {
			http.SetCookie(in.writer, g.cookie(in.request, "", -1))
			return nil, g.Store.EndSession(ctx, g.sessionSecret(in.request))
		})
	route(g, access.Read, "POST /v1/session/links", huma.Operation{
		OperationID: "createSignInLink", Summary: "Make a link that signs one browser in as the caller", DefaultStatus: http.StatusCreated,
	}, func(ctx context.Context, _ string, in *struct{ Stream }) (*body[api.SignInLink], error) {
		if fromBrowser(in.request) { // Or a session could renew itself for ever.
			return nil, problem.New(http.StatusForbidden, "this needs a token, not a session; use: drydock console")
		}
		return reply(g.SignInLink(ctx, caller(ctx)))
	})
}

// SignInLink makes a link that signs one browser in with a token's rights.
func (g *Gateway) SignInLink(ctx context.Context, as access.Token) (api.SignInLink, error) {
	secret, expires := rand.Text(), time.Now().Add(linkLife).UTC()
	return api.SignInLink{Path: console.Path + "#link=" + secret, ExpiresAt: expires}, g.Store.AddLink(ctx, secret, as.ID, expires)
}

type signInInput struct {
	Stream
	Body api.SignIn
}

func (g *Gateway) signIn(ctx context.Context, _ string, in *signInInput) (_ *body[api.Session], err error) {
	if err := sameOrigin(in.request); err != nil {
		return nil, err
	}
	session := api.Session{Key: rand.Text()}
	switch token := strings.TrimSpace(in.Body.Token); {
	case (token == "") == (in.Body.Link == ""):
		return nil, input.Refuse("token", "required, unless there is a link; give one of them")
	case token == "":
		session.Token, err = g.Store.SpendLink(ctx, in.Body.Link)
	default:
		if session.Token, err = g.Store.Authenticate(ctx, token); problem.Refused(err) {
			err = problem.New(http.StatusUnauthorized, "this token is unknown, expired or revoked")
		}
	}
	if err != nil {
		return nil, err
	}
	value := rand.Text()
	if err := g.Store.AddSession(ctx, value+"."+session.Key, session.Token.ID, time.Now().Add(sessionLife)); err != nil {
		return nil, err
	}
	http.SetCookie(in.writer, g.cookie(in.request, value, int(sessionLife.Seconds())))
	return reply(session, nil)
}

// cookie is named after the installation, so that two on one host do not sign each other's users out.
func (g *Gateway) cookie(r *http.Request, value string, seconds int) *http.Cookie {
	return &http.Cookie{
		Name: fmt.Sprintf("drydock_%.4x", []byte(g.ReceiptKey)), Value: value, Path: "/v1", MaxAge: seconds, HttpOnly: true, SameSite: http.SameSiteStrictMode,
		Secure: r.TLS != nil || strings.HasPrefix(r.Header.Get("Origin"), "https://"), // A proxy may be what speaks TLS.
	}
}

func sessionKey(r *http.Request) string {
	if r.Method != http.MethodGet {
		return r.Header.Get(api.SessionKeyHeader)
	}
	return cmp.Or(r.Header.Get(api.SessionKeyHeader), r.URL.Query().Get(api.SessionKeyParameter))
}

func fromBrowser(r *http.Request) bool { return sessionKey(r) != "" }

func (g *Gateway) sessionSecret(r *http.Request) string {
	cookie, err := r.Cookie(g.cookie(r, "", 0).Name)
	if err != nil {
		return ""
	}
	return cookie.Value + "." + sessionKey(r)
}

// Identify identifies a request by its bearer token, or by its browser's session.
func (g *Gateway) Identify(r *http.Request) (access.Token, error) {
	if !fromBrowser(r) {
		return g.Bearer(r)
	}
	if err := sameOrigin(r); err != nil {
		return access.Token{}, err
	}
	return g.Store.Session(r.Context(), g.sessionSecret(r))
}

// sameOrigin refuses what another origin's page sent, whatever the method: a WebSocket starts as a GET.
func sameOrigin(r *http.Request) error {
	if err := new(http.CrossOriginProtection).Check(&http.Request{Method: http.MethodPost, URL: r.URL, Host: r.Host, Header: r.Header}); err != nil {
		return problem.New(http.StatusForbidden, "this came from a page that is not the console; if a proxy is in between, have it pass on the Host header")
	}
	return nil
}

package api

import (
	"time"

	"github.com/drydock/drydock/pkg/access"
)

// Where a browser sends its session's key. The parameter is for the GET requests that can carry no
// header: WebSockets, event streams and downloads.
const (
	SessionKeyHeader    = "Drydock-CSRF"
	SessionKeyParameter = "csrf"
)

// SignIn starts a browser's session. It has one of its fields.
type SignIn struct {
	Token string `json:"token,omitempty" maxLength:"4096"`
	Link  string `json:"link,omitempty" maxLength:"4096" doc:"A sign-in link's secret."`
}

// Session is the half of a browser's session that is not in its cookie.
type Session struct {
	Key   string       `json:"key" doc:"Send it with the cookie, as the header Drydock-CSRF, or in a GET as the parameter csrf."`
	Token access.Token `json:"token" doc:"Whose rights the session has."`
}

// SignInLink signs one browser in.
type SignInLink struct {
	Path      string    `json:"path" doc:"To follow the server's address. The secret is its fragment, which browsers do not send."`
	ExpiresAt time.Time `json:"expiresAt"`
}

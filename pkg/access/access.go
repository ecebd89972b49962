// Package access says who may do what: projects, their quotas, and their tokens.
package access

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strings"
	"time"
)

// DefaultProject holds the runs of the command line. Its admins are the server's operators.
const DefaultProject = "default"

// Scope is what a token may do. Each includes those before it.
type Scope string

// The scopes. Public and Operator are only ever required by a route, never given to a token.
const (
	Public   Scope = "public"
	Read     Scope = "read"
	Submit   Scope = "submit"
	Admin    Scope = "admin"
	Operator Scope = "operator"
)

var scopes = []Scope{Public, Read, Submit, Admin, Operator}

// Token describes a token. Its value is shown once, and only its hash is stored.
type Token struct {
	ID        string    `json:"id"`
	Name      string    `json:"name"`
	Project   string    `json:"project"`
	Scope     Scope     `json:"scope" enum:"read,submit,admin"`
	CreatedAt time.Time `json:"createdAt"`
	ExpiresAt time.Time `json:"expiresAt,omitzero"`
}

// Owner is whoever has the data directory, and so needs no token.
var Owner = Token{Name: "owner", Project: DefaultProject, Scope: Admin}

// Allows reports whether the token may do what needs a scope.
func (t Token) Allows(needed Scope) bool {
	has := t.Scope
	if has == Admin && t.Project == DefaultProject {
		has = Operator
	}
	return slices.Contains(scopes, needed) && slices.Index(scopes, has) >= slices.Index(scopes, needed)
}

// NewToken returns a new token and its value.
func NewToken(name, project string, scope Scope, now time.Time) (Token, string) {
	id := "tok_" + strings.ToLower(rand.Text()[:12])
	return Token{ID: id, Name: name, Project: project, Scope: scope, CreatedAt: now.UTC()}, "dd_" + rand.Text()
}

// Hash is what is stored of a token's value. The value is random, so a fast hash is enough.
func Hash(value string) string {
	sum := sha256.Sum256([]byte(value))
	return hex.EncodeToString(sum[:])
}

package egress

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"
)

// logins gives out the values that are sent to it. An empty one has expired.
type logins chan string

func (l logins) Current() (string, error) {
	if value := <-l; value != "" {
		return value, nil
	}
	return "", errors.New("the login expired")
}

func TestACredentialIsReadForEachRequest(t *testing.T) {
	host := origin(t, func(w http.ResponseWriter, r *http.Request) {
		key := r.Header.Get("X-Api-Key")
		fmt.Fprint(w, key, " ", strings.ToUpper(key))
	})
	next := make(logins, 1)
	b := newBox(t, Policy{Credentials: []Credential{{Host: host, Placeholder: "placeholder", Value: "first", Renewer: next, Exclusive: true}}}, host)
	for _, c := range [][2]string{{"second", "****** SECOND"}, {"", "403 Forbidden"}, {"third", "***** THIRD"}} {
		next <- c[0]
		contains(t, ask(b.proxied(), http.MethodPost, "https://"+host, "X-Api-Key", "placeholder"), c[1])
	}
	contains(t, fmt.Sprint(b.Decisions()), "the login expired")
}

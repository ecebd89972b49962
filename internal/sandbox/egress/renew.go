package egress

import (
	"net/http"
	"slices"
)

// Renewer has a credential that its owner replaces from time to time, as an agent does its login.
type Renewer interface {
	// Current returns the value as it is now. The box is shown the error.
	Current() (string, error)
}

// renewed returns the route with the present value of each credential that the request asks for.
func (rt route) renewed(r *http.Request) (route, *refusal) {
	rt.credentials = slices.Clone(rt.credentials)
	for i, c := range rt.credentials {
		if c.Renewer == nil || !under(r.URL.Path, c.PathPrefix) || !bears(r, c.Placeholder) {
			continue
		}
		value, err := c.Renewer.Current()
		if err != nil {
			return rt, &refusal{reason: err.Error()}
		}
		rt.credentials[i].Value = value
	}
	return rt, nil
}

package mirrors

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"

	"github.com/drydock/drydock/internal/sandbox/egress"
)

// condaForge is the key of that channel in Settings.origins. The others are npm's own, such as "@scope:registry".
const condaForge = "conda-forge"

// noteOrigin records where the worker itself finds a registry, without its password.
func (l *learner) noteOrigin(key, address string) {
	u := parseURL(address)
	if u == nil {
		return
	}
	if l.origins == nil {
		l.origins = map[string]string{}
	}
	u.User, u.RawQuery, u.Fragment = nil, "", ""
	l.origins[key] = strings.TrimRight(u.String(), "/")
}

// noteCondaForge takes the most specific of the settings that move that channel.
func (l *learner) noteCondaForge(c condarc) {
	for _, parent := range []string{c.Alias, c.Custom[condaForge]} {
		l.noteOrigin(condaForge, strings.TrimRight(os.ExpandEnv(parent), "/")+"/"+condaForge)
	}
	if mirrors := c.Mirrored[condaForge]; len(mirrors) > 0 {
		l.noteOrigin(condaForge, os.ExpandEnv(mirrors[0]))
	}
}

// NPM returns the address of the registry that has a package.
func (s Settings) NPM(name string) string {
	scope, _, _ := strings.Cut(name, "/")
	return cmp.Or(s.origins[scope+":registry"], s.origins["registry"], "https://registry.npmjs.org")
}

// CondaForge returns the address of that channel.
func (s Settings) CondaForge() string {
	return cmp.Or(s.origins[condaForge], "https://conda.anaconda.org/conda-forge")
}

// Download gets a file for the worker itself, with the login that the host's package manager would use.
func (s Settings) Download(ctx context.Context, guard *egress.Guard, address string) (io.ReadCloser, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, err
	}
	host, longest := hostPort(request.URL), -1
	for _, c := range s.Credentials {
		applies := cmp.Or(c.Upstream, c.Host) == host && strings.HasPrefix(request.URL.Path, c.PathPrefix+"/")
		if applies && c.Header != "" && len(c.PathPrefix) > longest && (c.PlainHTTP || request.URL.Scheme == "https") {
			request.Header.Set(c.Header, c.Value)
			longest = len(c.PathPrefix)
		}
	}
	response, err := guard.With(s.Private...).Client().Do(request)
	if err != nil {
		return nil, err
	}
	if response.StatusCode != http.StatusOK {
		_ = response.Body.Close()
		return nil, fmt.Errorf("%s answered %s", request.URL.Host, response.Status)
	}
	return response.Body, nil
}

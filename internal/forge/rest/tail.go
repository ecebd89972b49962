package rest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"

	"github.com/drydock/drydock/internal/base/clip"
	"github.com/drydock/drydock/internal/git"
)

// maxDownload is how much of a text is read on the way to its end.
const maxDownload = 256 << 20

// Tail returns the last size bytes of a text below the base, such as a log. Forges keep those elsewhere, so it
// follows a redirect to another origin, which does not get the credential.
func (r API) Tail(ctx context.Context, path string, size int) (string, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, r.Base+path, nil)
	if err != nil {
		return "", err
	}
	request.Header = http.Header{"Accept": {"*/*"}, "User-Agent": {"drydock"}, "Authorization": {r.authorization}}
	client := *r.client
	client.CheckRedirect = func(next *http.Request, via []*http.Request) error {
		if len(via) > 5 {
			return http.ErrUseLastResponse
		}
		if !sameOrigin(next.URL, via[0].URL) {
			next.Header.Del("Authorization")
		}
		return nil
	}
	what := http.MethodGet + " " + request.URL.Host + request.URL.EscapedPath()
	response, err := client.Do(request)
	if err != nil {
		return "", fmt.Errorf("%s: %w", what, git.Classify(err))
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return "", &Error{Request: what, Status: response.StatusCode}
	}
	end := &clip.Tail{Max: size}
	_, err = io.CopyN(end, response.Body, maxDownload)
	if err == nil {
		return "", fmt.Errorf("%s: it is longer than %d MiB", what, maxDownload>>20)
	}
	if !errors.Is(err, io.EOF) {
		return "", fmt.Errorf("%s: %w", what, err)
	}
	return end.String(), nil
}

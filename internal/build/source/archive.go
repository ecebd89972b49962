package source

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/drydock/drydock/internal/base/stall"
	"github.com/drydock/drydock/internal/base/tree"
	"github.com/drydock/drydock/internal/git"
	"github.com/drydock/drydock/pkg/order"
)

// An archive's cache entry is named by its SHA-256. It holds git/, a repository with the archive's
// files as one commit, which is moved in whole.

func parseArchiveURL(text string) (*url.URL, error) {
	u, err := url.Parse(text)
	if err != nil || u.Scheme != "https" && u.Scheme != "http" || u.Hostname() == "" {
		return nil, fault("url", "it is not an http or https URL; write one like https://example.com/source.tar.gz")
	}
	return u, nil
}

// public returns u without its user, and without the parameters that look like credentials.
func public(u url.URL) string {
	parameters := slices.DeleteFunc(strings.Split(u.RawQuery, "&"), func(parameter string) bool {
		name, _, _ := strings.Cut(strings.ToLower(parameter), "=")
		return slices.ContainsFunc([]string{"token", "sig", "key", "secret", "pass", "auth", "credential", "jwt", "code"}, func(word string) bool {
			return strings.Contains(name, word)
		})
	})
	u.User, u.Fragment, u.RawQuery = nil, "", strings.Join(parameters, "&")
	return u.String()
}

func withoutQuery(u url.URL) string {
	u.RawQuery = ""
	return public(u)
}

func (j *job) resolveArchive(ctx context.Context, s order.Source) (Resolved, error) {
	u, err := parseArchiveURL(s.URL)
	if err != nil {
		return Resolved{}, err
	}
	sum := strings.ToLower(s.SHA256)
	if sum != "" && (len(sum) != 64 || !isHex(sum)) {
		return Resolved{}, fault("sha256", "%q is not a SHA-256; write its 64 hexadecimal digits", s.SHA256)
	}
	if dir := filepath.Join(j.CacheDir, archiveEntry+sum); sum != "" && tree.Exists(filepath.Join(dir, "git")) {
		touch(dir)
	} else if sum, err = j.withArchive(ctx, u, s.Format, sum, func(git.Repo) error { return nil }); err != nil {
		return Resolved{}, err
	}
	pinned := order.Source{Type: order.SourceURL, URL: public(*u), Format: s.Format, SHA256: sum}
	return Resolved{Key: keyOf(order.SourceURL, sum), Origin: withoutQuery(*u), Pinned: pinned, address: s.URL}, nil
}

func (b *builder) archived(ctx context.Context, s order.Source) (part, error) {
	u, err := parseArchiveURL(s.URL)
	if err != nil {
		return part{}, err
	}
	if len(s.SHA256) != 64 || !isHex(s.SHA256) {
		return part{}, errors.New("the source was not resolved")
	}
	p := part{verbatim: true}
	_, err = b.withArchive(ctx, u, s.Format, s.SHA256, func(from git.Repo) (err error) {
		p.commit, err = from.Line(ctx, "rev-parse", importRef)
		return err
	})
	p.fill = func(ctx context.Context, to git.Repo) (h history, _ error) {
		_, err := b.withArchive(ctx, u, s.Format, s.SHA256, func(from git.Repo) (err error) {
			h, err = export(ctx, from, to, p.commit, 1, landmarks{})
			return err
		})
		return h, err
	}
	return p, err
}

// withArchive holds an archive's entry during use, after filling it if need be. It returns the
// archive's SHA-256, which the caller gives if it knows it.
func (j *job) withArchive(ctx context.Context, u *url.URL, format, sum string, use func(git.Repo) error) (_ string, err error) {
	work, err := scratch(ctx, j.CacheDir)
	if err != nil {
		return "", err
	}
	defer work.discard() //nolint:errcheck // Trim gets what this misses
	file := work.path("archive")
	if sum == "" {
		if sum, err = j.download(ctx, u, file, ""); err != nil {
			return "", err
		}
	}
	e, err := acquire(ctx, j.CacheDir, archiveEntry+sum)
	if err != nil {
		return "", err
	}
	if !tree.Exists(e.path("git")) {
		fill := func() error {
			if !tree.Exists(file) {
				if _, err := j.download(ctx, u, file, sum); err != nil {
					return err
				}
			}
			if err := importArchive(ctx, file, format, work.path("git"), j.maxBytes); err != nil {
				return err
			}
			return os.Rename(work.path("git"), e.path("git"))
		}
		if err := fill(); err != nil {
			_ = e.discard()
			return "", err
		}
	}
	defer e.release()
	return sum, use(git.Repo{GitDir: e.path("git")})
}

// download saves an archive and returns its SHA-256, which must be want unless that is empty.
func (j *job) download(ctx context.Context, u *url.URL, file, want string) (string, error) {
	name := withoutQuery(*u)
	if err := j.sharedStall(keyOf(name)); err != nil {
		return "", stalled("url", name, err)
	}
	j.logf("downloading %s", name)
	guard := j.guard
	if j.Personal {
		guard = guard.With(git.Address{Scheme: u.Scheme, Host: u.Hostname(), Port: u.Port()}.HostPort())
	}
	transport := stall.Transport{Next: guard.Transport(nil), Limit: j.patience()}
	defer transport.CloseIdleConnections()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, u.String(), nil)
	if err != nil {
		return "", fault("url", "%s cannot be requested", name)
	}
	if j.Credential != nil && u.User == nil {
		user, password, err := j.Credential(ctx, name)
		if err != nil {
			return "", fmt.Errorf("look up the credential for %s: %w", name, err)
		}
		if password != "" {
			request.SetBasicAuth(user, password)
		}
	}
	response, err := (&http.Client{Transport: transport, CheckRedirect: checkRedirect}).Do(request)
	if err != nil {
		err = git.Classify(err)
		j.noteStall(keyOf(name), err)
		return "", j.explain("url", name, err)
	}
	defer response.Body.Close()
	switch code := response.StatusCode; {
	case code >= 500 || code == http.StatusTooManyRequests || code == http.StatusRequestTimeout:
		return "", fmt.Errorf("download %s: the server answered %s", name, response.Status)
	case code == http.StatusUnauthorized || code == http.StatusForbidden:
		return "", fault("url", "%s answered %s; it needs a credential, or a signed URL", name, response.Status)
	case code != http.StatusOK:
		return "", fault("url", "%s answered %s; check the address", name, response.Status)
	case j.maxBytes > 0 && response.ContentLength > j.maxBytes:
		return "", tooLarge(j.maxBytes)
	}
	body := io.Reader(response.Body)
	if j.maxBytes > 0 {
		body = io.LimitReader(body, j.maxBytes+1)
	}
	sum, size, err := saveStream(file, body)
	switch {
	case isStall(err):
		j.noteStall(keyOf(name), err)
		return "", stalled("url", name, err)
	case err != nil:
		return "", fmt.Errorf("download %s: %w", name, err)
	case j.maxBytes > 0 && size > j.maxBytes:
		return "", tooLarge(j.maxBytes)
	case want != "" && sum != want:
		if _, err := sniff(file); err != nil {
			return "", err // a login page is the better explanation
		}
		return "", fault("sha256", "the archive's SHA-256 is %s, not %s; if the new content is expected, write that one", sum, want)
	}
	return sum, nil
}

func checkRedirect(r *http.Request, via []*http.Request) error {
	first := via[0].URL
	switch {
	case len(via) >= 10:
		return fault("url", "it redirects without end")
	case r.URL.Scheme != "https" && (r.URL.Scheme != "http" || via[len(via)-1].URL.Scheme == "https"):
		return fault("url", "it redirects to %s, which is not https", withoutQuery(*r.URL))
	case r.URL.Host != first.Host:
		r.Header.Del("Authorization")
	}
	r.Header.Del("Referer") // it would repeat a signed URL
	return nil
}

package git

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/drydock/drydock/internal/base/bounded"
	"github.com/drydock/drydock/internal/base/stall"
)

// MaxPointerSize is the size of the largest file that can be an LFS pointer.
const MaxPointerSize = 1024

// Pointer is what Git LFS commits in place of a file.
type Pointer struct {
	SHA256 string `json:"oid"`
	Size   int64  `json:"size"`
}

// ParsePointer reads a file's content as a pointer, if it is one.
func ParsePointer(data []byte) (Pointer, bool) {
	fields := strings.Fields(string(data))
	if len(data) > MaxPointerSize || len(fields) != 6 || fields[0] != "version" || fields[2] != "oid" || fields[4] != "size" {
		return Pointer{}, false
	}
	digest, isSHA256 := strings.CutPrefix(fields[3], "sha256:")
	size, err := strconv.ParseUint(fields[5], 10, 62)
	if fields[1] != "https://git-lfs.github.com/spec/v1" || !isSHA256 || len(digest) != 64 || strings.Trim(digest, "0123456789abcdef") != "" || err != nil {
		return Pointer{}, false
	}
	return Pointer{SHA256: digest, Size: int64(size)}, true
}

// PointerTo returns the pointer that stands for some content.
func PointerTo(content []byte) Pointer {
	return Pointer{SHA256: fmt.Sprintf("%x", sha256.Sum256(content)), Size: int64(len(content))}
}

// Bytes returns the pointer as it is committed.
func (p Pointer) Bytes() []byte {
	return fmt.Appendf(nil, "version https://git-lfs.github.com/spec/v1\noid sha256:%s\nsize %d\n", p.SHA256, p.Size)
}

// lfsLink is a URL and the headers to send there.
type lfsLink struct {
	Href   string            `json:"href"`
	Header map[string]string `json:"header"`
}

// LFSEndpoint returns where a repository's LFS server is by convention.
func (a Address) LFSEndpoint() Address {
	if a.isHTTP() {
		a.Path = strings.TrimSuffix(strings.TrimSuffix(a.Path, "/"), ".git") + ".git/info/lfs"
	}
	return a
}

// DownloadLFS fetches objects and hands each to save, several at once; save checks the content.
// The remote is the repository, or with isEndpoint the LFS server itself.
//
// The batch protocol is spoken here because the git-lfs program goes around a proxy for loopback
// addresses, and a server chooses the addresses that objects come from.
func (r *Remote) DownloadLFS(ctx context.Context, isEndpoint bool, objects []Pointer, save func(Pointer, io.Reader) error) error {
	c, err := r.newLFSClient(ctx, isEndpoint, "download")
	if err != nil {
		return err
	}
	defer c.http.CloseIdleConnections()
	for batch := range slices.Chunk(objects, 100) {
		links, err := c.batch(ctx, batch)
		if err != nil {
			return Classify(fmt.Errorf("ask %s for LFS objects: %w", r.address, err))
		}
		group, ctx := errgroup.WithContext(ctx)
		group.SetLimit(8)
		for _, object := range batch {
			group.Go(func() error {
				if err := c.download(ctx, links[object.SHA256].Actions.Download, func(body io.Reader) error { return save(object, body) }); err != nil {
					return Classify(fmt.Errorf("download LFS object %s: %w", object.SHA256, err))
				}
				return nil
			})
		}
		if err := group.Wait(); err != nil {
			return err
		}
	}
	return nil
}

func (r *Remote) newLFSClient(ctx context.Context, isEndpoint bool, operation string) (*lfsClient, error) {
	endpoint, err := r.lfsEndpoint(ctx, isEndpoint, operation)
	if err != nil {
		return nil, err
	}
	config, err := r.tlsConfig()
	if err != nil {
		return nil, &RemoteError{Unusable, err}
	}
	client := &http.Client{Transport: stall.Transport{Next: r.guard.Transport(config), Limit: r.patience}, CheckRedirect: keepHeadersHome}
	return &lfsClient{remote: r, operation: operation, endpoint: endpoint, http: client}, nil
}

func (r *Remote) lfsEndpoint(ctx context.Context, isEndpoint bool, operation string) (lfsLink, error) {
	link := lfsLink{Header: map[string]string{}}
	switch a := r.address; {
	case a.isHTTP():
		if !isEndpoint {
			a = a.LFSEndpoint()
		}
		link.Href = a.String()
		if name, value, ok := strings.Cut(r.http.Get("http.extraheader"), ":"); ok {
			link.Header[http.CanonicalHeaderKey(name)] = strings.TrimSpace(value)
		}
	case a.Scheme == "ssh":
		out, err := r.runSSH(ctx, nil, "git-lfs-authenticate "+shellQuote(a.Path)+" "+operation)
		if ExitCode(err) == 127 {
			return link, &RemoteError{Unusable, fmt.Errorf("%s offers no LFS over ssh; use its https address: %w", a, err)}
		}
		if err != nil {
			return link, err
		}
		if json.Unmarshal(out, &link) != nil || link.Href == "" {
			return link, &RemoteError{Unusable, fmt.Errorf("%s did not say where its LFS server is", a)}
		}
	default:
		return link, &RemoteError{Unusable, errors.New("LFS needs an https or ssh address")}
	}
	return link, nil
}

// tlsConfig carries git's TLS settings over, or is nil if there are none.
func (r *Remote) tlsConfig() (*tls.Config, error) {
	_, verifySet := r.http.Lookup("http.sslverify")
	config := &tls.Config{InsecureSkipVerify: verifySet && !r.http.Bool("http.sslverify")}
	caFile, certFile := r.caFile(), expandHome(r.http.Get("http.sslcert"))
	if caFile == "" && certFile == "" && !config.InsecureSkipVerify {
		return nil, nil
	}
	if caFile != "" {
		roots, err := os.ReadFile(caFile)
		if err != nil {
			return nil, fmt.Errorf("read git's CA file: %w", err)
		}
		if config.RootCAs, err = x509.SystemCertPool(); err != nil {
			config.RootCAs = x509.NewCertPool()
		}
		config.RootCAs.AppendCertsFromPEM(roots)
	}
	if certFile != "" {
		cert, err := tls.LoadX509KeyPair(certFile, cmp.Or(expandHome(r.http.Get("http.sslkey")), certFile))
		if err != nil {
			return nil, fmt.Errorf("read git's client certificate: %w", err)
		}
		config.Certificates = []tls.Certificate{cert}
	}
	return config, nil
}

// keepHeadersHome sends no header, since any may be a credential, after a redirect to another server.
func keepHeadersHome(r *http.Request, via []*http.Request) error {
	if len(via) >= 10 {
		return errors.New("too many redirects")
	}
	if first := via[0].URL; r.URL.Scheme != first.Scheme || r.URL.Host != first.Host {
		r.Header = http.Header{"Accept": r.Header["Accept"], "Content-Type": r.Header["Content-Type"]}
	}
	return nil
}

// maxBatchAnswer bounds the links to a hundred objects.
const maxBatchAnswer = 4 << 20

const lfsMediaType = "application/vnd.git-lfs+json"

type lfsClient struct {
	remote    *Remote
	operation string // download or upload
	endpoint  lfsLink
	http      *http.Client
}

// lfsObject is what a server says to do about an object.
type lfsObject struct {
	Pointer
	Actions struct{ Download, Upload, Verify lfsLink }
	Error   *struct{ Message string }
}

func (c *lfsClient) batch(ctx context.Context, objects []Pointer) (map[string]lfsObject, error) {
	body, err := json.Marshal(map[string]any{"operation": c.operation, "transfers": []string{"basic"}, "objects": objects})
	if err != nil {
		return nil, err
	}
	var reply struct{ Objects []lfsObject }
	ask := func() error {
		link := lfsLink{strings.TrimSuffix(c.endpoint.Href, "/") + "/objects/batch", map[string]string{"Accept": lfsMediaType, "Content-Type": lfsMediaType}}
		maps.Copy(link.Header, c.endpoint.Header)
		return c.do(ctx, http.MethodPost, link, bytes.NewReader(body), func(r io.Reader) error {
			answer, err := io.ReadAll(io.LimitReader(r, maxBatchAnswer))
			if err != nil {
				return err
			}
			return bounded.JSON(answer, &reply)
		})
	}
	err = ask()
	if e, ok := errors.AsType[*RemoteError](err); ok && e.Fault == Denied && c.remote.address.isHTTP() {
		if err = c.signIn(ctx); err == nil {
			err = ask()
		}
	}
	links := map[string]lfsObject{}
	for _, object := range reply.Objects {
		links[object.SHA256] = object
	}
	return links, err
}

// signIn asks git for the credentials that it would use itself.
func (c *lfsClient) signIn(ctx context.Context) error {
	var out bytes.Buffer
	question := "url=" + c.remote.config.Get("remote."+Origin+".url") + "\n\n"
	err := c.remote.Run(ctx, Repo{}, strings.NewReader(question), &out, "credential", "fill")
	fields := map[string]string{"username": c.remote.address.User}
	if err != nil && fields["username"] == "" {
		return err
	}
	for line := range strings.Lines(out.String()) {
		key, value, _ := strings.Cut(strings.TrimSuffix(line, "\n"), "=")
		fields[key] = value
	}
	c.endpoint.Header["Authorization"] = "Basic " + base64.StdEncoding.EncodeToString([]byte(fields["username"]+":"+fields["password"]))
	return nil
}

func (c *lfsClient) download(ctx context.Context, link lfsLink, save func(io.Reader) error) error {
	if link.Href == "" {
		return &RemoteError{NotFound, errors.New("the server does not have it")}
	}
	return c.do(ctx, http.MethodGet, c.signed(link), bytes.NewReader(nil), save)
}

// signed gives a link the endpoint's credentials, if it leads to the same server and brings none.
func (c *lfsClient) signed(link lfsLink) lfsLink {
	from, err1 := url.Parse(link.Href)
	home, err2 := url.Parse(c.endpoint.Href)
	if err1 == nil && err2 == nil && len(link.Header) == 0 && from.RawQuery == "" && from.Scheme == home.Scheme && from.Host == home.Host {
		link.Header = c.endpoint.Header
	}
	return link
}

// requestBody can be read again, as it must be after a redirect.
type requestBody interface {
	io.ReaderAt
	Size() int64
}

func (c *lfsClient) do(ctx context.Context, method string, link lfsLink, body requestBody, read func(io.Reader) error) error {
	request, err := http.NewRequestWithContext(ctx, method, link.Href, http.NoBody)
	if err != nil {
		return &RemoteError{Unusable, errors.New("the server gave a malformed URL")}
	}
	if body.Size() > 0 {
		open := func() io.ReadCloser { return io.NopCloser(io.NewSectionReader(body, 0, body.Size())) }
		request.Body, request.ContentLength = open(), body.Size()
		request.GetBody = func() (io.ReadCloser, error) { return open(), nil }
	}
	for name, value := range link.Header {
		request.Header.Set(name, value)
	}
	response, err := c.http.Do(request)
	if err != nil {
		return Classify(err)
	}
	defer response.Body.Close()
	err = fmt.Errorf("the server answered %s", response.Status)
	switch code := response.StatusCode; {
	case code >= http.StatusOK && code < http.StatusMultipleChoices:
		return read(response.Body)
	case code == http.StatusUnauthorized || code == http.StatusForbidden:
		return &RemoteError{Denied, err}
	case code < 500 && code != http.StatusTooManyRequests && code != http.StatusRequestTimeout:
		return &RemoteError{NotFound, err}
	}
	return err
}

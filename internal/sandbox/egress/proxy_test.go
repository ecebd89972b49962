package egress

import (
	"bufio"
	"compress/gzip"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/coder/websocket"
	"github.com/drydock/drydock/internal/base/hostport"
)

// Every host in these tests is a server that the test started on loopback.

// origin starts a TLS server for localhost that the host, though not a box, trusts.
func origin(t testing.TB, handler http.HandlerFunc) (host string) {
	ca := must(LoadAuthority(t.TempDir()))
	roots := filepath.Join(t.TempDir(), "roots.pem")
	check(os.WriteFile(roots, encodeCertificate(ca.cert.Raw), 0o644))
	t.Setenv("NODE_EXTRA_CA_CERTS", roots)
	server := httptest.NewUnstartedServer(handler)
	server.TLS = &tls.Config{Certificates: []tls.Certificate{*must(ca.leaf("localhost"))}, NextProtos: []string{"h2", "http/1.1"}}
	server.Config.ErrorLog = quiet
	server.StartTLS()
	t.Cleanup(server.Close)
	return "localhost:" + strconv.Itoa(server.Listener.Addr().(*net.TCPAddr).Port)
}

// listen hands each connection to a loopback port to serve, until the test ends.
func listen(t testing.TB, serve func(net.Conn)) string {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	var wg sync.WaitGroup
	t.Cleanup(func() { listener.Close(); wg.Wait() })
	wg.Go(func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			wg.Go(func() { serve(conn) })
		}
	})
	return listener.Addr().String()
}

type box struct {
	*Proxy
	t testing.TB
}

func newBox(t testing.TB, policy Policy, open ...string) box {
	p := NewProxy(must(NewGuard(open)).Via(""), must(LoadAuthority(t.TempDir())), policy)
	t.Cleanup(p.Close)
	return box{p, t}
}

// port is where the box reaches target, or the proxy protocol if that is "".
func (b box) port(target string) string {
	return listen(b.t, func(conn net.Conn) { b.Serve(b.t.Context(), conn, target) })
}

func (b box) tlsConfig() *tls.Config {
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(findRoots().read())
	roots.AddCert(b.ca.cert)
	return &tls.Config{RootCAs: roots}
}

// proxied is a client that obeys proxy variables, in HTTP/1.1.
func (b box) proxied() *http.Client {
	return &http.Client{Transport: &http.Transport{Proxy: http.ProxyURL(&url.URL{Scheme: "http", Host: b.port("")}), TLSClientConfig: b.tlsConfig()}}
}

// direct is a client that dials target by itself, in HTTP/2 where it can.
func (b box) direct(target string) *http.Client {
	port := b.port(target)
	dial := func(context.Context, string, string) (net.Conn, error) { return net.Dial("tcp", port) }
	return &http.Client{Transport: &http.Transport{DialContext: dial, TLSClientConfig: b.tlsConfig(), ForceAttemptHTTP2: true}}
}

// ask returns the status, headers, body and trailers of a reply, or the error.
func ask(c *http.Client, method, url string, headers ...string) string {
	r := must(http.NewRequest(method, url, nil))
	for pair := range slices.Chunk(headers, 2) {
		r.Header.Set(pair[0], pair[1])
	}
	r.Host = r.Header.Get("Host")
	response, err := c.Do(r)
	if err != nil {
		return err.Error()
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	return fmt.Sprint(response.Status, " ", response.Header, string(body), response.Trailer, err)
}

func contains(t testing.TB, got string, words ...string) {
	t.Helper()
	for _, word := range words {
		if !strings.Contains(got, word) {
			t.Errorf("%q lacks %q", got, word)
		}
	}
}

func hello(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, "hello ", r.Method) }

func TestDownloadHosts(t *testing.T) {
	host := origin(t, hello)
	b := newBox(t, Policy{Downloads: []string{host}}, host)
	for _, c := range []*http.Client{b.proxied(), b.direct(host)} {
		contains(t, ask(c, "GET", "https://"+host), "200", "hello GET")
		contains(t, ask(c, "PUT", "https://"+host), "403", "downloads only", `network: {allow: ["`+host+`"]}`)
		contains(t, ask(c, "GET", "https://"+host, "Host", "other.test"), "403", "another host")
	}
	contains(t, ask(b.direct(host), "GET", "https://other.test"), "tls:")
	b.Close()
	contains(t, fmt.Sprint(b.Decisions()), "true open to downloads  2 18}", "false the host is open to downloads only network:", "dialled  3 0}")
	contains(t, fmt.Sprint(b.Ports()), "["+strings.TrimPrefix(host, "localhost:")+"]")
}

func TestUnlistedHost(t *testing.T) {
	b := newBox(t, Policy{})
	contains(t, ask(b.proxied(), "GET", "https://unlisted.test"), "Forbidden")
	contains(t, ask(b.proxied(), "GET", "http://unlisted.test"), "403", `network: {allow: ["unlisted.test"]}`)
	contains(t, ask(b.direct("unlisted.test:443"), "GET", "https://unlisted.test"), "403", "not on the allow list")
	contains(t, fmt.Sprint(b.Decisions()), "{unlisted.test 80 false", `["unlisted.test"]} 2 0}`)
}

func TestAnOrderCannotOpenLoopback(t *testing.T) {
	host := origin(t, func(http.ResponseWriter, *http.Request) { t.Error("the server was reached") })
	for _, policy := range []Policy{{Allow: []string{host}}, {Downloads: []string{host}}, {Passthrough: []string{host}}} {
		b := newBox(t, policy)
		ask(b.proxied(), "GET", "https://"+host)
		ask(b.direct(host), "GET", "https://"+host)
		if d := b.Decisions(); len(d) != 1 || d[0].Allowed || d[0].Count != 2 || d[0].Fix != "DRYDOCK_ALLOW_PRIVATE="+host {
			t.Errorf("%+v: got %+v", policy, d)
		}
	}
}

func TestAllowedHostIsATunnel(t *testing.T) {
	host := origin(t, hello)
	b := newBox(t, Policy{Allow: []string{host}}, host)
	contains(t, ask(b.proxied(), "PUT", "https://"+host), "hello PUT")
	conn := must(tls.Dial("tcp", b.port(host), &tls.Config{ServerName: "localhost", RootCAs: hostPool()}))
	conn.Close()
	ask(b.direct(host), "GET", "https://other.test")
	contains(t, fmt.Sprint(b.Decisions()), "another host")

	b = newBox(t, Policy{Passthrough: []string{host}, Downloads: []string{host}}, host)
	contains(t, ask(b.direct(host), "PUT", "https://"+host), "hello PUT")
}

func TestTunnelCarriesAnyProtocol(t *testing.T) {
	server := listen(t, func(conn net.Conn) {
		defer conn.Close()
		fmt.Fprintln(conn, "greeting")
		all, _ := io.ReadAll(conn)
		fmt.Fprintf(conn, "got %s", all)
	})
	host := strings.Replace(server, "127.0.0.1", "localhost", 1)
	b := newBox(t, Policy{Allow: []string{host}}, host)
	conn := must(net.Dial("tcp", b.port(host)))
	defer conn.Close()
	reader := bufio.NewReader(conn)
	contains(t, must(reader.ReadString('\n')), "greeting")
	fmt.Fprint(conn, "\x16 bytes")
	check(conn.(*net.TCPConn).CloseWrite())
	contains(t, string(must(io.ReadAll(reader))), "got \x16 bytes")

	idle := must(net.Dial("tcp", b.port(host)))
	defer idle.Close()
	must(idle.Read(make([]byte, 1)))
	b.Close()
	_, _ = io.ReadAll(idle) // returns only because Close ended it
}

const key = "sk-real/key-0123456789"

func modelBox(t testing.TB, handler http.HandlerFunc) (box, string) {
	host := origin(t, handler)
	return newBox(t, Policy{Credentials: []Credential{{Host: host, Placeholder: "FAKE", Value: key, Exclusive: true}}}, host), host
}

func TestCredentialGoesOutAndNeverComesBack(t *testing.T) {
	b, host := modelBox(t, func(w http.ResponseWriter, r *http.Request) {
		sent := r.Header.Get("Authorization")
		if _, password, _ := r.BasicAuth(); sent != "Bearer "+key && password != key {
			t.Errorf("the server got %q", sent)
		}
		w.Header().Set("Echo", sent)
		w.WriteHeader(http.StatusEarlyHints)
		w.Header().Set("Trailer", "Last")
		if r.URL.Path == "/plain" {
			for _, c := range sent {
				fmt.Fprintf(w, "%c", c)
				w.(http.Flusher).Flush()
			}
		} else {
			w.Header().Set("Content-Encoding", r.URL.Path[1:])
			z := gzip.NewWriter(w)
			fmt.Fprint(z, sent, " ", url.QueryEscape(key))
			z.Close()
		}
		w.Header().Set("Last", sent)
	})
	for _, c := range []*http.Client{b.proxied(), b.direct(host)} {
		for _, sent := range []string{"Bearer FAKE", "Basic eDpGQUtF"} {
			for path, status := range map[string]string{"/plain": "200 OK", "/gzip": "200 OK", "/br": "502"} {
				got := ask(c, "POST", "https://"+host+path, "Authorization", sent)
				if contains(t, got, status); strings.Contains(got, "0123456789") || strings.Contains(got, "eDpz") {
					t.Errorf("the key came back: %s", got)
				}
			}
		}
		contains(t, ask(c, "POST", "https://"+host, "Authorization", "Bearer mine"), "403", "own credential")
	}
}

func TestCredentialNeedsVerifiedTLS(t *testing.T) {
	b, host := modelBox(t, func(http.ResponseWriter, *http.Request) { t.Error("the server was reached") })
	t.Setenv("NODE_EXTRA_CA_CERTS", "")
	contains(t, ask(b.proxied(), "GET", "https://"+host, "X-Api-Key", "FAKE"), "502", "certificate")
	contains(t, ask(b.proxied(), "GET", "http://"+host, "X-Api-Key", "FAKE"), "403", "only over HTTPS")

	plain := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, r.Header.Get("X-Api-Key") == key) }))
	defer plain.Close()
	host = plain.Listener.Addr().String()
	b = newBox(t, Policy{Credentials: []Credential{{Host: host, Placeholder: "FAKE", Value: key, PlainHTTP: true}}}, host)
	contains(t, ask(b.direct(host), "POST", plain.URL, "X-Api-Key", "FAKE"), "true")
}

func TestEventsAreNotBuffered(t *testing.T) {
	b, host := modelBox(t, func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, "data: keys\n\n")
		w.(http.Flusher).Flush()
		<-r.Context().Done()
	})
	for _, c := range []*http.Client{b.proxied(), b.direct(host)} {
		response, err := c.Get("https://" + host + "?key=FAKE")
		check(err)
		must(io.ReadFull(response.Body, make([]byte, len("data: keys\n\n"))))
		response.Body.Close()
	}
}

func TestWebSocket(t *testing.T) {
	options := &websocket.AcceptOptions{CompressionMode: websocket.CompressionContextTakeover, CompressionThreshold: 1}
	b, host := modelBox(t, func(w http.ResponseWriter, r *http.Request) {
		conn := must(websocket.Accept(w, r, options))
		defer func() { _ = conn.CloseNow() }()
		for _, message, err := conn.Read(t.Context()); err == nil; _, message, err = conn.Read(t.Context()) {
			_ = conn.Write(t.Context(), websocket.MessageText, append([]byte(r.Header.Get("X-Api-Key")), message...))
		}
	})
	conn, _, err := websocket.Dial(t.Context(), "wss://"+host, &websocket.DialOptions{ //nolint:bodyclose // the library does
		HTTPClient: b.proxied(), HTTPHeader: http.Header{"X-Api-Key": {"FAKE"}}, CompressionMode: options.CompressionMode,
	})
	check(err)
	defer func() { _ = conn.CloseNow() }()
	for _, message := range []string{"ends like a key: sk-", strings.Repeat("x", 20_000)} {
		check(conn.Write(t.Context(), websocket.MessageText, []byte(message)))
		if _, got, err := conn.Read(t.Context()); string(got) != strings.Repeat("*", len(key))+message {
			t.Errorf("got %.60q, %v", got, err)
		}
	}
}

func TestCompanyProxy(t *testing.T) {
	company := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		said := fmt.Sprint(r.Method, " ", r.RequestURI, " ", decodeBasic(r.Header.Get("Proxy-Authorization")))
		if r.Method != http.MethodConnect {
			fmt.Fprint(w, said)
			return
		}
		conn := must(accept(w))
		defer conn.Close()
		fmt.Fprint(conn, said)
	}))
	defer company.Close()
	for _, name := range []string{"HTTPS_PROXY", "HTTP_PROXY"} {
		t.Setenv(name, strings.Replace(company.URL, "//", "//me:pw@", 1))
	}
	t.Setenv("NO_PROXY", "nothing.test")
	g := must(NewGuard([]string{"far.test"})) // opened, so that the name is never looked up
	conn := must(g.DialContext(t.Context(), "tcp", "far.test:443"))
	defer conn.Close()
	contains(t, string(must(io.ReadAll(conn))), "CONNECT far.test:443 me:pw")
	contains(t, ask(g.Client(), "GET", "http://far.test/a"), "GET http://far.test/a me:pw")
	if _, err := g.proxyFor(t.Context(), "https", hostport.Endpoint{Host: "10.0.0.1", Port: 443}); !errors.As(err, new(*RefusedError)) {
		t.Errorf("a private target behind the proxy: got %v", err)
	}
}

func BenchmarkNewProxy(b *testing.B) {
	guard, ca := must(NewGuard(nil)), must(LoadAuthority(b.TempDir()))
	for b.Loop() {
		NewProxy(guard, ca, Policy{Allow: []string{"example.com"}}).Close()
	}
}

func BenchmarkThroughput(b *testing.B) {
	const size = 64 << 20
	data := []byte(strings.Repeat("a stream of some words, ", size/24+1))[:size]
	host := origin(b, func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(data) })
	for name, policy := range map[string]Policy{
		"tunnel":     {Allow: []string{host}},
		"download":   {Downloads: []string{host}},
		"credential": {Credentials: []Credential{{Host: host, Header: "X-Api-Key", Value: key}}},
	} {
		box := newBox(b, policy, host)
		for protocol, c := range map[string]*http.Client{"h1": box.proxied(), "h2": box.direct(host)} {
			b.Run(name+"/"+protocol, func(b *testing.B) {
				b.SetBytes(size)
				for b.Loop() {
					response, err := c.Get("https://" + host)
					check(err)
					must(io.CopyN(io.Discard, response.Body, size))
					response.Body.Close()
				}
			})
		}
	}
}

package egress

import (
	"bufio"
	"context"
	"crypto/tls"
	"encoding/base64"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"time"

	"github.com/drydock/drydock/internal/base/hostport"
	"golang.org/x/net/proxy"
)

// proxyFor returns the company proxy that target is reached through, if any. That proxy does the
// dialling, so the target is judged beforehand, on every address it has here. A name that does not
// resolve here is left to the proxy: behind one, public names often don't.
func (g *Guard) proxyFor(ctx context.Context, scheme string, target hostport.Endpoint) (*url.URL, error) {
	through, err := g.upstream(&url.URL{Scheme: scheme, Host: target.String()})
	if err != nil || through == nil || g.opens(target) {
		return through, err
	}
	if strings.HasSuffix(target.Host, ".localhost") {
		return through, g.judge(target, netip.IPv6Loopback())
	}
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	addrs, _ := net.DefaultResolver.LookupNetIP(ctx, "ip", target.Host)
	for _, addr := range addrs {
		if err := g.judge(target, addr); err != nil {
			return nil, err
		}
	}
	return through, nil
}

func (g *Guard) dialThrough(ctx context.Context, through *url.URL, target hostport.Endpoint) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	dial := g.connect
	if strings.HasPrefix(through.Scheme, "socks") {
		dial = dialSOCKS
	}
	conn, err := dial(ctx, through, target)
	if err != nil {
		return nil, fmt.Errorf("reach %s through the proxy %s: %w", target, through.Host, err)
	}
	return conn, nil
}

func dialSOCKS(ctx context.Context, through *url.URL, target hostport.Endpoint) (net.Conn, error) {
	dialer, err := proxy.FromURL(through, proxy.Direct)
	if err != nil {
		return nil, err
	}
	return dialer.(proxy.ContextDialer).DialContext(ctx, "tcp", target.String())
}

func (g *Guard) connect(ctx context.Context, through *url.URL, target hostport.Endpoint) (net.Conn, error) {
	address, err := hostport.Parse(through.Host, schemePort(through.Scheme))
	if err != nil {
		return nil, err
	}
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", address.String())
	if err != nil {
		return nil, err
	}
	if through.Scheme == "https" {
		conn = tls.Client(conn, &tls.Config{ServerName: address.Host, RootCAs: g.roots()})
	}
	defer context.AfterFunc(ctx, func() { conn.Close() })()

	request := &http.Request{Method: http.MethodConnect, URL: &url.URL{Opaque: target.String()}, Host: target.String(), Header: http.Header{}}
	if user := through.User; user != nil {
		password, _ := user.Password()
		request.Header.Set("Proxy-Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(user.Username()+":"+password)))
	}
	reader := bufio.NewReader(conn)
	var response *http.Response
	if err = request.Write(conn); err == nil {
		response, err = http.ReadResponse(reader, request) //nolint:bodyclose // the body is the tunnel
	}
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("it answered %s", response.Status)
	}
	if err != nil {
		conn.Close()
		return nil, err
	}
	return &prefixed{Conn: conn, reader: reader}, nil
}

func schemePort(scheme string) int {
	if scheme == "https" {
		return 443
	}
	return 80
}

package node

import (
	"context"
	"net"
	"net/url"
	"os"

	"github.com/drydock/drydock/pkg/access"
)

// urlFile tells commands on the same data directory where a browser finds the server.
const urlFile = "url"

// startConsole does what a server with a gateway needs for its console, once it has its URL.
func (s *Server) startConsole() error {
	s.workers.Go(s.gateway.KeepTallying)
	u, err := url.Parse(s.URL)
	if err != nil {
		return err
	}
	if net.ParseIP(u.Hostname()).IsUnspecified() {
		u.Host = net.JoinHostPort("localhost", u.Port())
	}
	s.BrowserURL = u.String()
	return os.WriteFile(s.path(urlFile), []byte(s.BrowserURL), 0o600)
}

// SignInLink returns a link that signs one browser in as an operator.
func (s *Server) SignInLink(ctx context.Context) (string, error) {
	link, err := s.gateway.SignInLink(ctx, access.Owner)
	return s.BrowserURL + link.Path, err
}

// LastServedAt returns the address of the last server on the data directory, or "" if there was none.
func (n *Node) LastServedAt() string {
	address, _ := os.ReadFile(n.path(urlFile))
	return string(address)
}

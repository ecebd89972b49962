package node

import (
	"context"
	"net"
	"net/http"

	"github.com/drydock/drydock/internal/base/oneconn"
	"github.com/drydock/drydock/pkg/access"
	"github.com/drydock/drydock/pkg/client"
)

// Client returns a client of the node's own gateway, with the rights of the data directory's owner.
func (n *Node) Client() *client.Client {
	return n.inMemory(n.gateway.Handler(func(*http.Request) (access.Token, error) { return access.Owner, nil }))("")
}

// inMemory serves a handler where nothing else on the machine can reach it, and returns a maker of its clients.
func (n *Node) inMemory(handler http.Handler) func(token string) *client.Client {
	server := &http.Server{Handler: handler}
	n.onClose(server.Close)
	dial := func(context.Context, string, string) (net.Conn, error) {
		ours, theirs := net.Pipe()
		return ours, oneconn.Serve(server, theirs)
	}
	transport := &http.Client{Transport: &http.Transport{DialContext: dial}}
	return func(token string) *client.Client {
		c := client.New("http://drydock", token)
		c.HTTP = transport
		return c
	}
}

package node

import (
	"context"
	"errors"
	"net"
	"net/http"
	"sync"

	"github.com/drydock/drydock/pkg/access"
	"github.com/drydock/drydock/pkg/client"
)

// Client returns a client of the node's own gateway, with the rights of the data directory's owner.
func (n *Node) Client() *client.Client {
	return n.inMemory(n.gateway.Handler(func(*http.Request) (access.Token, error) { return access.Owner, nil }))("")
}

// inMemory serves a handler where nothing else on the machine can reach it, and returns a maker of its clients.
func (n *Node) inMemory(handler http.Handler) func(token string) *client.Client {
	listener := &pipeListener{conns: make(chan net.Conn), closed: make(chan struct{})}
	server := &http.Server{Handler: handler}
	served := make(chan error, 1)
	go func() { served <- server.Serve(listener) }()
	n.onClose(func() error {
		err := server.Close()
		if serveErr := <-served; !errors.Is(serveErr, http.ErrServerClosed) {
			return serveErr
		}
		return err
	})
	transport := &http.Client{Transport: &http.Transport{DialContext: listener.dial}}
	return func(token string) *client.Client {
		c := client.New("http://drydock", token)
		c.HTTP = transport
		return c
	}
}

type pipeListener struct {
	conns  chan net.Conn
	closed chan struct{}
	once   sync.Once
}

func (l *pipeListener) dial(context.Context, string, string) (net.Conn, error) {
	ours, theirs := net.Pipe()
	select {
	case l.conns <- theirs:
		return ours, nil
	case <-l.closed:
		return nil, net.ErrClosed
	}
}

func (l *pipeListener) Accept() (net.Conn, error) {
	select {
	case conn := <-l.conns:
		return conn, nil
	case <-l.closed:
		return nil, net.ErrClosed
	}
}

func (l *pipeListener) Close() error {
	l.once.Do(func() { close(l.closed) })
	return nil
}

func (l *pipeListener) Addr() net.Addr { return &net.UnixAddr{Name: "pipe"} }

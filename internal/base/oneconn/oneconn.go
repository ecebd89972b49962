// Package oneconn serves HTTP on a connection that no listener accepted.
package oneconn

import (
	"errors"
	"net"
	"net/http"
)

var errTaken = errors.New("the connection was accepted already")

// Serve hands conn to the server, and does not wait for its requests. After an error, conn is still the caller's.
func Serve(server *http.Server, conn net.Conn) error {
	l := &listener{conn: conn}
	err := server.Serve(l)
	if !l.taken {
		return err
	}
	return nil
}

type listener struct {
	conn  net.Conn
	taken bool
}

func (l *listener) Accept() (net.Conn, error) {
	if l.taken {
		return nil, errTaken
	}
	l.taken = true
	return l.conn, nil
}

func (l *listener) Close() error   { return nil }
func (l *listener) Addr() net.Addr { return l.conn.LocalAddr() }

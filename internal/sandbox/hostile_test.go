package sandbox

import (
	"context"
	"net"
	"strings"
	"testing"

	"github.com/drydock/drydock/internal/sandbox/guest/wire"
)

// liar is a provider whose runtime answers every call after hello with answer.
type liar struct {
	Provider
	Instance
	answer func(*wire.Writer)
	conn   net.Conn
}

func (l *liar) Link() Link   { return Link{Conn: l.conn, Token: "token"} }
func (l *liar) Close() error { return nil }

func (l *liar) Start(context.Context, Spec) (Instance, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	defer listener.Close()
	if l.conn, err = net.Dial("tcp", listener.Addr().String()); err != nil {
		return nil, err
	}
	conn, err := listener.Accept()
	if err == nil {
		go l.serve(conn)
	}
	return l, err
}

func (l *liar) serve(conn net.Conn) {
	defer conn.Close()
	session, err := wire.Accept(conn, "token")
	if err != nil {
		return
	}
	for first := true; ; first = false {
		stream, err := session.AcceptStream()
		if err != nil {
			return
		}
		_, _, _ = wire.NewReader(stream, wire.MaxRequest).Frame()
		out := wire.NewWriter(stream)
		if first {
			_ = out.JSON(wire.TypeResult, wire.Result{Proxy: "127.0.0.1:1"})
		} else {
			l.answer(out)
		}
		_ = stream.CloseWrite()
	}
}

func TestWorkerDistrustsTheRuntime(t *testing.T) {
	list := func(path string) func(*wire.Writer) {
		return func(w *wire.Writer) { _ = w.JSON(wire.TypeEntries, []wire.Entry{{Path: wire.Raw(path), Kind: File}}) }
	}
	for _, c := range []struct {
		name, want string
		answer     func(*wire.Writer)
	}{
		{"climbing path", "invalid entry", list("a/../../b")},
		{"absolute path", "invalid entry", list("/b")},
		{"huge frame", "is longer than", func(w *wire.Writer) { _ = w.Frame(wire.TypeEntries, make([]byte, 2*wire.MaxReply)) }},
		{"no result", "unexpected EOF", func(*wire.Writer) {}},
		{"escape codes", "a [2Jb", func(w *wire.Writer) { _ = w.JSON(wire.TypeResult, wire.Result{Error: "a\x1b[2Jb"}) }},
		{"endless listing", "too many files", func(w *wire.Writer) {
			batch := []byte("[" + strings.Repeat(`{"path":"YQ==","kind":1},`, 9999) + `{"path":"YQ==","kind":1}]`)
			for w.Frame(wire.TypeEntries, batch) == nil {
				continue
			}
		}},
	} {
		t.Run(c.name, func(t *testing.T) {
			box, err := Open(t.Context(), &liar{answer: c.answer}, Spec{})
			if err != nil {
				t.Fatal(err)
			}
			defer box.Close()
			if _, err := box.Changed(t.Context(), Workspace); err == nil || !strings.Contains(err.Error(), c.want) {
				t.Errorf("got %v, want %q", err, c.want)
			}
		})
	}
}

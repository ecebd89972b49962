package workspaces

import (
	"errors"
	"io"
	"net"
	"testing"
	"testing/synctest"
)

func TestAFailedWriteWaitsUntilReadingHasEnded(t *testing.T) {
	for name, end := range map[string]func(net.Conn){
		"read to the end": func(c net.Conn) { _, _ = io.ReadAll(c) },
		"closed":          func(c net.Conn) { _ = c.Close() },
	} {
		synctest.Test(t, func(t *testing.T) {
			ours, hosts := net.Pipe()
			_ = hosts.Close()
			conn := newCallConn(ours)
			failed := make(chan error, 1)
			go func() {
				_, err := conn.Write([]byte("body"))
				failed <- err
			}()
			synctest.Wait()
			if len(failed) > 0 {
				t.Errorf("%s: the write failed while an answer could still be read", name)
			}
			end(conn)
			if err := <-failed; !errors.Is(err, io.ErrClosedPipe) {
				t.Errorf("%s: the write ended with %v", name, err)
			}
		})
	}
}

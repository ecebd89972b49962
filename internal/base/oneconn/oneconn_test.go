package oneconn

import (
	"bufio"
	"errors"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
)

func TestConnectionIsServedUntilTheServerCloses(t *testing.T) {
	server := &http.Server{Handler: http.NotFoundHandler()}
	ours, theirs := net.Pipe()
	if err := Serve(server, theirs); err != nil {
		t.Fatal(err)
	}
	if _, err := io.WriteString(ours, "GET / HTTP/1.1\r\nHost: x\r\n\r\n"); err != nil {
		t.Fatal(err)
	}
	if status, err := bufio.NewReader(ours).ReadString('\n'); !strings.Contains(status, "404") {
		t.Fatalf("the answer starts with %q: %v", status, err)
	}
	if err := server.Close(); err != nil {
		t.Fatal(err)
	}
	if _, err := ours.Write([]byte("GET")); !errors.Is(err, io.ErrClosedPipe) {
		t.Errorf("a write after Close: %v", err)
	}
	if err := Serve(server, theirs); !errors.Is(err, http.ErrServerClosed) {
		t.Errorf("a closed server took a connection: %v", err)
	}
}

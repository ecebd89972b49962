package wire

import (
	"bytes"
	"net"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestOnlyTheTokenOpensASession(t *testing.T) {
	for token, want := range map[string]bool{"right": true, "wrong": false, "": false} {
		worker, runtime := net.Pipe()
		accepted := make(chan bool)
		go func() {
			_, err := Accept(runtime, "right")
			accepted <- err == nil
		}()
		_, err := Dial(t.Context(), worker, token)
		if got := <-accepted; got != want || (err == nil) != want {
			t.Errorf("token %q: accepted %v, dial error %v", token, got, err)
		}
		worker.Close()
	}
}

func TestAnyBytesSurvive(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		want := []Raw{Raw(rapid.SliceOf(rapid.Byte()).Draw(t, "path"))}
		var buf bytes.Buffer
		var got Request
		if err := NewWriter(&buf).JSON(TypeRequest, Request{Paths: want}); err != nil {
			t.Fatal(err)
		}
		if err := NewReader(&buf, MaxReply).JSON(TypeRequest, &got); err != nil || !slices.Equal(got.Paths, want) {
			t.Fatalf("got %q, %v", got.Paths, err)
		}
	})
}

func TestValidPathsAreTheCleanLocalOnes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		p := strings.Join(rapid.SliceOf(rapid.SampledFrom([]string{"a", ".", "..", "/", "\xff"})).Draw(t, "parts"), "")
		if want := filepath.IsLocal(p) && path.Clean(p) == p && p != "."; ValidPath(p) != want {
			t.Fatalf("ValidPath(%q) is not %v", p, want)
		}
	})
}

package client

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"
)

func TestAnArtifactOutlastsAHangUp(t *testing.T) {
	const content = "the first half, and the second"
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Range") != "" {
			http.ServeContent(w, r, "", time.Time{}, strings.NewReader(content))
			return
		}
		w.Header().Set("Content-Length", fmt.Sprint(len(content)))
		fmt.Fprint(w, content[:15])
	}))
	defer server.Close()
	artifact, err := New(server.URL, "").Artifact(t.Context(), "run", "name")
	if err != nil {
		t.Fatal(err)
	}
	defer artifact.Close()
	if got, err := io.ReadAll(artifact); err != nil || string(got) != content {
		t.Fatalf("%q, %v", got, err)
	}
}

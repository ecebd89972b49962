package source

import (
	"archive/zip"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/drydock/drydock/internal/git/gittest"
	"github.com/drydock/drydock/pkg/order"
)

func TestListsThatWouldFillMemoryAreRefused(t *testing.T) {
	w := newWorld(t)
	url := gittest.Serve(t, http.HandlerFunc(func(rw http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/a.zip" {
			for i := range maxListing / 1000 {
				fmt.Fprintf(rw, "%s\trefs/tags/%01000d\n", strings.Repeat("a", 40), i)
			}
			return
		}
		archive := zip.NewWriter(rw)
		defer archive.Close()
		for range maxZipEntries + 10_000 {
			_, _ = archive.CreateRaw(&zip.FileHeader{Name: "a"})
		}
	}))
	w.refuses(order.Source{Type: order.SourceURL, URL: url + "/a.zip"}, "url", "tar.gz")
	w.refuses(order.Source{Type: order.SourceGit, Repository: url + "/r", Branch: "b"}, "repository", "branches and tags")
}

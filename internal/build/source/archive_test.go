package source

import (
	"archive/tar"
	"archive/zip"
	"bufio"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/drydock/drydock/internal/git/gittest"
	"github.com/drydock/drydock/pkg/order"
)

// tarOf takes entries written name=content, name->target, name=>hardlink, name/ or name|.
func tarOf(entries ...string) []byte {
	var out bytes.Buffer
	w := tar.NewWriter(&out)
	check(w.WriteHeader(&tar.Header{Typeflag: tar.TypeXGlobalHeader, Name: "pax_global_header", PAXRecords: map[string]string{"comment": "x"}}))
	for _, e := range entries {
		h, content := tar.Header{Name: e, Typeflag: tar.TypeDir, Mode: 0o644}, ""
		if name, target, ok := strings.Cut(e, "->"); ok {
			h.Name, h.Linkname, h.Typeflag = name, target, tar.TypeSymlink
		} else if name, target, ok := strings.Cut(e, "=>"); ok {
			h.Name, h.Linkname, h.Typeflag = name, target, tar.TypeLink
		} else if h.Name, content, ok = strings.Cut(e, "="); ok {
			h.Typeflag, h.Size = tar.TypeReg, int64(len(content))
		} else if strings.HasSuffix(e, "|") {
			h.Typeflag = tar.TypeFifo
		}
		check(w.WriteHeader(&h))
		must(io.WriteString(w, content))
	}
	check(w.Close())
	return out.Bytes()
}

func gzipOf(data []byte) []byte {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	must(w.Write(data))
	check(w.Close())
	return out.Bytes()
}

func zipOf(entries ...string) []byte {
	var out bytes.Buffer
	w := zip.NewWriter(&out)
	for _, e := range entries {
		name, content, _ := strings.Cut(e, "=")
		must(io.WriteString(must(w.Create(name)), content))
	}
	check(w.Close())
	return out.Bytes()
}

func (w *world) archive(data []byte) order.Source {
	url := gittest.Serve(w.t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(data) }))
	return order.Source{Type: order.SourceURL, URL: url + "/a"}
}

func TestArchives(t *testing.T) {
	w := newWorld(t)
	for want, data := range map[string][]byte{
		"a=2 b/c=1 h=1 l->b/c": gzipOf(tarOf("._top=", "./top/", "./top/a=old", "top/a=2", "top/b/c=1", "top/h=>top/b/c", "top/l->b/c", "top/.git/config=x")),
		"one/a=1 two/b=2":      tarOf("one/a=1", "two/b=2"),
		"only=1":               tarOf("only=1"),
		"a=x\n b/\"c\"=x\r\n":  zipOf("__MACOSX/top/._a=", `top\`, `top\a=x`+"\n", `top\b\"c"=x`+"\r\n", "top/.gitattributes=* text eol=crlf", "top/.gitignore=a"),
	} {
		equal(t, "files", w.get(w.archive(data)).files(), want)
	}
	equal(t, "commit in another format", w.get(w.archive(zipOf("x/a=1"))).Checkout.Commit, w.get(w.archive(tarOf("a=1"))).Checkout.Commit)
}

func TestBadArchives(t *testing.T) {
	good := tarOf("a="+strings.Repeat("x", 2000), "b=2")
	zeros := strings.Repeat("\x00", 2<<20)
	for name, c := range map[string]struct {
		data        []byte
		field, word string
	}{
		"parent":            {tarOf("a/../../b=1"), "url", "outside"},
		"absolute":          {tarOf("/a=1"), "url", "outside"},
		"backslashes":       {zipOf(`..\a=1`), "url", "outside"},
		"drive":             {zipOf(`C:\a=1`), "url", "outside"},
		"through a symlink": {tarOf("l->..", "l/a=1"), "url", "through the symlink"},
		"hard link":         {tarOf("a=>../b"), "url", "outside"},
		"file and folder":   {tarOf("a=1", "a/b=2"), "url", "both"},
		"pipe":              {tarOf("p|"), "url", "pipe"},
		"no files":          {tarOf("d/"), "url", "no files"},
		"login page":        {[]byte("\n<!DOCTYPE html>"), "url", "login page"},
		"nothing":           {nil, "url", "not a zip"},
		"cut in a file":     {good[:2000], "url", "truncated"},
		"cut between files": {good[:len(good)-2048], "url", "truncated"},
		"cut gzip":          {gzipOf(good)[:len(gzipOf(good))-4], "url", "truncated"},
		"cut zip":           {zipOf("a=1")[:50], "url", "truncated"},
		"large download":    {tarOf("a=" + zeros), "limits.disk", "MiB"},
		"large tar.gz":      {gzipOf(tarOf("a=" + zeros)), "limits.disk", "MiB"},
		"large zip":         {zipOf("a=" + zeros), "limits.disk", "MiB"},
		"many links":        {gzipOf(tarOf("a="+zeros[:600<<10], "b=>a")), "limits.disk", "MiB"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.maxBytes = 1 << 20
			w.refuses(w.archive(c.data), c.field, c.word)
			w.cacheIsEmpty()
		})
	}
}

func TestArchiveChecksumAndAddress(t *testing.T) {
	w := newWorld(t)
	data := tarOf("a=1")
	sum := fmt.Sprintf("%x", sha256.Sum256(data))
	s := w.archive(data)
	s.SHA256 = strings.Repeat("0", 64)
	w.refuses(s, "sha256", sum)
	s.SHA256, s.Format = sum, "zip"
	w.refuses(s, "format", "is a tar")
	s.Format = ""
	w.refuses(order.Source{Type: order.SourceURL, URL: gittest.Serve(t, http.RedirectHandler(s.URL, http.StatusFound))}, "url", "DRYDOCK_ALLOW_PRIVATE")
	w.refuses(order.Source{Type: order.SourceURL, URL: "file:///a.tar"}, "url", "https")
	w.cacheIsEmpty()

	s.URL = strings.Replace(s.URL, "//", "//me:SECRET@", 1) + "?ref=v1&private_token=SECRET"
	if text := string(must(json.Marshal(w.get(s).resolved))) + w.log.String(); strings.Contains(text, "SECRET") || !strings.Contains(text, "ref=v1") {
		t.Errorf("got %s", text)
	}
	s.URL = gittest.Serve(t, http.NotFoundHandler())
	equal(t, "files from the cache", w.get(s).files(), "a=1")
	s.SHA256 = ""
	w.refuses(s, "url", "404")
}

func FuzzUnpack(f *testing.F) {
	f.Add(tarOf("t/a=1", "t/l->a", "t/h=>t/a"), false)
	f.Add(zipOf(`t\a=1`, "b/"), true)
	f.Fuzz(func(t *testing.T, data []byte, isZip bool) {
		im := &importer{out: bufio.NewWriter(io.Discard), files: map[string]imported{}}
		if unpack(t.Context(), im, bytes.NewReader(data), int64(len(data)), map[bool]string{true: formatZip, false: formatTar}[isZip], 1<<20) != nil {
			return
		}
		for name := range im.files {
			if !filepath.IsLocal(name) || slices.Contains(strings.Split(strings.ToLower(name), "/"), ".git") {
				t.Errorf("%q was let in", name)
			}
		}
	})
}

package kit

import (
	"bytes"
	"compress/gzip"
	"crypto/sha512"
	"encoding/base64"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/drydock/drydock/internal/base/dircache"
	"github.com/drydock/drydock/internal/build/mirrors"
	"github.com/drydock/drydock/internal/sandbox"
	"github.com/drydock/drydock/internal/sandbox/egress"
	"github.com/drydock/drydock/internal/testkit/registrytest"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestAKitComesOnceFromTheUsersMirrorAndIsChecked(t *testing.T) {
	var tarball bytes.Buffer
	compressed := gzip.NewWriter(&tarball)
	_, _ = compressed.Write(registrytest.Layer("package/dist/tool=#!/bin/sh\necho works"))
	must(t, compressed.Close())
	var downloads atomic.Int32
	mirror := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/npm/@maker/tool/-/tool-1.2.3.tgz" || r.Header.Get("Authorization") != "Bearer made-up" {
			http.NotFound(w, r)
			return
		}
		downloads.Add(1)
		_, _ = w.Write(tarball.Bytes())
	}))
	defer mirror.Close()
	home := t.TempDir()
	t.Setenv("HOME", home)
	t.Setenv("npm_config_userconfig", filepath.Join(home, ".npmrc"))
	t.Setenv("CONDA_CHANNEL_ALIAS", mirror.URL+"/conda/")
	npmrc := "@maker:registry=" + mirror.URL + "/npm/\n" + strings.TrimPrefix(mirror.URL, "http:") + "/npm/:_authToken=made-up\n"
	must(t, os.WriteFile(filepath.Join(home, ".npmrc"), []byte(npmrc), 0o600))
	settings, err := mirrors.Learn()
	must(t, err)
	guard, err := egress.NewGuard(nil)
	must(t, err)
	store := Store{Cache: dircache.Cache{Dir: t.TempDir()}, Guard: guard, Mirrors: settings, Logf: t.Logf}
	get := func(integrity string, script bool) (*dircache.Entry, error) {
		build := Build{Package: Package{"@maker/tool", "1.2.3", integrity}, Entry: "dist/tool", Script: script}
		fitted, err := Kit{Program: "tool", Builds: map[sandbox.Platform]Build{{}: build}}.Fit(AMD64)
		must(t, err)
		return store.Get(t.Context(), fitted)
	}

	sum := sha512.Sum512(tarball.Bytes())
	published := "sha512-" + base64.StdEncoding.EncodeToString(sum[:])
	for range 2 {
		entry, err := get(published, false)
		must(t, err)
		output, err := exec.Command(filepath.Join(entry.Dir, "bin/tool")).Output()
		if string(output) != "works\n" || downloads.Load() != 1 {
			t.Errorf("got %q after %d downloads: %v", output, downloads.Load(), err)
		}
		must(t, entry.Close())
	}
	if _, err := get("sha512-another", false); err == nil || !strings.Contains(err.Error(), "is not the one that was published") {
		t.Errorf("a tarball with another digest: %v", err)
	}
	if _, err := get(published, true); err == nil || !strings.Contains(err.Error(), ".conda: "+mirror.Listener.Addr().String()+" answered 404") {
		t.Errorf("a Node that the mirror lacks: %v", err)
	}
}

func TestFit(t *testing.T) {
	k := Kit{Builds: map[sandbox.Platform]Build{AMD64: {Entry: "glibc"}, {Arch: "amd64"}: {Entry: "any", Script: true}}}
	if f, _ := k.Fit(AMD64); f.Entry != "glibc" {
		t.Errorf("the closest build did not win: %+v", f)
	}
	if f, _ := k.Fit(AMD64Musl); f.Entry != "any" || len(f.Needs) != 1 || f.Needs[0].Path != "node" {
		t.Errorf("with no Node of its own it must ask for the image's: %+v", f)
	}
	if _, err := k.Fit(sandbox.Platform{Arch: "arm64"}); err == nil || !strings.Contains(err.Error(), "arm64 with no C library") {
		t.Errorf("got %v", err)
	}
}

package blob

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/drydock/drydock/internal/testkit/backing"
)

// behind opens a store through a proxy, which calls before with each request and then passes it on.
func behind(t *testing.T, minio *backing.Service, before func(*http.Request)) *S3 {
	pass := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: minio.Address})
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		before(r)
		pass.ServeHTTP(w, r)
	}))
	t.Cleanup(proxy.Close)
	s, err := OpenS3(t.Context(), strings.Replace(minio.URL, minio.Address, proxy.Listener.Addr().String(), 1))
	if err != nil {
		t.Fatal(err)
	}
	s.fresh = 0
	return s
}

func TestABlobThatIsReusedWhileItIsCollectedStays(t *testing.T) {
	ctx, minio := t.Context(), backing.MinIO(t)
	deciding, resume := make(chan struct{}), make(chan struct{})
	letDelete := sync.OnceFunc(func() { close(resume) })
	collector := behind(t, minio, func(r *http.Request) {
		if r.Method == http.MethodDelete && !strings.Contains(r.URL.Path, noticePrefix) {
			close(deciding)
			<-resume
		}
	})
	lookups := 0
	worker := behind(t, minio, func(r *http.Request) {
		if r.URL.Query().Has("prefix") {
			if lookups++; lookups == 2 { // It has seen the collector, and waits for it.
				letDelete()
			}
		}
	})
	ref, err := Save(ctx, worker, strings.NewReader("content"))
	if err != nil {
		t.Fatal(err)
	}
	key, cutoff := Key(ref.SHA256), time.Now().Add(time.Hour)
	var collecting sync.WaitGroup
	collecting.Go(func() {
		if _, err := collector.Expire(ctx, key, cutoff); err != nil {
			t.Error(err)
		}
	})
	<-deciding
	if removed, err := behind(t, minio, func(*http.Request) {}).Expire(ctx, key, cutoff); removed || err != nil {
		t.Errorf("a second collector removed it too: %v, %v", removed, err)
	}
	_, err = Save(ctx, worker, strings.NewReader("content"))
	letDelete()
	collecting.Wait()
	if _, statErr := worker.Stat(ctx, key); errors.Join(err, statErr) != nil {
		t.Errorf("saving it again: %v; afterwards: %v", err, statErr)
	}
}

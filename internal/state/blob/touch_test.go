package blob

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
)

// Google Cloud Storage has multipart uploads, and no copying of a part.
func TestTouchOnAStoreThatCannotCopyParts(t *testing.T) {
	for size, triesParts := range map[int]bool{7: false, maxPlainCopy: false, maxPlainCopy + 1: true} {
		var whole, parts atomic.Bool
		store := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			answer := "<ListBucketResult/>"
			switch query := r.URL.Query(); {
			case r.Method == http.MethodHead:
				w.Header().Set("Content-Length", strconv.Itoa(size))
				w.Header().Set("Last-Modified", "Mon, 02 Jan 2006 15:04:05 GMT")
				w.Header().Set("ETag", `"1"`)
			case query.Has("uploads"):
				answer = "<InitiateMultipartUploadResult><UploadId>1</UploadId></InitiateMultipartUploadResult>"
			case query.Has("partNumber"):
				parts.Store(true)
				w.WriteHeader(http.StatusBadRequest)
				answer = "<Error><Code>NotImplemented</Code></Error>"
			case r.Header.Get("X-Amz-Copy-Source") != "":
				whole.Store(true)
				answer = "<CopyObjectResult><ETag>1</ETag></CopyObjectResult>"
			}
			_, _ = io.WriteString(w, answer)
		}))
		defer store.Close()
		s, err := OpenS3(t.Context(), strings.Replace(store.URL, "http://", "s3://key:secret@", 1)+"/bucket?tls=false&region=auto")
		if err != nil {
			t.Fatal(err)
		}
		if err := s.Touch(t.Context(), "old"); err != nil || !whole.Load() || parts.Load() != triesParts {
			t.Errorf("%d bytes: copied whole is %v, and in parts %v: %v", size, whole.Load(), parts.Load(), err)
		}
	}
}

package egress

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"strings"
)

const maxBatchBytes = 4 << 20

// isDownload reports whether r only reads. A few reading protocols use POST; each is known by its
// path and its media type together, since an API may well take a file name for a path's last part.
func isDownload(r *http.Request) bool {
	for _, name := range []string{"Upgrade", "X-Http-Method-Override", "X-Http-Method", "X-Method-Override"} {
		if r.Header.Get(name) != "" {
			return false
		}
	}
	path, query := r.URL.Path, r.URL.Query()
	if r.Method == http.MethodGet || r.Method == http.MethodHead {
		return r.ContentLength == 0 && !query.Has("_method") && !strings.Contains(r.URL.RawQuery, "receive-pack") &&
			query.Get("service") != "git-receive-pack"
	}
	if r.Method != http.MethodPost || r.URL.RawQuery != "" || mayLeavePath(path) || len(r.Header["Content-Type"]) > 1 {
		return false
	}
	mediaType, _, _ := strings.Cut(r.Header.Get("Content-Type"), ";")
	forgeAPI := strings.HasPrefix(r.Host, "api.") || strings.HasPrefix(strings.TrimLeft(path, "/"), "api/")
	switch {
	case forgeAPI || r.URL.RawPath != "":
		return false
	case strings.HasSuffix(path, "/git-upload-pack"):
		return mediaType == "application/x-git-upload-pack-request"
	case strings.HasSuffix(path, "/objects/batch"):
		return mediaType == "application/vnd.git-lfs+json" && isLFSDownload(r)
	}
	_, audit, _ := strings.Cut(path, "/-/npm/v1/security/")
	return audit == "advisories/bulk" || audit == "audits" || audit == "audits/quick"
}

// isLFSDownload reads a batch request. One that passes is sent on as it was understood here, so
// that a second "operation" cannot mean something else to the server.
func isLFSDownload(r *http.Request) bool {
	data, err := io.ReadAll(io.LimitReader(r.Body, maxBatchBytes))
	r.Body = readCloser{io.MultiReader(bytes.NewReader(data), r.Body), r.Body}
	var batch struct {
		Operation string          `json:"operation"`
		Objects   json.RawMessage `json:"objects"`
		Transfers json.RawMessage `json:"transfers,omitempty"`
		Ref       json.RawMessage `json:"ref,omitempty"`
		HashAlgo  string          `json:"hash_algo,omitempty"`
	}
	if err != nil || r.Header.Get("Content-Encoding") != "" || json.Unmarshal(data, &batch) != nil || batch.Operation != "download" {
		return false
	}
	if data, err = json.Marshal(batch); err != nil {
		return false
	}
	r.Body, r.ContentLength, r.TransferEncoding = readCloser{bytes.NewReader(data), r.Body}, int64(len(data)), nil
	return true
}

type readCloser struct {
	io.Reader
	io.Closer
}

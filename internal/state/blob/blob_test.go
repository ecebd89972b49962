package blob

import (
	"bytes"
	"errors"
	"io"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/drydock/drydock/internal/testkit/backing"
)

func TestDir(t *testing.T) { contract(t, Dir(t.TempDir())) }

func TestS3(t *testing.T) {
	ctx, minio := t.Context(), backing.MinIO(t)
	whole, err := OpenS3(ctx, minio.URL)
	if err != nil {
		t.Fatal(err)
	}
	s, err := OpenS3(ctx, strings.Replace(minio.URL, "?", "/a/prefix?", 1))
	if err = errors.Join(err, whole.Put(ctx, "a/prefixed", strings.NewReader("another's"))); err != nil {
		t.Fatal(err)
	}
	contract(t, s)

	large := bytes.Repeat([]byte("0123456789"), partSize/4)
	ref, err := Save(ctx, s, bytes.NewReader(large))
	if err != nil {
		t.Fatal(err)
	}
	for _, size := range []int64{ref.Size, maxPlainCopy + 1} { // Whole, and in parts.
		if err := s.rewrite(ctx, Key(ref.SHA256), size); err != nil {
			t.Fatal(err)
		}
	}
	r, err := Read(ctx, s, ref.SHA256)
	if err != nil {
		t.Fatal(err)
	}
	defer r.Close()
	minio.Kill()
	minio.Start()
	if n, err := io.Copy(io.Discard, r); err != nil || n != ref.Size {
		t.Errorf("read %d of %d bytes across a restart: %v", n, ref.Size, err)
	}
}

func TestABadURLIsNotQuoted(t *testing.T) {
	for _, url := range []string{"https://k:hunter2@host/b", "s3://k:hunter2@host", "s3://k:hunter2/x@host/b", "s3://k:hunter2@host/b?ssl=1", "s3://k:hunter2@host/b?tls=maybe"} {
		if _, err := OpenS3(t.Context(), url); !errors.Is(err, ErrBadURL) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: %v", url, err)
		}
	}
}

func contract(t *testing.T, s Store) {
	ctx := t.Context()
	ref, err := Save(ctx, s, strings.NewReader("content"))
	if err != nil || ref.Size != 7 {
		t.Fatal(ref, err)
	}
	key := Key(ref.SHA256)
	for _, size := range []int{4, partSize + 4} {
		if err := s.Put(ctx, key, io.MultiReader(bytes.NewReader(make([]byte, size)), iotest.ErrReader(io.ErrUnexpectedEOF))); !errors.Is(err, io.ErrUnexpectedEOF) {
			t.Errorf("an upload that broke after %d bytes: %v", size, err)
		}
	}
	if info, err := s.Stat(ctx, key); err != nil || info.Size != 7 || info.Modified.IsZero() {
		t.Errorf("stat: %+v, %v", info, err)
	}
	for _, content := range []string{"", "seek in this"} {
		err := s.Put(ctx, "other", strings.NewReader(content))
		r, openErr := s.Open(ctx, "other")
		if err := errors.Join(err, openErr); err != nil {
			t.Fatal(err)
		}
		if err := errors.Join(iotest.TestReader(r, []byte(content)), r.Close(), s.Delete(ctx, "other")); err != nil {
			t.Error(err)
		}
	}
	if _, err := s.Open(ctx, "other"); !errors.Is(err, ErrNotFound) {
		t.Errorf("open what was deleted: %v", err)
	}
	var got strings.Builder
	if err := Copy(ctx, s, ref.SHA256, &got); err != nil || got.String() != "content" {
		t.Errorf("read %q, %v", &got, err)
	}
	if err := s.Put(ctx, "old", strings.NewReader("")); err != nil {
		t.Fatal(err)
	}
	for _, cutoff := range []time.Duration{-time.Hour, time.Hour} {
		if removed, err := s.Expire(ctx, "old", time.Now().Add(cutoff)); err != nil || removed != (cutoff > 0) {
			t.Errorf("with a cutoff of %v, removed is %v: %v", cutoff, removed, err)
		}
	}
	var keys []string
	for info, err := range s.List(ctx, ".") {
		if keys = append(keys, info.Key); err != nil {
			t.Fatal(err)
		}
	}
	if len(keys) != 1 || keys[0] != key {
		t.Errorf("listed %q", keys)
	}
	if err := errors.Join(s.Put(ctx, key, strings.NewReader("altered")), Copy(ctx, s, ref.SHA256, io.Discard)); err == nil || !strings.Contains(err.Error(), "damaged") {
		t.Errorf("altered content was read with the error %v", err)
	}
	if err := errors.Join(s.Delete(ctx, key), s.Delete(ctx, key)); err != nil || !errors.Is(s.Touch(ctx, key), ErrNotFound) {
		t.Errorf("delete: %v", err)
	}
	if err := s.Put(ctx, "../outside", strings.NewReader("")); err == nil {
		t.Error("a key left the directory")
	}
}

package blob_test

import (
	"errors"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/drydock/drydock/pkg/blob"
)

func TestDir(t *testing.T) {
	ctx, s := t.Context(), blob.Dir(t.TempDir())
	ref, err := blob.Save(ctx, s, strings.NewReader("content"))
	if err != nil || ref.Size != 7 {
		t.Fatal(ref, err)
	}
	key := blob.Key(ref.SHA256)
	if err := s.Put(ctx, key, io.MultiReader(strings.NewReader("half"), iotest.ErrReader(io.ErrClosedPipe))); err == nil {
		t.Error("a broken upload was stored")
	}
	var got strings.Builder
	if err := blob.Copy(ctx, s, ref.SHA256, &got); err != nil || got.String() != "content" {
		t.Errorf("read %q, %v", &got, err)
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
	if err := errors.Join(s.Put(ctx, key, strings.NewReader("altered")), blob.Copy(ctx, s, ref.SHA256, io.Discard)); err == nil || !strings.Contains(err.Error(), "damaged") {
		t.Errorf("altered content was read with the error %v", err)
	}
	if err := errors.Join(s.Delete(ctx, key), s.Delete(ctx, key)); err != nil || !errors.Is(s.Touch(ctx, key), blob.ErrNotFound) {
		t.Errorf("delete: %v", err)
	}
	if err := s.Put(ctx, "../outside", strings.NewReader("")); err == nil {
		t.Error("a key left the directory")
	}
}

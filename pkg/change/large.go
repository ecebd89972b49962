package change

import (
	"compress/zlib"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/drydock/drydock/pkg/git"
)

// maxHeld is the largest file that is held in memory to be committed. A larger one goes by way of the disk.
const maxHeld = 8 << 20

// storeBlob stores a file's content in r, or its pointer if it is in LFS, and returns the blob's id.
func (k *committer) storeBlob(r *repository, f File) (id string, err error) {
	inLFS := k.filters[f.Path] == LFS
	content, err := k.Read(f.New, maxHeld)
	switch {
	case errors.Is(err, ErrTooLarge) && inLFS:
		content, err = k.largePointer(f.New.ID)
	case errors.Is(err, ErrTooLarge):
		return f.New.ID, k.storeLarge(r, f.New.ID)
	case err == nil && inLFS:
		if pointer, ok := PointerFor(content); ok {
			content = pointer.Bytes()
		}
	}
	if err != nil {
		return "", err
	}
	blob := k.format.Object("blob", content)
	return blob.ID, k.store(r, blob)
}

func (k *committer) largePointer(id string) (pointer []byte, err error) {
	err = k.bench.objects.stream(id, func(size int64, content io.Reader) error {
		sum := sha256.New()
		_, err := io.Copy(sum, content)
		pointer = git.Pointer{SHA256: hex.EncodeToString(sum.Sum(nil)), Size: size}.Bytes()
		return err
	})
	return pointer, err
}

func (k *committer) storeLarge(r *repository, id string) error {
	if r.known[id] {
		return nil
	}
	r.known[id] = true
	loose, err := os.CreateTemp(k.bench.dir, "loose-")
	if err != nil {
		return err
	}
	defer os.Remove(loose.Name())
	defer loose.Close()
	err = k.bench.objects.stream(id, func(size int64, content io.Reader) error {
		packed, _ := zlib.NewWriterLevel(loose, zlib.BestSpeed) // The level is valid.
		fmt.Fprintf(packed, "blob %d\x00", size)                // An error shows in the next write.
		if _, err := io.Copy(packed, content); err != nil {
			return err
		}
		return packed.Close()
	})
	if err != nil {
		return err
	}
	return k.copy(r.path("objects/"+id[:2]+"/"+id[2:]), loose.Name())
}

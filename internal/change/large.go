package change

import (
	"bytes"
	"compress/zlib"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/drydock/drydock/internal/git"
)

// maxHeld is the largest file that is held in memory. A larger one goes by way of the disk.
const maxHeld = 8 << 20

// Use is Read for a file of any size. The content can be read until use returns.
func (c *Change) Use(e Entry, use func(content *io.SectionReader) error) error {
	held, err := c.Read(e, maxHeld)
	if err == nil {
		return use(io.NewSectionReader(bytes.NewReader(held), 0, int64(len(held))))
	}
	if !errors.Is(err, ErrTooLarge) {
		return err
	}
	file, err := os.CreateTemp(c.bench.dir, "large-")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	defer file.Close()
	size, err := c.copyTo(file, e)
	if err != nil {
		return err
	}
	return use(io.NewSectionReader(file, 0, size))
}

func (c *Change) copyTo(w io.Writer, e Entry) (size int64, err error) {
	err = c.bench.objects.stream(e.ID, func(_ int64, content io.Reader) error {
		size, err = io.Copy(w, content)
		return err
	})
	return size, err
}

// LFSPointer returns what git commits for a file that LFS keeps. ok is false if that is the content itself.
func (c *Change) LFSPointer(e Entry) (pointer git.Pointer, ok bool, err error) {
	content, err := c.Read(e, git.MaxPointerSize)
	if !errors.Is(err, ErrTooLarge) {
		pointer, ok = PointerFor(content)
		return pointer, ok, err
	}
	sum := sha256.New()
	size, err := c.copyTo(sum, e)
	return git.Pointer{SHA256: hex.EncodeToString(sum.Sum(nil)), Size: size}, err == nil, err
}

// storeBlob stores a file's content in r, or its pointer if it is in LFS, and returns the blob's id.
func (k *committer) storeBlob(r *repository, f File) (id string, err error) {
	content, err := k.committed(f)
	if errors.Is(err, ErrTooLarge) {
		return f.New.ID, k.storeLarge(r, f.New.ID)
	}
	if err != nil {
		return "", err
	}
	blob := k.format.Object("blob", content)
	return blob.ID, k.store(r, blob)
}

func (k *committer) committed(f File) ([]byte, error) {
	if k.filters[f.Path] == LFS {
		pointer, ok, err := k.LFSPointer(f.New)
		if ok || err != nil {
			return pointer.Bytes(), err
		}
	}
	return k.Read(f.New, maxHeld)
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

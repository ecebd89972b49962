package blob

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"hash"
	"io"
	"regexp"

	"github.com/drydock/drydock/internal/base/digest"
)

// ContentPrefix is the directory of the blobs that are named by their digest.
const ContentPrefix = "sha256"

// ErrDamaged is returned, wrapped, for content that does not match its digest.
var ErrDamaged = errors.New("it is damaged: its content has another digest")

var digestPattern = regexp.MustCompile(`^[0-9a-f]{64}$`)

// Ref names a blob by its content. The zero Ref names nothing.
type Ref = digest.Ref

// Key returns where the content with this SHA-256, in hex, is stored.
func Key(digest string) string { return ContentPrefix + "/" + digest }

// Save stores the whole of r under its digest. Content that is already there is not written again.
func Save(ctx context.Context, s Store, r io.ReadSeeker) (Ref, error) {
	if _, err := r.Seek(0, io.SeekStart); err != nil {
		return Ref{}, fmt.Errorf("rewind blob: %w", err)
	}
	h := sha256.New()
	size, err := io.Copy(h, r)
	if err != nil {
		return Ref{}, fmt.Errorf("digest blob: %w", err)
	}
	ref := Ref{SHA256: hex.EncodeToString(h.Sum(nil)), Size: size}
	if err := s.Touch(ctx, Key(ref.SHA256)); !errors.Is(err, ErrNotFound) {
		return ref, err
	}
	if _, err := r.Seek(0, io.SeekStart); err != nil {
		return Ref{}, fmt.Errorf("rewind blob: %w", err)
	}
	return ref, s.Put(ctx, Key(ref.SHA256), io.LimitReader(r, size))
}

// SaveJSON stores v, encoded as JSON, under its digest.
func SaveJSON(ctx context.Context, s Store, v any) (Ref, error) {
	data, err := json.Marshal(v)
	if err != nil {
		return Ref{}, fmt.Errorf("encode blob: %w", err)
	}
	return Save(ctx, s, bytes.NewReader(data))
}

// PutJSON stores v, encoded as JSON, under a key of the caller's.
func PutJSON(ctx context.Context, s Store, key string, v any) error {
	data, err := json.Marshal(v)
	if err != nil {
		return fmt.Errorf("encode blob: %w", err)
	}
	return s.Put(ctx, key, bytes.NewReader(data))
}

// Read opens the content with this digest. The reader fails at its end if the content was damaged.
func Read(ctx context.Context, s Store, digest string) (io.ReadCloser, error) {
	if !digestPattern.MatchString(digest) {
		return nil, fmt.Errorf("%q is not a digest: %w", digest, ErrNotFound)
	}
	r, err := s.Open(ctx, Key(digest))
	if err != nil {
		return nil, err
	}
	return Verify(r, digest), nil
}

// Verify returns a reader of r that fails at its end, with ErrDamaged, unless r had this digest.
func Verify(r io.ReadCloser, digest string) io.ReadCloser {
	return &verified{ReadCloser: r, hash: sha256.New(), want: digest}
}

// Copy writes the content with this digest to w.
func Copy(ctx context.Context, s Store, digest string, w io.Writer) error {
	r, err := Read(ctx, s, digest)
	if err != nil {
		return err
	}
	defer r.Close()
	_, err = io.Copy(w, r)
	return err
}

// ReadJSON decodes the content with this digest into v.
func ReadJSON(ctx context.Context, s Store, digest string, v any) error {
	var data bytes.Buffer
	if err := Copy(ctx, s, digest, &data); err != nil {
		return err
	}
	if err := json.Unmarshal(data.Bytes(), v); err != nil {
		return fmt.Errorf("decode blob %s: %w", digest, err)
	}
	return nil
}

type verified struct {
	io.ReadCloser
	hash hash.Hash
	want string
}

func (v *verified) Read(p []byte) (int, error) {
	n, err := v.ReadCloser.Read(p)
	v.hash.Write(p[:n])
	if errors.Is(err, io.EOF) && hex.EncodeToString(v.hash.Sum(nil)) != v.want {
		return n, fmt.Errorf("blob %s: %w", v.want, ErrDamaged)
	}
	return n, err
}

package checkpoint

import (
	"bytes"
	"context"
	"crypto/aes"
	"crypto/cipher"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"math/rand/v2"
	"sync"

	"github.com/klauspost/compress/zstd"
	"golang.org/x/sync/errgroup"

	"github.com/drydock/drydock/internal/state/blob"
)

// A step is cut into pieces at places that its content chooses, so an edit changes only the pieces around
// it. A piece is an IV, and then its bytes compressed with zstd and encrypted with AES-CTR. The IV is a MAC
// of what it encrypts, so within one checkpoint the same bytes give the same blob, which is stored once.
const (
	minPiece = 64 << 10
	maxPiece = 1 << 20
	// cutBits of the rolling hash are zero at a cut, which comes on average 128 KiB after minPiece.
	cutBits = 17
	// inFlight pieces travel at once, since each is a request.
	inFlight = 16
)

var packer = sync.OnceValues(func() (*zstd.Encoder, error) {
	return zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(4), zstd.WithWindowSize(maxPiece))
})

func mac(key, data []byte) []byte {
	h := hmac.New(sha256.New, key)
	h.Write(data)
	return h.Sum(nil)
}

func seal(key, plain []byte) ([]byte, error) {
	encoder, err := packer()
	if err != nil {
		return nil, err
	}
	block, err := aes.NewCipher(key)
	if err != nil {
		return nil, err
	}
	sealed := encoder.EncodeAll(plain, make([]byte, aes.BlockSize, aes.BlockSize+len(plain)/2))
	iv, content := sealed[:aes.BlockSize], sealed[aes.BlockSize:]
	copy(iv, mac(mac(key, []byte("iv")), content))
	cipher.NewCTR(block, iv).XORKeyStream(content, content)
	return sealed, nil
}

// unseal has decoder read a piece.
func unseal(key []byte, sealed io.Reader, decoder *zstd.Decoder) error {
	block, err := aes.NewCipher(key)
	if err != nil {
		return err
	}
	iv := make([]byte, aes.BlockSize)
	if _, err := io.ReadFull(sealed, iv); err != nil {
		return fmt.Errorf("read a piece's IV: %w", err)
	}
	return decoder.Reset(cipher.StreamReader{S: cipher.NewCTR(block, iv), R: sealed})
}

// cutter stores what is written to it as pieces.
type cutter struct {
	ctx     context.Context
	copier  *Copier
	storing *errgroup.Group
	gear    [256]uint64 // It comes from the key, so that pieces' sizes do not give a known file away.

	pending []byte
	hash    uint64
	digests []*string // Each is set once its piece is stored.
}

func (c *Copier) newCutter(ctx context.Context) *cutter {
	w := &cutter{copier: c}
	w.storing, w.ctx = errgroup.WithContext(ctx)
	w.storing.SetLimit(inFlight)
	random := rand.NewChaCha8([32]byte(mac(c.Key, []byte("gear"))))
	for i := range w.gear {
		w.gear[i] = random.Uint64()
	}
	return w
}

func (w *cutter) Write(p []byte) (int, error) {
	start, hash := 0, w.hash
	for i, b := range p {
		hash = hash<<1 + w.gear[b]
		if size := len(w.pending) + i + 1 - start; size >= minPiece && hash>>(64-cutBits) == 0 || size >= maxPiece {
			w.pending = append(w.pending, p[start:i+1]...)
			w.cut()
			start = i + 1
		}
	}
	w.pending, w.hash = append(w.pending, p[start:]...), hash
	return len(p), context.Cause(w.ctx)
}

// cut ends a piece here.
func (w *cutter) cut() {
	if len(w.pending) == 0 {
		return
	}
	plain, digest := w.pending, new(string)
	w.pending, w.digests = nil, append(w.digests, digest)
	w.storing.Go(func() error {
		sealed, err := seal(w.copier.Key, plain)
		if err != nil {
			return err
		}
		sum := sha256.Sum256(sealed)
		*digest = hex.EncodeToString(sum[:])
		if w.copier.dirPieces[*digest] || w.copier.boxPieces[*digest] {
			return nil
		}
		_, err = blob.Save(w.ctx, w.copier.Store, bytes.NewReader(sealed))
		return err
	})
}

// finish returns the pieces' digests, once all are stored.
func (w *cutter) finish() ([]string, error) {
	w.cut()
	if err := w.storing.Wait(); err != nil {
		return nil, err
	}
	digests := make([]string, len(w.digests))
	for i, digest := range w.digests {
		digests[i] = *digest
	}
	return digests, nil
}

// joinPieces writes the content of pieces to w. Each is found whole before any of it is written.
func (c *Copier) joinPieces(ctx context.Context, digests []string, decoder *zstd.Decoder, w io.Writer) error {
	for len(digests) > 0 {
		batch := make([]bytes.Buffer, min(len(digests), inFlight))
		fetching, ctx := errgroup.WithContext(ctx)
		for i, digest := range digests[:len(batch)] {
			fetching.Go(func() error { return blob.Copy(ctx, c.Store, digest, &batch[i]) })
		}
		if err := fetching.Wait(); err != nil {
			return err
		}
		for i := range batch {
			if err := unseal(c.Key, &batch[i], decoder); err != nil {
				return err
			}
			if _, err := io.Copy(w, decoder); err != nil {
				return err
			}
		}
		digests = digests[len(batch):]
	}
	return nil
}

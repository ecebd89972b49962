package checkpoint

import (
	"archive/tar"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/klauspost/compress/zstd"

	"github.com/drydock/drydock/internal/base/archive"
	"github.com/drydock/drydock/internal/state/blob"
)

const (
	// listPrefix starts the name of a step that has several pieces. The rest is the digest of a list of
	// theirs, one to a line. Any other step is named by the digest of its only piece.
	listPrefix = "pieces:"
	// ownPieces is the size from which a file shares no piece with its header or its neighbours.
	ownPieces = 4 * minPiece

	maxChain = 64
	// slack is how many bytes of superseded files any chain may hold.
	slack = 8 << 20
)

// outgrown reports whether a chain should start again: it is long, or its files have mostly been replaced
// or deleted since. held counts every version of every file in it, and live the files as they are now.
func outgrown(chain []string, held, live int64) bool {
	return len(chain) >= maxChain || held-live > live+slack
}

// goneFrom lists the names that were there before, and are not now.
func goneFrom[Before, Now any](before map[string]Before, now map[string]Now) (names []string) {
	for name := range before {
		if _, is := now[name]; !is {
			names = append(names, name)
		}
	}
	return names
}

// stepWriter adds members to a step.
type stepWriter struct {
	*tar.Writer
	pieces *cutter
}

// addGone comes before all other members of a step.
func (w stepWriter) addGone(names []string) error {
	for _, name := range slices.Sorted(slices.Values(names)) {
		if err := w.WriteHeader(archive.GoneHeader(name)); err != nil {
			return err
		}
	}
	return nil
}

// add writes a member, whose content is prefix and then the rest.
func (w stepWriter) add(h *tar.Header, prefix string, rest io.Reader) error {
	if err := w.WriteHeader(h); err != nil || h.Size == 0 {
		return err
	}
	if _, err := io.WriteString(w, prefix); err != nil {
		return err
	}
	if h.Size >= ownPieces {
		w.pieces.cut()
		defer w.pieces.cut()
	}
	_, err := io.CopyN(w, rest, h.Size-int64(len(prefix)))
	return err
}

// pieceSet holds digests.
type pieceSet map[string]bool

func (s pieceSet) with(digests []string) pieceSet {
	all := make(pieceSet, len(s)+len(digests))
	maps.Copy(all, s)
	for _, digest := range digests {
		all[digest] = true
	}
	return all
}

// writeStep stores what fill writes, and returns the step's name and its pieces.
func (c *Copier) writeStep(ctx context.Context, fill func(stepWriter) error) (step string, pieces []string, err error) {
	cutter := c.newCutter(ctx)
	w := stepWriter{tar.NewWriter(cutter), cutter}
	fillErr := fill(w)
	if fillErr == nil {
		fillErr = w.Close()
	}
	pieces, err = cutter.finish()
	if err := cmp.Or(err, fillErr); err != nil {
		return "", nil, err
	}
	if len(pieces) == 1 {
		return pieces[0], pieces, nil
	}
	list, err := blob.Save(ctx, c.Store, strings.NewReader(strings.Join(pieces, "\n")))
	return listPrefix + list.SHA256, pieces, err
}

func readList(ctx context.Context, store blob.Store, digest string) ([]string, error) {
	var list strings.Builder
	if err := blob.Copy(ctx, store, digest, &list); err != nil {
		return nil, err
	}
	return strings.Fields(list.String()), nil
}

// readStep hands over a step, and returns its pieces.
func (c *Copier) readStep(ctx context.Context, step string, read func(io.Reader) error) (pieces []string, err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("read the workspace's checkpoint: %w", err)
		}
	}()
	decoder, err := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1))
	if err != nil {
		return nil, err
	}
	defer decoder.Close()
	list, isList := strings.CutPrefix(step, listPrefix)
	if !isList {
		return []string{step}, c.readWhole(ctx, step, decoder, read)
	}
	pieces, err = readList(ctx, c.Store, list)
	if err != nil {
		return nil, err
	}
	r, w := io.Pipe()
	var joining sync.WaitGroup
	defer joining.Wait()
	defer r.Close()
	joining.Go(func() { w.CloseWithError(c.joinPieces(ctx, pieces, decoder, w)) })
	return pieces, read(r)
}

// readWhole reads a step of one piece, which in an older checkpoint can be of any size.
func (c *Copier) readWhole(ctx context.Context, digest string, decoder *zstd.Decoder, read func(io.Reader) error) error {
	f, err := os.CreateTemp(c.Scratch, "step-")
	if err != nil {
		return err
	}
	defer os.Remove(f.Name())
	defer f.Close()
	if err := blob.Copy(ctx, c.Store, digest, f); err != nil {
		return err
	}
	if _, err := f.Seek(0, io.SeekStart); err != nil {
		return err
	}
	if err := unseal(c.Key, f, decoder); err != nil {
		return err
	}
	return read(decoder)
}

// Blobs lists the digests that a checkpoint needs. A list of pieces that is missing is among them, without its pieces.
func (c Checkpoint) Blobs(ctx context.Context, store blob.Store) ([]string, error) {
	digests := slices.Clone(c.Large)
	if c.Snapshot != "" {
		digests = append(digests, c.Snapshot)
	}
	for _, step := range slices.Concat(c.Dir, c.Box) {
		digest, isList := strings.CutPrefix(step, listPrefix)
		digests = append(digests, digest)
		if !isList {
			continue
		}
		pieces, err := readList(ctx, store, digest)
		if err != nil && !errors.Is(err, blob.ErrNotFound) {
			return nil, err
		}
		digests = append(digests, pieces...)
	}
	return digests, nil
}

// Package oci gets container images from their registries, with no daemon.
//
// A Store unpacks each layer once, as a directory that an overlay mount can use as it is: a deleted name is
// a whiteout, and a replaced directory is opaque. It also remembers what each image's name stood for, so
// that an image which is all there needs no network. A registry is not trusted. It is reached under the
// address rules, every blob is checked against its digest, and what a layer may write is bounded.
package oci

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/drydock/drydock/internal/base/atomicfile"
	"github.com/drydock/drydock/internal/base/dircache"
	"github.com/drydock/drydock/internal/base/tree"
	"github.com/drydock/drydock/internal/sandbox"
	"github.com/drydock/drydock/internal/sandbox/egress"
)

const downloadsAtOnce = 3

// Store is the images on this machine.
type Store struct {
	// Layers may hold other entries too. Names is a directory for what each image's name stood for.
	Layers dircache.Cache
	Names  string
	Guard  *egress.Guard

	most allowance // Zero is the default.
}

// Record is what a registry said of an image.
type Record struct {
	// ID is the digest of its manifest.
	ID     string
	Config sandbox.ImageConfig
	Env    []string
	// Entries are its layers' names in the cache, from the bottom up.
	Entries []string
}

// Image is an image whose layers stay until Close.
type Image struct {
	Record
	layers []*dircache.Entry
}

// Dirs returns the lower directories of an overlay, from the top down.
func (i *Image) Dirs() (dirs []string) {
	for _, layer := range slices.Backward(i.layers) {
		// An overlay refuses a directory twice. The upper copy does all that the lower one would.
		if !slices.Contains(dirs, layer.Dir) {
			dirs = append(dirs, layer.Dir)
		}
		if isOpaque(layer.Dir) { // An overlay does not heed that mark on a layer's root.
			break
		}
	}
	return dirs
}

// Close lets the layers be trimmed.
func (i *Image) Close() (err error) {
	for _, layer := range i.layers {
		if layer != nil {
			err = errors.Join(err, layer.Close())
		}
	}
	return err
}

// Open returns an image, and pulls it only if the store lacks some of it. adopt is given each new layer's directory.
func (s *Store) Open(ctx context.Context, name string, logins Logins, adopt func(dir string) error) (*Image, error) {
	note := filepath.Join(s.Names, fmt.Sprintf("%.16x", sha256.Sum256([]byte(audience(logins)+" "+name))))
	image, err := s.openNoted(ctx, note)
	if !errors.Is(err, fs.ErrNotExist) {
		return image, err
	}
	if image, err = s.pull(ctx, name, logins, adopt); err != nil {
		return nil, fmt.Errorf("pull the image %s: %w", name, explain(err, logins))
	}
	if err := s.writeNote(note, image.Record); err != nil {
		return nil, errors.Join(err, image.Close())
	}
	return image, nil
}

// audience is who may use what these logins pull. A manifest can name any digest, so on a server no other
// project may find a layer that one project's password got.
func audience(l Logins) string {
	if l.Personal || l.Settings.RegistrySecret == "" {
		return "all"
	}
	return fmt.Sprintf("%.16x", sha256.Sum256([]byte(l.Supplies.Project)))
}

func readNote(note string) (record Record, err error) {
	text, err := os.ReadFile(note)
	if err == nil && json.Unmarshal(text, &record) != nil {
		err = fs.ErrNotExist // It is only a cache.
	}
	return record, err
}

func (s *Store) writeNote(note string, record Record) error {
	text, err := json.Marshal(record)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(s.Names, 0o700); err != nil {
		return err
	}
	return atomicfile.Write(note, 0o600, atomicfile.Bytes(text))
}

func (s *Store) openNoted(ctx context.Context, note string) (*Image, error) {
	record, err := readNote(note)
	if err != nil {
		return nil, err
	}
	image := &Image{Record: record}
	for _, name := range record.Entries {
		layer, err := s.Layers.Open(ctx, name)
		if err != nil {
			return nil, errors.Join(err, image.Close())
		}
		image.layers = append(image.layers, layer)
	}
	return image, nil
}

func (s *Store) pull(ctx context.Context, name string, logins Logins, adopt func(dir string) error) (*Image, error) {
	logins.Supplies.Report("pulling %s", name)
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	found, err := resolve(ctx, s.Guard, name, logins)
	if err != nil {
		return nil, err
	}
	if err := found.checkRunsHere(); err != nil {
		return nil, err
	}
	image := &Image{Record: found.record(), layers: make([]*dircache.Entry, len(found.manifest.Layers))}
	left := newBudget(cmp.Or(s.most, defaultAllowance))
	var downloads errgroup.Group
	downloads.SetLimit(downloadsAtOnce)
	for i, layer := range found.manifest.Layers {
		entry := "layer-" + audience(logins) + "-" + layer.Digest.Hex
		image.Entries = append(image.Entries, entry)
		downloads.Go(func() (err error) {
			image.layers[i], err = s.Layers.Get(ctx, entry, func(dir string) error {
				if err := found.download(layer, dir, left, logins.Supplies); err != nil {
					return err
				}
				return adopt(dir)
			})
			if err != nil {
				cancel(fmt.Errorf("layer %.12s: %w", layer.Digest.Hex, err))
			}
			return err
		})
	}
	if downloads.Wait() != nil {
		return nil, errors.Join(context.Cause(ctx), image.Close())
	}
	return image, nil
}

// Trim removes layers that no box is using until the rest take no more than limit bytes, and forgets their images.
func (s *Store) Trim(limit int64) (freed int64, err error) {
	freed, err = s.Layers.Trim(limit)
	notes, _ := os.ReadDir(s.Names)
	for _, e := range notes {
		note := filepath.Join(s.Names, e.Name())
		record, _ := readNote(note)
		if slices.ContainsFunc(record.Entries, func(name string) bool { return !tree.Exists(filepath.Join(s.Layers.Dir, name)) }) {
			err = errors.Join(err, tree.IgnoreMissing(os.Remove(note)))
		}
	}
	return freed, err
}

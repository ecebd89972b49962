// Package baseline keeps what a run's checks did on its untouched snapshot.
//
// A baseline is a blob named by its content, as runs refer to it. The cache is one more small blob for
// each Key, which holds that name. Garbage collection may remove either, and then it is a miss.
//
// What the checks compiled on the way stays on the node, for later sandboxes to start from (caches.go).
package baseline

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/drydock/drydock/internal/base/digest"
	"github.com/drydock/drydock/internal/build/snapshot"
	"github.com/drydock/drydock/internal/job"
	"github.com/drydock/drydock/internal/state/blob"
	"github.com/drydock/drydock/internal/verdict/check"
)

// format goes into every key. Raise it when the same output would be read as other tests.
const format = 5

// Baseline has a result for each check, in order, as far as they got.
type Baseline []check.Result

// Of returns the result of the check with this index, or nil if it is unknown.
func (b Baseline) Of(i int) *check.Result {
	if i >= len(b) {
		return nil
	}
	return &b[i]
}

// Confirm joins the results of another run on the same files to the first of the baseline's.
func (b Baseline) Confirm(again []check.Result) {
	for i, result := range again {
		b[i] = check.Confirm(b[i], result)
	}
}

// Recipe is the digest of all that a baseline depends on, but for its snapshot.
type Recipe string

// Key returns the name of the baseline of a snapshot with this key.
func (r Recipe) Key(snapshotKey string) string { return digest.Of(r, snapshotKey) }

// RecipeOf returns that of a job's baseline.
func RecipeOf(ctx context.Context, j *job.Job, snap *snapshot.Snapshot) (Recipe, error) {
	checks, files := j.Checks(snap), sha256.New()
	for _, c := range checks {
		for _, f := range c.Files {
			content, err := j.Content(ctx, f)
			if err != nil {
				return "", err
			}
			fmt.Fprintf(files, "%d\n", content.Size())
			if _, err := io.Copy(files, content); err != nil {
				return "", err
			}
		}
	}
	o := j.Order
	if e := o.Execution; e != nil { // The checks are told both.
		fmt.Fprintln(files, e.Case, e.Runner)
	}
	return Recipe(digest.Of(format, j.Project, checks, files.Sum(nil), j.Protected(snap), j.Services(snap), o.Limits, o.Secrets, o.Overrides.Files)), nil
}

func cacheKey(key string) string { return "baselines/" + key }

// Cached returns the baseline that is stored for a key, or the zero Ref.
func Cached(ctx context.Context, blobs blob.Store, key string) (blob.Ref, error) {
	ref, err := follow(ctx, blobs, key)
	if errors.Is(err, blob.ErrNotFound) {
		return blob.Ref{}, nil
	}
	return ref, err
}

func follow(ctx context.Context, blobs blob.Store, key string) (ref blob.Ref, err error) {
	pointer, err := blobs.Open(ctx, cacheKey(key))
	if err != nil {
		return ref, err
	}
	defer pointer.Close()
	if json.NewDecoder(pointer).Decode(&ref) != nil {
		return ref, blob.ErrNotFound
	}
	if err := blobs.Touch(ctx, blob.Key(ref.SHA256)); err != nil {
		return ref, err
	}
	return ref, blobs.Touch(ctx, cacheKey(key))
}

// Cache stores a baseline's name under its key.
func Cache(ctx context.Context, blobs blob.Store, key string, ref blob.Ref) error {
	return blob.PutJSON(ctx, blobs, cacheKey(key), ref)
}

// Save stores a baseline, less its tests' output, which no verdict needs.
func (b Baseline) Save(ctx context.Context, blobs blob.Store) (blob.Ref, error) {
	for _, result := range b {
		for i := range result.Report.Tests {
			result.Report.Tests[i].Output = ""
		}
	}
	return blob.SaveJSON(ctx, blobs, b)
}

// Load reads a baseline. The zero Ref gives one in which every result is unknown.
func Load(ctx context.Context, blobs blob.Store, ref blob.Ref) (b Baseline, err error) {
	if ref.SHA256 == "" {
		return nil, nil
	}
	err = blob.ReadJSON(ctx, blobs, ref.SHA256, &b)
	return b, err
}

// Nearest returns the baseline of a snapshot's nearest forebear that has one, and what has changed since. It may return none.
func Nearest(ctx context.Context, blobs blob.Store, recipe Recipe, snap *snapshot.Snapshot) (Baseline, snapshot.Difference, error) {
	for key, since := range snap.Lineage() {
		ref, err := Cached(ctx, blobs, recipe.Key(key))
		if err != nil {
			return nil, since, err
		} else if ref.SHA256 != "" {
			earlier, err := Load(ctx, blobs, ref)
			return earlier, since, err
		}
	}
	return nil, snapshot.Difference{}, nil
}

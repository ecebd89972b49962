package source

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/drydock/drydock/internal/base/bounded"
	"github.com/drydock/drydock/internal/git"
	"github.com/drydock/drydock/internal/state/blob"
	"github.com/drydock/drydock/pkg/order"
)

// manifest is the blob that Source.Upload names. It may come from anyone who can send an order.
type manifest struct {
	history
	Branch string `json:"branch,omitempty"`
	Depth  int    `json:"depth,omitempty"`
	Sparse cone   `json:"sparse,omitempty"`
	// Local marks a directory as it stood: what it lacked is not fetched.
	Local    bool `json:"local,omitempty"`
	Verbatim bool `json:"verbatim,omitempty"`
	// Remote is the repository's own origin, if that is on the network.
	Remote string     `json:"remote,omitempty"`
	Packs  []blob.Ref `json:"packs"`
	// LFS is sorted. An LFS object's id is its SHA-256, and so its name in the blob store too.
	LFS        []string             `json:"lfs,omitempty"`
	Submodules map[string]*manifest `json:"submodules,omitempty"`
}

const maxManifestBytes = 32 << 20

func readManifest(ctx context.Context, blobs blob.Store, upload string) (manifest, error) {
	var m manifest
	data := capped{room: maxManifestBytes}
	err := blob.Copy(ctx, blobs, upload, &data)
	switch {
	case errors.Is(err, blob.ErrNotFound):
		return m, errGone
	case err != nil && data.room >= 0:
		return m, fmt.Errorf("read the upload: %w", err)
	case err != nil || bounded.JSON(data.data.Bytes(), &m) != nil || !m.valid(0):
		return m, fault("upload", "%s is not an upload; leave the field for the CLI to set", upload)
	}
	return m, nil
}

var errGone = &gone{fault("upload", "the uploaded files are no longer stored; run the order from the CLI again")}

// gone is an *Error that is also blob.ErrNotFound.
type gone struct{ fault *Error }

func (g *gone) Error() string   { return g.fault.Error() }
func (g *gone) Unwrap() []error { return []error{g.fault, blob.ErrNotFound} }

func (m *manifest) valid(nesting int) bool {
	if m == nil || nesting > maxNesting || m.Depth < 0 || m.Depth > fullDepth || m.Branch != "" && !validRef(m.Branch) || !m.hasValidBranches() {
		return false
	}
	if sparse, err := newCone(m.Sparse); err != nil || !slices.Equal(sparse, m.Sparse) {
		return false
	}
	for _, id := range slices.Concat([]string{m.Commit}, m.Shallow, slices.Collect(maps.Values(m.Tags))) {
		if !isObjectID(id) {
			return false
		}
	}
	for name := range m.Tags {
		if !validRef("refs/tags/" + name) {
			return false
		}
	}
	for _, inner := range m.Submodules {
		if !inner.valid(nesting + 1) {
			return false
		}
	}
	return true
}

func (m *manifest) blobs() []string {
	digests := slices.Clone(m.LFS)
	for _, pack := range m.Packs {
		digests = append(digests, pack.SHA256)
	}
	for _, inner := range m.Submodules {
		digests = append(digests, inner.blobs()...)
	}
	slices.Sort(digests)
	return slices.Compact(digests)
}

// UploadBlobs returns the digest of every blob that an upload needs, its own last. If that one is
// missing, the error is blob.ErrNotFound.
func UploadBlobs(ctx context.Context, blobs blob.Store, upload string) ([]string, error) {
	m, err := readManifest(ctx, blobs, upload)
	if err != nil {
		return nil, err
	}
	return append(m.blobs(), upload), nil
}

// OpenOwnPack opens the git pack of an upload's commit, if Upload made that commit: of a work tree's edits, or of a
// directory that is not the top of a repository. The caller closes it.
func OpenOwnPack(ctx context.Context, blobs blob.Store, upload string) (io.ReadCloser, error) {
	m, err := readManifest(ctx, blobs, upload)
	if err != nil {
		return nil, err
	}
	if len(m.Packs) == 0 || len(m.Packs) == 1 && !m.Verbatim {
		return nil, errors.New("the upload is a commit of its repository")
	}
	return blob.Read(ctx, blobs, m.Packs[len(m.Packs)-1].SHA256)
}

func (j *job) resolveUpload(ctx context.Context, s order.Source) (Resolved, error) {
	m, err := readManifest(ctx, j.Blobs, s.Upload)
	if err != nil {
		return Resolved{}, err
	}
	// The label is the sender's to choose, so it must not pass for a repository on the network.
	origin := "upload:" + git.Redact(cmp.Or(s.Path, s.Repository))
	return Resolved{Key: keyOf("upload", s.Upload, strings.Join(s.Exclude, "\n")), Origin: origin, Branch: m.Branch, Pinned: s}, nil
}

func (b *builder) uploaded(m *manifest) part {
	p := part{commit: m.Commit, branch: m.Branch, depth: max(m.Depth, 1), sparse: m.Sparse, verbatim: m.Verbatim, upload: m}
	if address, err := git.ParseAddress(m.Remote); err == nil {
		p.remote = &remote{job: b.job, address: address, typed: true}
	}
	p.fill = func(ctx context.Context, to git.Repo) (history, error) {
		for _, pack := range m.Packs {
			if err := b.indexPack(ctx, to, pack); err != nil {
				return history{}, err
			}
		}
		return m.history, nil
	}
	return p
}

// indexPack has git name every object by its content, so an upload cannot lie about what it holds.
func (b *builder) indexPack(ctx context.Context, to git.Repo, pack blob.Ref) error {
	r, err := blob.Read(ctx, b.Blobs, pack.SHA256)
	if errors.Is(err, blob.ErrNotFound) {
		return errGone
	}
	if err != nil {
		return err
	}
	defer r.Close()
	err = to.Run(ctx, r, nil, "index-pack", "--stdin", "--max-input-size="+strconv.FormatInt(max(b.maxBytes, 0), 10))
	if errorMentions(err, "exceeds maximum allowed size") {
		return tooLarge(b.maxBytes)
	}
	return err
}

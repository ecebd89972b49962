package source

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/drydock/drydock/internal/git"
	"github.com/drydock/drydock/internal/state/blob"
	"github.com/drydock/drydock/pkg/order"
)

// Upload stores what a source on this machine consists of, and returns the source with Upload set.
// Other sources come back unchanged. It only ever reads the user's directory, and of an unchanged one
// only the names and times.
func Upload(ctx context.Context, cacheDir string, blobs blob.Store, s order.Source, maxBytes int64) (order.Source, error) {
	field := "path"
	switch {
	case s.Upload != "":
		return s, nil
	case s.Type == order.SourceGit && git.IsPath(s.Repository):
		field = "repository"
	case s.Type != order.SourceLocal:
		return s, nil
	}
	dir, err := realDir(field, pathOf(s))
	if err != nil {
		return s, err
	}
	e, err := acquire(ctx, cacheDir, uploadEntry+keyOf(s.Type, dir))
	if err != nil {
		return s, err
	}
	u := &uploader{entry: e, blobs: blobs, room: budget{limit: maxBytes}, next: memo{Packs: map[string]packed{}}}
	if data, err := os.ReadFile(e.path("memo.json")); err == nil && json.Unmarshal(data, &u.last) != nil {
		u.last = memo{}
	}
	if s.Type == order.SourceLocal {
		s.Upload, err = u.directory(ctx, dir, depthOf(s))
	} else {
		s.Upload, err = u.repository(ctx, dir, s)
	}
	if u.work != nil {
		_ = u.work.discard() // Trim gets what this misses
	}
	if err == nil {
		e.release()
		return s, nil
	}
	_ = e.discard()
	if _, ours := errors.AsType[*Error](err); ours {
		return s, err
	}
	if errors.Is(err, fs.ErrPermission) || errorMentions(err, "Permission denied") {
		return s, fault(field, "%v; make it readable, or add it to .gitignore", err)
	}
	return s, fmt.Errorf("upload %s: %w", dir, err)
}

func realDir(field, dir string) (string, error) {
	resolved, err := filepath.Abs(dir)
	if err == nil {
		resolved, err = filepath.EvalSymlinks(resolved)
	}
	if errors.Is(err, fs.ErrNotExist) {
		return "", fault(field, "%s does not exist", dir)
	}
	if err != nil {
		return "", fault(field, "%v", err)
	}
	if info, err := os.Stat(resolved); err != nil || !info.IsDir() {
		return "", fault(field, "%s is not a directory", dir)
	}
	return resolved, nil
}

// uploader is one Upload, holding the cache entry of its directory.
type uploader struct {
	*entry
	blobs      blob.Store
	room       budget
	work       *entry // scratch, made when first needed
	last, next memo
}

// memo is what the last upload of a directory found and made.
type memo struct {
	// State is a digest of all that Upload was made from, or empty if that could not be told.
	State  string
	Upload string
	// Packs, by a digest of what they hold, spare packing the history again after an edit.
	Packs map[string]packed
}

type packed struct {
	History history
	Pack    blob.Ref
}

// remember returns the last upload if state is the same and its blobs are still stored, and
// otherwise makes a new one.
func (u *uploader) remember(ctx context.Context, state string, build func() (*manifest, error)) (string, error) {
	if state != "" && state == u.last.State {
		if digests, err := UploadBlobs(ctx, u.blobs, u.last.Upload); err == nil && u.stored(ctx, digests...) {
			return u.last.Upload, nil
		}
	}
	m, err := build()
	if err != nil {
		return "", err
	}
	ref, err := blob.SaveJSON(ctx, u.blobs, m)
	if err != nil {
		return "", err
	}
	u.next.State, u.next.Upload = state, ref.SHA256
	data, err := json.Marshal(u.next)
	if err != nil {
		return "", err
	}
	return ref.SHA256, os.WriteFile(u.path("memo.json"), data, 0o600)
}

// stored also keeps the blobs from the next collection.
func (u *uploader) stored(ctx context.Context, digests ...string) bool {
	return !slices.ContainsFunc(digests, func(digest string) bool { return u.blobs.Touch(ctx, blob.Key(digest)) != nil })
}

// packOnce returns the pack that was made for key last time, or else makes it.
func (u *uploader) packOnce(ctx context.Context, key string, build func() (packed, error)) (p packed, err error) {
	p, ok := u.last.Packs[key]
	if !ok || !u.stored(ctx, p.Pack.SHA256) {
		if p, err = build(); err != nil {
			return p, err
		}
	}
	if key != "" {
		u.next.Packs[key] = p
	}
	return p, nil
}

// scratchRepo returns an empty repository that lasts until the upload ends. Its work tree is empty.
func (u *uploader) scratchRepo(ctx context.Context, sample string) (repo git.Repo, err error) {
	if u.work == nil {
		if u.work, err = scratch(ctx, filepath.Dir(u.dir)); err != nil {
			return repo, err
		}
	}
	dir := u.work.path(rand.Text())
	repo, err = initRepo(filepath.Join(dir, ".git"), sample, "")
	repo.WorkTree = dir
	return repo, err
}

// savePack stores the objects that revisions name. A partial clone lacks some; Checkout says so if
// it needs one of them.
func (u *uploader) savePack(ctx context.Context, repo git.Repo, revisions io.Reader) (blob.Ref, error) {
	f, err := os.CreateTemp(repo.GitDir, "upload-*")
	if err != nil {
		return blob.Ref{}, err
	}
	defer os.Remove(f.Name())
	defer f.Close()
	if err := repo.Run(ctx, revisions, f, packObjects("--stdout", "--missing=allow-any")...); err != nil {
		return blob.Ref{}, err
	}
	if info, err := f.Stat(); err == nil && u.room.limit > 0 && info.Size() > u.room.limit {
		return blob.Ref{}, tooLarge(u.room.limit)
	}
	return blob.Save(ctx, u.blobs, f)
}

// committed describes a commit of a repository on disk, with its history. Unless tips is nil, as for a
// submodule, that reaches its landmarks.
func (u *uploader) committed(ctx context.Context, r *userRepo, commit string, depth int, tips *origin) (*manifest, error) {
	p, err := u.packOnce(ctx, keyOf(r.state(), commit, depth, tips), func() (p packed, err error) {
		repo, err := u.scratchRepo(ctx, commit)
		if err != nil {
			return p, err
		}
		var l landmarks
		if tips != nil {
			if l, err = findLandmarks(ctx, r.Repo, commit, *tips, r.refs); err != nil {
				return p, err
			}
		}
		view := borrowing(repo, r.objects())
		if p.History, err = cutHistory(ctx, view, commit, depth, l, r.refs); err != nil {
			return p, err
		}
		p.Pack, err = u.savePack(ctx, view, p.History.revisions())
		if !isTooLarge(err) || len(l.Through) == 0 {
			return p, err
		}
		if p.History, err = cutHistory(ctx, view, commit, depth, landmarks{origin: l.origin}, r.refs); err != nil {
			return p, err
		}
		p.Pack, err = u.savePack(ctx, view, p.History.revisions())
		return p, err
	})
	return &manifest{history: p.History, Depth: depth, Remote: r.remote(), Packs: []blob.Ref{p.Pack}}, err
}

// saveLFS stores the content of the LFS files in view's index, each from the first of its places
// that has it. It returns a file that had none, if there is one.
func (u *uploader) saveLFS(ctx context.Context, m *manifest, view git.Repo, places func(lfsFile) []string) (missing string, _ error) {
	files, err := findLFS(ctx, view, m.Sparse)
	if err != nil {
		return "", err
	}
	for _, file := range files {
		candidates := places(file)
		i := slices.IndexFunc(candidates, func(place string) bool { return hasContent(place, file.Pointer) })
		if i < 0 {
			missing = file.path
			continue
		}
		if u.room.limit > 0 && file.Size > u.room.limit {
			return "", tooLarge(u.room.limit)
		}
		f, err := os.Open(candidates[i])
		if err != nil {
			return "", err
		}
		ref, err := blob.Save(ctx, u.blobs, f)
		f.Close()
		if err != nil {
			return "", err
		}
		m.LFS = append(m.LFS, ref.SHA256)
	}
	slices.Sort(m.LFS)
	m.LFS = slices.Compact(m.LFS)
	return missing, nil
}

// repository uploads a commit of the repository in dir, whatever its work tree holds.
func (u *uploader) repository(ctx context.Context, dir string, s order.Source) (string, error) {
	s, err := checkGit(s)
	if err != nil {
		return "", err
	}
	gitDir := gitDirOf(dir)
	if gitDir == "" && isGitDir(dir) {
		gitDir = dir
	}
	if gitDir == "" {
		return "", fault("repository", "%s is not the top of a git repository; for any directory, write type: local and path", dir)
	}
	r, err := openUserRepo(ctx, gitDir, dir)
	if err != nil {
		return "", err
	}
	commit, branch := r.refs.ids["HEAD"], r.branch
	if s.Branch != "" || commit == "" {
		if commit, branch, err = r.find(s.Branch); err != nil {
			return "", err
		}
	} else if s.Commit != "" {
		branch = ""
	}
	if s.Commit != "" {
		if commit, err = expandIn(ctx, r.Repo, s.Commit, dir); err != nil {
			return "", err
		}
	}
	if commit == emptyCommit {
		return u.remember(ctx, "", func() (*manifest, error) { return u.verbatim(ctx, &listing{}) })
	}
	// A submodule that has since been cloned must be picked up.
	modules, _ := os.ReadDir(filepath.Join(r.common, "modules"))
	tips := r.tips(branch)
	return u.remember(ctx, keyOf(r.state(), commit, branch, tips, s.Depth, s.Sparse, len(modules)), func() (*manifest, error) {
		m, err := u.withDependencies(ctx, r, commit, s.Depth, &tips, s.Sparse, 0)
		if err == nil {
			m.Branch = branch
		}
		return m, err
	})
}

// withDependencies is committed, with the LFS objects and the submodules that are on disk.
func (u *uploader) withDependencies(ctx context.Context, r *userRepo, commit string, depth int, tips *origin, sparse cone, nesting int) (*manifest, error) {
	repo, err := u.scratchRepo(ctx, commit)
	if err != nil {
		return nil, err
	}
	view := borrowing(repo, r.objects())
	found, err := surveyTree(ctx, view, commit, sparse, &u.room)
	if err != nil {
		return nil, err
	}
	m, err := u.committed(ctx, r, commit, depth, tips)
	if err != nil {
		return nil, err
	}
	m.Sparse = sparse
	if found.attributes {
		if err := view.Run(ctx, nil, nil, "read-tree", commit); err != nil {
			return nil, err
		}
		missing, err := u.saveLFS(ctx, m, view, func(f lfsFile) []string {
			return []string{filepath.Join(r.common, "lfs", "objects", f.SHA256[:2], f.SHA256[2:4], f.SHA256), filepath.Join(r.WorkTree, f.path)}
		})
		if err != nil {
			return nil, err
		}
		if missing != "" {
			return nil, fault("repository", "the LFS content of %s is not in %s; run `git lfs fetch origin %s` there", missing, r.WorkTree, commit)
		}
	}
	if len(found.gitlinks) == 0 || nesting >= maxNesting {
		return m, nil
	}
	declared, err := readSubmodules(ctx, view, commit)
	if err != nil {
		return nil, err
	}
	m.Submodules = map[string]*manifest{}
	for path, id := range found.gitlinks {
		s, ok := declared[path]
		if !ok || !filepath.IsLocal(path) || slices.Contains(strings.Split(s.name, "/"), "..") {
			continue
		}
		if inner := r.submodule(ctx, s.name, path, id); inner != nil {
			if m.Submodules[path], err = u.withDependencies(ctx, inner, id, depth, nil, nil, nesting+1); err != nil {
				return nil, err
			}
		}
	}
	return m, nil
}

package source

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/drydock/drydock/internal/base/tree"
	"github.com/drydock/drydock/internal/change"
	"github.com/drydock/drydock/internal/git"
	"github.com/drydock/drydock/pkg/order"
)

// builder builds one workspace, and the base repository beside it.
type builder struct {
	*job
	base git.Repo
	room budget

	earlier  *Earlier // Of the top part.
	changed  []string
	advanced bool
}

// part is one repository of a workspace: the top one, or a submodule.
type part struct {
	commit   string
	branch   string
	depth    int
	sparse   cone
	verbatim bool
	exclude  []string
	nesting  int

	// fill puts the commit's objects in a new repository.
	fill func(ctx context.Context, to git.Repo) (history, error)
	// remote is where submodules and LFS objects come from if upload does not hold them. Either may be nil.
	remote *remote
	upload *manifest
}

// defaultBranch is the workspace's branch where the source has none: a tag, a commit, an archive.
const defaultBranch = "main"

// workspaceConfig has git compare only sizes and mtimes, which survive a change of owner, an overlay
// and a trip through an archive.
const workspaceConfig = `[core]
	bare = false
	filemode = true
	checkStat = minimal
	trustctime = false
[gc]
	auto = 0
[user]
	name = Drydock
	email = drydock@localhost
`

// noConversion outranks every .gitattributes.
const noConversion = "* -text -eol -crlf -filter -ident -working-tree-encoding\n"

func (b *builder) build(ctx context.Context, r Resolved, workDir string) (Checkout, error) {
	b.room.limit = b.maxBytes
	p, err := b.top(ctx, r)
	if err != nil {
		return Checkout{}, err
	}
	defer p.remote.close()
	p.branch, p.exclude = cmp.Or(p.branch, defaultBranch), r.Pinned.Exclude
	if _, err := initRepo(b.base.GitDir, p.commit, bare); err != nil {
		return Checkout{}, err
	}
	flat, err := b.buildPart(ctx, p, workDir)
	if err != nil {
		return Checkout{}, err
	}
	for _, file := range []string{"shallow", "info/attributes"} {
		if from := filepath.Join(workDir, ".git", file); tree.Exists(from) {
			if err := tree.CopyFile(from, filepath.Join(b.base.GitDir, file), 0o644); err != nil {
				return Checkout{}, err
			}
		}
	}
	err = createRefs(ctx, b.base, map[string]string{"refs/heads/main": p.commit, change.CheckedOutRef: flat})
	return Checkout{Commit: p.commit, Tree: flat, Sparse: p.sparse, Verbatim: p.verbatim, Advanced: b.advanced, Changed: b.changed}, err
}

func (b *builder) top(ctx context.Context, r Resolved) (part, error) {
	s := r.Pinned
	switch {
	case s.Upload != "":
		m, err := readManifest(ctx, b.Blobs, s.Upload)
		if err != nil {
			return part{}, err
		}
		return b.uploaded(&m), nil
	case s.Type == order.SourceURL:
		s.URL = cmp.Or(r.address, s.URL)
		return b.archived(ctx, s)
	}
	address, err := git.ParseAddress(cmp.Or(r.address, s.Repository))
	if err != nil {
		return part{}, fault("repository", "%v", err)
	}
	if s, err = checkGit(s); err != nil {
		return part{}, err
	}
	if !isObjectID(s.Commit) {
		return part{}, errors.New("the source was not resolved")
	}
	p := b.fetched(&remote{job: b.job, address: address, typed: true}, s.Commit, s.Depth, func(ctx context.Context, m *mirror) (landmarks, error) {
		return m.reach(ctx, s.Commit, s.Depth)
	})
	p.branch, p.sparse = s.Branch, s.Sparse
	return p, nil
}

// fetched is a part that comes from the network. Unless reach is nil, its history goes on to the landmarks that that finds.
func (b *builder) fetched(r *remote, commit string, depth int, reach func(context.Context, *mirror) (landmarks, error)) part {
	return part{commit: commit, depth: depth, remote: r, fill: func(ctx context.Context, to git.Repo) (h history, err error) {
		if commit == emptyCommit {
			_, err := importFiles(ctx, to, func(*importer) error { return nil })
			return history{Commit: commit}, errors.Join(err, os.Remove(filepath.Join(to.GitDir, importRef)))
		}
		err = r.withMirror(ctx, func(m *mirror) error {
			if err := m.ensure(ctx, commit, depth); err != nil {
				return err
			}
			var l landmarks
			if reach != nil {
				if l, err = reach(ctx, m); err != nil {
					return err
				}
			}
			h, err = export(ctx, m.repo(), to, commit, depth, l)
			return err
		})
		return h, b.explain("repository", r.address, err)
	}}
}

// buildPart builds one part in dir, and returns its tree as the base repository holds it.
func (b *builder) buildPart(ctx context.Context, p part, dir string) (string, error) {
	repo, err := initRepo(filepath.Join(dir, ".git"), p.commit, workspaceConfig)
	if err != nil {
		return "", err
	}
	repo.WorkTree = dir
	h, err := p.fill(ctx, repo)
	if err != nil {
		return "", err
	}
	if err := b.sharePacks(repo); err != nil {
		return "", err
	}
	found, err := surveyTree(ctx, repo, p.commit, p.sparse, &b.room)
	if err != nil {
		return "", err
	}
	if err := describe(ctx, repo, p, h, found); err != nil {
		return "", err
	}
	changed, shared, err := b.earlier.advance(ctx, repo, p, h, found)
	b.earlier = nil
	if shared != nil {
		b.changed, b.advanced = changed, true
	} else if err == nil {
		err = repo.Run(ctx, nil, nil, "-c", "checkout.workers=0", "-c", "index.version=2", "read-tree", "--reset", "-u", "--no-recurse-submodules", p.commit)
	}
	if e, ok := errors.AsType[*git.Error](err); ok && errorMentions(err, "invalid path", "File name too long") {
		return "", &Error{Field: "workspaceSource", Message: "it has a file that cannot be checked out: " + e.Stderr}
	}
	if err != nil {
		return "", err
	}

	var large []lfsFile
	if found.attributes && !p.verbatim {
		if large, err = b.layLFS(ctx, p, repo); err != nil {
			return "", err
		}
	}
	if err := settle(repo, len(p.commit)/2, shared); err != nil {
		return "", fmt.Errorf("settle the index: %w", err)
	}
	inner, err := b.laySubmodules(ctx, p, repo, found.gitlinks)
	if err != nil {
		return "", err
	}
	return b.flatten(ctx, p.commit, dir, large, inner)
}

// sharePacks gives the base repository the objects of a part.
func (b *builder) sharePacks(repo git.Repo) error {
	for _, pack := range packsIn(repo.GitDir) {
		info, err := os.Stat(pack)
		if err != nil {
			return err
		}
		if err := b.room.spend(info.Size()); err != nil {
			return err
		}
		// A box that writes to the workspace's pack gets a copy of its own.
		if err := linkPack(pack, b.base.GitDir); err != nil {
			return err
		}
	}
	return nil
}

// flatten returns the tree of commit with the LFS files in dir for their pointers, and the inner
// trees, by path, for their gitlinks.
func (b *builder) flatten(ctx context.Context, commit, dir string, large []lfsFile, inner map[string]string) (string, error) {
	if len(large) == 0 && len(inner) == 0 {
		return b.base.Line(ctx, "rev-parse", commit+"^{tree}")
	}
	index := filepath.Join(b.base.GitDir, "flatten")
	defer os.Remove(index)
	base := b.base.With("GIT_INDEX_FILE=" + index)

	var paths, entries []string
	for _, file := range large {
		paths = append(paths, change.Quote(filepath.Join(dir, file.path)))
	}
	out, err := base.Output(ctx, terminated(paths, "\n"), "-c", "core.compression=1", "-c", "core.bigFileThreshold=8m", "hash-object", "-w", "--no-filters", "--stdin-paths")
	if err != nil {
		return "", err
	}
	for i, id := range strings.Fields(string(out)) {
		entries = append(entries, large[i].mode+" "+id+"\t"+large[i].path)
	}
	for _, path := range slices.Sorted(maps.Keys(inner)) {
		entries = append(entries, "0 "+strings.Repeat("0", len(commit))+"\t"+path)
		out, err := base.Output(ctx, nil, "ls-tree", "-r", "-z", inner[path])
		if err != nil {
			return "", err
		}
		for _, record := range git.SplitZ(string(out)) {
			entries = append(entries, strings.Replace(record, "\t", "\t"+path+"/", 1))
		}
	}
	if err := base.Run(ctx, nil, nil, "read-tree", commit); err != nil {
		return "", err
	}
	if err := base.Run(ctx, terminated(entries, "\x00"), nil, "update-index", "-z", "--index-info"); err != nil {
		return "", err
	}
	return base.Line(ctx, "write-tree", "--missing-ok")
}

func linkPack(pack, gitDir string) error {
	for _, from := range []string{pack, strings.TrimSuffix(pack, "pack") + "idx"} {
		if to := filepath.Join(gitDir, "objects", "pack", filepath.Base(from)); !tree.Exists(to) && os.Link(from, to) != nil {
			if err := tree.CopyFile(from, to, 0o644); err != nil { // They are on two file systems.
				return err
			}
		}
	}
	return nil
}

package source

import (
	"bytes"
	"context"
	"slices"
	"strings"

	"github.com/drydock/drydock/internal/git"
	"github.com/drydock/drydock/pkg/order"
)

// emptyCommit is what importer makes of no files. It stands for a repository with no commit yet.
const emptyCommit = "336bb65ccc4c470d5442641687ce51fe7b723684"

// maxListing bounds a list of refs. It is some 200,000 of them.
const maxListing = 16 << 20

// remote is a repository on the network, connected to when first needed.
type remote struct {
	*job
	address git.Address
	typed   bool // the order names it, rather than a repository
	push    bool
	conn    *git.Remote
}

func (r *remote) connect(ctx context.Context) (*git.Remote, error) {
	if err := r.sharedStall(r.entryName()); err != nil {
		return nil, err
	}
	if r.conn == nil {
		conn, err := git.Connect(ctx, r.address, git.Access{Guard: r.guard, Personal: r.Personal, Typed: r.typed, Push: r.push, Credential: r.Credential, Patience: r.Patience})
		if err != nil {
			return nil, err
		}
		r.conn = conn
	}
	return r.conn, nil
}

// close does nothing for a part that has no remote.
func (r *remote) close() {
	if r != nil && r.conn != nil {
		r.conn.Close()
	}
}

// originOf is the same for the usual spellings of one address.
func originOf(a git.Address) string {
	a.Host, a.Path = strings.ToLower(a.Host), strings.TrimSuffix(strings.TrimRight(a.Path, "/"), ".git")
	return a.String()
}

// checkGit checks the fields that end up on git's command line, and returns them in canonical form.
func checkGit(s order.Source) (_ order.Source, err error) {
	if s.Branch != "" && !validRef(s.Branch) {
		return s, fault("branch", "%q cannot be the name of a branch or tag", s.Branch)
	}
	if s.Commit = strings.ToLower(s.Commit); s.Commit != "" && (!isHex(s.Commit) || len(s.Commit) < 4 || len(s.Commit) > 64) {
		return s, fault("commit", "%q is not a commit; write at least 4 of its hexadecimal digits, or name a branch or tag in branch", s.Commit)
	}
	s.Depth = depthOf(s)
	s.Sparse, err = newCone(s.Sparse)
	return s, err
}

func (j *job) resolveGit(ctx context.Context, s order.Source) (Resolved, error) {
	address, err := git.ParseAddress(s.Repository)
	if err != nil {
		return Resolved{}, fault("repository", "%v", err)
	}
	if s, err = checkGit(s); err != nil {
		return Resolved{}, err
	}
	r := &remote{job: j, address: address, typed: true}
	defer r.close()
	commit, branch, err := r.pin(ctx, s)
	if err != nil {
		return Resolved{}, j.explain("repository", address, err)
	}
	pinned := order.Source{Type: order.SourceGit, Repository: address.String(), Branch: branch, Commit: commit, Depth: s.Depth, Sparse: s.Sparse, Exclude: s.Exclude}
	return Resolved{Key: keyOf(pinned), Origin: originOf(address), Branch: branch, Pinned: pinned, address: s.Repository}, nil
}

func (r *remote) pin(ctx context.Context, s order.Source) (commit, branch string, err error) {
	if s.Commit != "" {
		// The commit decides the files. A branch beside it only names the workspace's branch.
		if branch = strings.TrimPrefix(s.Branch, "refs/heads/"); strings.HasPrefix(branch, "refs/") || branch == "HEAD" {
			branch = ""
		}
		commit, err = r.pinCommit(ctx, s.Commit, s.Depth)
		return commit, branch, err
	}
	if s.Branch != "" {
		listed, err := r.list(ctx, s.Branch)
		if err != nil {
			return "", "", err
		}
		return listed.find(s.Branch, r.address)
	}
	listed, err := r.list(ctx, "HEAD")
	if err != nil {
		return "", "", err
	}
	if commit := listed.ids["HEAD"]; commit != "" && (listed.head == "" || validRef(listed.head)) {
		return commit, listed.head, nil
	}
	if listed, err = r.list(ctx, ""); err != nil {
		return "", "", err
	}
	return listed.onlyBranch(r.address)
}

// onlyBranch stands in for a HEAD that points at nothing, as after a first push to another name.
func (r refs) onlyBranch(where any) (commit, branch string, err error) {
	switch branches := r.names("refs/heads/"); len(branches) {
	case 0:
		return emptyCommit, "", nil
	case 1:
		return r.find(branches[0], where)
	default:
		return "", "", fault("branch", "%s has no default branch; name one, such as %s", where, nearest("main", branches))
	}
}

// list asks for the branches and tags, or for HEAD or a ref outside those if want is one. Asking
// for more would bring every pull request of a large project.
func (r *remote) list(ctx context.Context, want string) (refs, error) {
	if want == "HEAD" || strings.HasPrefix(want, "refs/") && !strings.HasPrefix(want, "refs/heads/") && !strings.HasPrefix(want, "refs/tags/") {
		return r.listRefs(ctx, "--symref", git.Origin, want)
	}
	return r.listRefs(ctx, "--heads", "--tags", git.Origin)
}

func (r *remote) listRefs(ctx context.Context, args ...string) (refs, error) {
	conn, err := r.connect(ctx)
	if err != nil {
		return refs{}, err
	}
	out := capped{room: maxListing}
	err = conn.Run(ctx, git.Repo{}, nil, &out, append([]string{"ls-remote"}, args...)...)
	if out.room < 0 {
		return refs{}, fault("repository", "the list of its branches and tags is larger than %d MiB; use a mirror that has fewer", maxListing>>20)
	}
	return parseRefs(out.data.Bytes()), err
}

func (r *remote) pinCommit(ctx context.Context, commit string, depth int) (string, error) {
	if commit == emptyCommit {
		return commit, nil
	}
	if known := r.cachedCommits(commit); len(known) == 1 && (len(commit) >= 7 || isObjectID(commit)) {
		return known[0], nil
	}
	err := r.withMirror(ctx, func(m *mirror) (err error) {
		if !isObjectID(commit) {
			if commit, err = m.expand(ctx, commit); err != nil {
				return err
			}
		}
		return m.ensure(ctx, commit, depth)
	})
	return commit, err
}

// expandIn finds the one commit in repo that starts with prefix. Unlike rev-parse, it cannot be
// misled by a branch with a name like a commit's.
func expandIn(ctx context.Context, repo git.Repo, prefix string, where any) (string, error) {
	out, err := repo.Output(ctx, nil, "rev-parse", "--disambiguate="+prefix)
	if err == nil {
		out, err = repo.Output(ctx, bytes.NewReader(out), "cat-file", "--batch-check=%(objecttype) %(objectname)")
	}
	if err != nil {
		return "", err
	}
	var found []string
	for line := range strings.Lines(string(out)) {
		if id, ok := strings.CutPrefix(strings.TrimSpace(line), "commit "); ok && !slices.Contains(found, id) {
			found = append(found, id)
		}
	}
	switch len(found) {
	case 0:
		return "", unknownCommit(prefix, where)
	case 1:
		return found[0], nil
	}
	return "", fault("commit", "%s could be any of %s; write more of it", prefix, strings.Join(found, ", "))
}

func unknownCommit(commit string, where any) *Error {
	return fault("commit", "%s has no commit %s; check it, and that it was pushed", where, commit)
}

package source

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/drydock/drydock/internal/git"
)

// listing is the files of a directory that are not ignored, as they stand.
type listing struct {
	dir   string
	files []listed
	// submodules holds those that are checked out, by path, unless they were listed among the files.
	submodules map[string]*listing
	// repo and sparse are those of a submodule that is a repository with a commit.
	repo   *userRepo
	sparse cone
	// assumed and skipped are the files that the index tells git not to look at.
	assumed, skipped []string
	// state is a digest that changes whenever any of it does. It is empty if a file changed so lately
	// that another change could still get the same timestamp.
	state string
}

type listed struct {
	path    string
	mode    fs.FileMode
	tracked bool
}

// scanner lists directories.
type scanner struct {
	*uploader
	excludes string // the user's own ignore file
	started  time.Time
}

func (u *uploader) scanner(config git.Config) *scanner {
	return &scanner{uploader: u, excludes: globalExcludes(config), started: time.Now()}
}

// standalone lists dir by its own repository if it has one, and else by its .gitignore files alone.
func (s *scanner) standalone(ctx context.Context, dir string) (*listing, error) {
	gitDir := gitDirOf(dir)
	if gitDir == "" {
		if gitDir = s.path("empty"); !isGitDir(gitDir) {
			if _, err := initRepo(gitDir, "", ""); err != nil {
				return nil, err
			}
		}
	}
	return s.list(ctx, readOnly(gitDir, dir), dir, false)
}

// nested lists a repository that is inside another.
func (s *scanner) nested(ctx context.Context, dir string, isSubmodule bool) (*listing, error) {
	gitDir := gitDirOf(dir)
	if !isSubmodule || gitDir == "" {
		return s.standalone(ctx, dir)
	}
	r, err := openUserRepo(ctx, gitDir, dir)
	if err != nil {
		return nil, err
	}
	head := r.refs.ids["HEAD"]
	if head == "" {
		return s.standalone(ctx, dir)
	}
	l, err := s.list(ctx, r.Repo, dir, true)
	if err != nil {
		return nil, err
	}
	l.repo = r
	l.sparse, err = r.cone(ctx)
	if l.state != "" {
		l.state = keyOf(l.state, r.state(), head, r.branch, l.sparse, r.fileSettings())
	}
	return l, err
}

// list lists dir, which is repo's work tree or inside it. Nested repositories are listed among the
// files, and so are submodules unless apart is set.
func (s *scanner) list(ctx context.Context, repo git.Repo, dir string, apart bool) (*listing, error) {
	out, err := repo.Output(ctx, nil, "-C", dir, "-c", "core.excludesFile="+s.excludes,
		"ls-files", "-z", "-v", "--stage", "--cached", "--others", "--exclude-standard")
	if err != nil {
		return nil, err
	}
	l := &listing{dir: dir, submodules: map[string]*listing{}}
	state, settled := sha256.New(), true
	state.Write(out)
	realDirs := map[string]bool{".": true}
	var previous string
	var stamp []byte
	for _, record := range git.SplitZ(string(out)) {
		tag, name, gitlink := record[0], record[2:], false
		if tag != '?' {
			gitlink = strings.HasPrefix(name, git.ModeGitlink)
			_, name, _ = strings.Cut(name, "\t")
		}
		if name = strings.TrimSuffix(name, "/"); name == previous || !filepath.IsLocal(name) || name == "." {
			continue // a conflict lists a file once for each side
		}
		previous = name
		if tag == 'h' || tag == 's' {
			l.assumed = append(l.assumed, name)
		}
		var stat unix.Stat_t
		full := dir + "/" + name
		if err := unix.Lstat(full, &stat); errors.Is(err, unix.EACCES) {
			return nil, &fs.PathError{Op: "read", Path: full, Err: err}
		} else if err != nil || !isRealDir(dir, path.Dir(name), realDirs) || strings.HasPrefix(full, filepath.Dir(s.dir)+"/") {
			continue
		}
		file := listed{path: name, mode: fs.FileMode(stat.Mode).Perm(), tracked: tag != '?'}
		switch stat.Mode & unix.S_IFMT {
		case unix.S_IFREG:
		case unix.S_IFLNK:
			file.mode |= fs.ModeSymlink
		case unix.S_IFDIR:
			if file.tracked && !gitlink && gitDirOf(full) == "" {
				continue // a directory has replaced the file, and is listed by itself
			}
			inner, err := s.nested(ctx, full, gitlink && apart)
			if err != nil {
				return nil, err
			}
			fmt.Fprintf(state, "%q %s", name, inner.state)
			settled = settled && inner.state != ""
			l.nest(name, inner, gitlink && apart)
			continue
		default:
			continue
		}
		if err := s.room.spend(stat.Size); err != nil {
			return nil, err
		}
		if tag == 'S' || tag == 's' {
			l.skipped = append(l.skipped, name)
		}
		l.files = append(l.files, file)
		stamp = append(stamp[:0], name...)
		for _, n := range []int64{0, stat.Size, int64(stat.Mode), int64(stat.Ino), stat.Mtim.Nano(), stat.Ctim.Nano()} {
			stamp = binary.BigEndian.AppendUint64(stamp, uint64(n))
		}
		state.Write(stamp)
		settled = settled && s.longAgo(time.Unix(stat.Ctim.Unix()))
	}
	if settled {
		l.state = hex.EncodeToString(state.Sum(nil))
	}
	return l, nil
}

func (l *listing) nest(name string, inner *listing, apart bool) {
	if apart && len(inner.files)+len(inner.submodules) > 0 {
		l.submodules[name] = inner
		return
	}
	for _, file := range inner.files {
		l.files = append(l.files, listed{path: name + "/" + file.path, mode: file.mode})
	}
}

// longAgo reports whether the file system's clock has surely ticked since t.
func (s *scanner) longAgo(t time.Time) bool {
	tick := 20 * time.Millisecond
	if t.Nanosecond() == 0 {
		tick = 2 * time.Second
	}
	return s.started.Sub(t) > tick
}

// isRealDir reports whether name is reached from root through no symlink. The index may still list
// the files of a directory that is now a link to somewhere else.
func isRealDir(root, name string, known map[string]bool) bool {
	is, ok := known[name]
	if !ok {
		info, err := os.Lstat(filepath.Join(root, name))
		is = err == nil && info.IsDir() && isRealDir(root, path.Dir(name), known)
		known[name] = is
	}
	return is
}

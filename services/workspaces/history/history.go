// Package history keeps a workspace's log: a bare git repository with one commit for each turn that wrote.
//
// The repository is outside the box, which sees it read-only, so nothing there can rewrite it. Its first
// commit is the snapshot, whose objects every workspace on that snapshot shares by hard link. A later
// commit is made from the box's list of changed files, less those whose change time is as it was, so its
// cost grows with the change and not the tree. Files are stored byte for byte, and what .gitignore
// ignores is left out. The box is told what that is, and does not look at it again.
package history

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/drydock/drydock/internal/base/atomicfile"
	"github.com/drydock/drydock/internal/base/input"
	"github.com/drydock/drydock/internal/change"
	"github.com/drydock/drydock/internal/git"
	"github.com/drydock/drydock/pkg/problem"
	"github.com/drydock/drydock/pkg/workspace"
)

const branch = "refs/heads/main"

var commitPattern = regexp.MustCompile(`^(HEAD|[0-9a-fA-F]{4,40})([~^][0-9]{0,6})?$`)

// Turn is what a commit says about itself.
type Turn struct {
	Workspace string `json:"workspace"`
	Session   string `json:"session"`
	Agent     string `json:"agent"`
	Operation string `json:"operation"`
	Summary   string `json:"summary"`
	// Unfinished is for the work of an agent that has not ended its turn by itself.
	Unfinished bool `json:"unfinished,omitempty"`
	// Others are the sessions that could just as well have made some of the change.
	Others []workspace.Author `json:"others,omitempty"`
}

const unfinishedTrailer = "Unfinished: true"

// oneLine keeps text from starting a line, and so from passing for a trailer.
func oneLine(text string) string {
	words := strings.FieldsFunc(strings.ToValidUTF8(text, "?"), func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) })
	return input.Clip(strings.Join(words, " "))
}

// header starts a commit in the language of git fast-import.
func (t Turn) header(parent string, now time.Time) string {
	message := fmt.Sprintf("%s\n\nWorkspace: %s\nSession: %s\nAgent: %s\nOperation: %s\n",
		oneLine(t.Operation+" "+t.Summary), oneLine(t.Workspace), oneLine(t.Session), oneLine(t.Agent), oneLine(t.Operation))
	for _, other := range t.Others {
		message += fmt.Sprintf("Session: %s\nAgent: %s\n", oneLine(other.Session), oneLine(other.Agent))
	}
	if len(t.Others) > 0 {
		message += "Shared: true\n"
	}
	if t.Unfinished {
		message += unfinishedTrailer + "\n"
	}
	name := strings.NewReplacer("<", "", ">", "").Replace(oneLine(t.Agent))
	text := fmt.Sprintf("commit %s\nmark :1\ncommitter %s <drydock@localhost> %d +0000\ndata %d\n%s\n", branch, name, now.Unix(), len(message), message)
	if parent != "" {
		text += "from " + parent + "\n"
	}
	return text
}

// finish ends that commit, and has git print its id.
const finish = "\nget-mark :1\n"

func fastImport(ctx context.Context, repo git.Repo, stream io.Reader) (commit string, err error) {
	// Half a commit is worth nothing, and being stopped while it moves the branch would leave a lock.
	output, err := repo.Output(context.WithoutCancel(ctx), stream,
		"-c", "core.fsync=objects,reference", "-c", "core.fsyncObjectFiles=true", // Git before 2.36 knows only the second.
		"fast-import", "--quiet")
	return strings.TrimSpace(string(output)), err
}

// syncBranch flushes the rename by which git moved the branch, which git does not.
func (l Log) syncBranch() error {
	return atomicfile.SyncDir(filepath.Dir(filepath.Join(l.repo.GitDir, branch)))
}

// Log is a workspace's history.
type Log struct{ repo git.Repo }

// At returns the history in a directory.
func At(dir string) Log { return Log{git.Repo{GitDir: dir}} }

// Resolve returns the full id of a commit that a caller named.
func (l Log) Resolve(ctx context.Context, name string) (string, error) {
	if !commitPattern.MatchString(name) {
		return "", input.Refuse("commit", "%q is not a commit; write at least 4 of its hex digits, or HEAD~1", input.Clip(name))
	}
	id, err := l.repo.Line(ctx, "rev-parse", "--verify", "--quiet", name+"^{commit}")
	if git.ExitCode(err) > 0 {
		return "", problem.NotFound("commit", name)
	}
	return id, err
}

// Commits lists up to limit commits, newest first: those before a commit, or from the last; and only a
// session's, if one is named.
func (l Log) Commits(ctx context.Context, before, session string, limit int) ([]workspace.Commit, error) {
	args := []string{"log", "-z", "--name-only", "--no-renames", "--max-count=" + strconv.Itoa(limit), "--format=%x00%x01%H%n%ct%n%P%n%B"}
	if session != "" {
		args = append(args, "--grep=^Session: "+regexp.QuoteMeta(session)+"$", "--extended-regexp")
	}
	start := branch
	if before != "" {
		id, err := l.Resolve(ctx, before)
		if err != nil {
			return nil, err
		}
		start = id + "^@"
	}
	output, err := l.repo.Output(ctx, nil, append([]string{"-c", "log.showRoot=false"}, append(args, start, "--")...)...)
	commits := []workspace.Commit{}
	// No name is empty, so only a commit's start has a NUL after a NUL.
	for _, record := range strings.Split("\x00"+string(output), "\x00\x00\x01")[1:] {
		commits = append(commits, parseCommit(record))
	}
	return commits, err
}

// parseCommit reads a commit that header wrote, in the format that Commits asks for.
func parseCommit(record string) workspace.Commit {
	text, names, _ := strings.Cut(record, "\x00")
	lines := strings.Split(text, "\n")
	seconds, _ := strconv.ParseInt(lines[1], 10, 64)
	trailer := func(i int) string { return strings.SplitN(lines[i], ": ", 2)[1] }
	files := strings.FieldsFunc(strings.TrimPrefix(names, "\n"), func(r rune) bool { return r == 0 })
	c := workspace.Commit{
		ID: lines[0], Time: time.Unix(seconds, 0).UTC(), Subject: lines[3], Workspace: trailer(5), Session: trailer(6), Agent: trailer(7), Operation: trailer(8),
		Files: append([]string{}, files[:min(len(files), 1000)]...), FileCount: len(files), Unfinished: slices.Contains(lines[9:], unfinishedTrailer),
	}
	for i := 9; strings.HasPrefix(lines[i], "Session: "); i += 2 {
		c.Shared, c.Others = true, append(c.Others, workspace.Author{Session: trailer(i), Agent: trailer(i + 1)})
	}
	return c
}

// Diff writes the patch between two commits. With no from, it is that of the commit to alone.
func (l Log) Diff(ctx context.Context, from, to string, w io.Writer) (err error) {
	args := []string{"diff-tree", "--patch", "--binary", "--no-commit-id", "-M", "-l400"}
	for _, name := range []string{from, to} {
		if name == "" {
			continue
		}
		if name, err = l.Resolve(ctx, name); err != nil {
			return err
		}
		args = append(args, name)
	}
	return l.repo.Run(ctx, nil, w, args...)
}

// maxLoose bounds the size of the loose objects, in KiB. Each version of a file is whole among those.
const maxLoose = 256 << 10

// Pack gathers loose objects, if they are many or large.
func (l Log) Pack(ctx context.Context) error {
	counted, err := l.repo.Line(ctx, "count-objects")
	if err != nil {
		return err
	}
	var objects, size int64
	if _, err := fmt.Sscanf(counted, "%d objects, %d kilobytes", &objects, &size); err != nil {
		return fmt.Errorf("read git's count %q: %w", counted, err)
	}
	if size > maxLoose {
		return l.repo.Run(ctx, nil, nil, "-c", "pack.windowMemory=128m", "-c", "pack.threads=1", "repack", "-d", "-q")
	}
	return l.repo.Run(ctx, nil, nil, "-c", "gc.auto=2000", "-c", "gc.autoDetach=false", "-c", "gc.bigPackThreshold=1m", "-c", "gc.packRefs=false", "gc", "--auto", "--quiet")
}

// initRepo makes an empty bare repository that anyone can read, since a box may run as another user.
func initRepo(dir string) error {
	for _, sub := range []string{".", "info", "objects", "objects/pack", "refs", "refs/heads"} {
		if err := os.MkdirAll(filepath.Join(dir, sub), 0o755); err != nil {
			return err
		}
		if err := os.Chmod(filepath.Join(dir, sub), 0o755); err != nil {
			return err
		}
	}
	for name, content := range map[string]string{
		"HEAD":            "ref: " + branch + "\n",
		"config":          "[core]\n\trepositoryformatversion = 0\n\tbare = true\n\tsharedRepository = 0644\n\tlooseCompression = 1\n",
		"info/attributes": "* -text -eol -ident -filter -working-tree-encoding\n",
	} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o644); err != nil {
			return err
		}
		if err := os.Chmod(filepath.Join(dir, name), 0o644); err != nil {
			return err
		}
	}
	return nil
}

// entryLine is a file's line in a commit. Its content follows.
func entryLine(mode, path string, size int64) string {
	return fmt.Sprintf("M %s inline %s\ndata %d\n", mode, change.Quote(path), size)
}

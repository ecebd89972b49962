package change

import (
	"bytes"
	"context"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/drydock/drydock/internal/git"
)

const (
	ignoreFile = ".gitignore"
	// ExcludeFile holds, in a snapshot, the patterns of the user's own exclude files.
	ExcludeFile = ".git/info/exclude"
)

// ignored asks git which of these paths the ignore files that read gives would exclude, with the patterns
// of exclude below them all. A path with a final slash is a directory, and has none in the answer.
func (b *bench) ignored(ctx context.Context, paths []string, exclude []byte, read func(name string) ([]byte, error)) (map[string]bool, error) {
	if len(paths) == 0 {
		return nil, nil
	}
	repo, ruled := b.repo, len(exclude) > 0
	repo.WorkTree = filepath.Join(b.dir, "ignore")
	defer os.RemoveAll(repo.WorkTree)
	if err := os.Mkdir(repo.WorkTree, 0o700); err != nil {
		return nil, err
	}
	for dir := range Directories(paths) {
		name := path.Join(dir, ignoreFile)
		content, err := read(name)
		if err != nil {
			return nil, err
		}
		if len(content) == 0 {
			continue
		}
		if err := writeBelow(repo.WorkTree, name, content); err != nil {
			return nil, err
		}
		ruled = true
	}
	if !ruled {
		return nil, nil
	}
	if err := writeBelow(b.dir, "exclude", exclude); err != nil {
		return nil, err
	}
	var request bytes.Buffer
	for _, name := range paths {
		name, isDir := strings.CutSuffix(name, "/")
		if isDir { // Git looks to see; given the slash, it would take a rule for all that is inside as one for the directory.
			if err := os.MkdirAll(filepath.Join(repo.WorkTree, name), 0o700); err != nil {
				continue // An ignore file is in the way.
			}
		}
		request.WriteString("./" + name + "\x00") // With ./ in front, a leading colon is no pathspec magic.
	}
	output, err := repo.Output(ctx, &request, "-c", "core.excludesFile="+filepath.Join(b.dir, "exclude"), "check-ignore", "--no-index", "--stdin", "-z")
	if err != nil && git.ExitCode(err) != 1 { // 1 is "none of them".
		return nil, err
	}
	ignored := map[string]bool{}
	for _, name := range git.SplitZ(string(output)) {
		ignored[strings.TrimPrefix(name, "./")] = true
	}
	return ignored, nil
}

package worktree

import (
	"context"
	"os"
	"path/filepath"
	"strings"

	"github.com/drydock/drydock/internal/base/atomicfile"
)

const (
	// appliedFile, in a checkout's git directory, lists the digests of the last patches that were applied there.
	// Files alone cannot tell a line of the agent's that the user has since rewritten from one that never came.
	appliedFile = "drydock-applied"
	maxApplied  = 200
)

// appliedPath returns "" outside a checkout.
func (t *Target) appliedPath(ctx context.Context) string {
	gitDir, err := line(ctx, t.dir, "rev-parse", "--absolute-git-dir")
	if err != nil {
		return ""
	}
	return filepath.Join(gitDir, appliedFile)
}

func (t *Target) applied(ctx context.Context) []string {
	content, _ := os.ReadFile(t.appliedPath(ctx)) // There may be none.
	return strings.Fields(string(content))
}

func (t *Target) noteApplied(ctx context.Context) {
	file := t.appliedPath(ctx)
	if file == "" {
		return
	}
	digests := append(t.applied(ctx), t.change.Digest)
	content := strings.Join(digests[max(len(digests)-maxApplied, 0):], "\n") + "\n"
	_ = atomicfile.Write(file, 0o644, atomicfile.Bytes([]byte(content))) // Without it, a later change may conflict where it need not.
}

package local

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"

	"github.com/kballard/go-shellquote"
)

// Remedy is a Finding's Fix in a form that Drydock can carry out, as root, once the user has agreed.
type Remedy struct {
	File, Content string
	// Load makes the file count.
	Load []string
}

// String returns the commands that Apply runs, for a shell.
func (r *Remedy) String() string {
	return fmt.Sprintf("sudo tee %s <<'END'\n%sEND\nsudo %s", shellquote.Join(r.File), r.Content, shellquote.Join(r.Load...))
}

// Apply lets sudo ask for a password on the terminal.
func (r *Remedy) Apply(ctx context.Context) error {
	for _, args := range [][]string{{"tee", r.File}, r.Load} {
		cmd := exec.CommandContext(ctx, "sudo", args...)
		cmd.Stdin, cmd.Stderr = strings.NewReader(r.Content), os.Stderr
		if err := cmd.Run(); err != nil {
			return fmt.Errorf("sudo %s: %w", shellquote.Join(args...), err)
		}
	}
	return nil
}

package local

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/drydock/drydock/internal/base/dirlock"
)

// lockWait is how long a box may take to die after its worker was killed.
const lockWait = 5 * time.Second

// lockDir claims a Spec.Dir. The runtime inherits the lock, so it is held for
// as long as either the worker or the box lives.
func lockDir(dir string) (*os.File, error) {
	waiting, cancel := context.WithTimeoutCause(context.Background(), lockWait, fmt.Errorf("a running sandbox is using %s", dir))
	defer cancel()
	return dirlock.CreateFile(waiting, filepath.Join(dir, lockFile))
}

package local

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"
)

// lockWait is how long a box may take to die after its worker was killed.
const lockWait = 5 * time.Second

// lockDir claims a Spec.Dir. The runtime inherits the lock, so it is held for
// as long as either the worker or the box lives.
func lockDir(dir string) (*os.File, error) {
	lock, err := os.OpenFile(filepath.Join(dir, lockFile), os.O_RDONLY|os.O_CREATE, 0o600)
	if err != nil {
		return nil, fmt.Errorf("lock the sandbox's directory: %w", err)
	}
	for deadline := time.Now().Add(lockWait); ; time.Sleep(2 * time.Millisecond) {
		err := unix.Flock(int(lock.Fd()), unix.LOCK_EX|unix.LOCK_NB)
		switch {
		case err == nil:
			return lock, nil
		case !errors.Is(err, unix.EWOULDBLOCK):
			return nil, errors.Join(fmt.Errorf("lock %s: %w", dir, err), lock.Close())
		case time.Now().After(deadline):
			return nil, errors.Join(fmt.Errorf("a running sandbox is using %s", dir), lock.Close())
		}
	}
}

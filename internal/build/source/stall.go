package source

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/drydock/drydock/internal/base/stall"
)

var errStalledAnother = errors.New("this run was waiting for another's fetch")

func (f *Fetcher) patience() time.Duration { return cmp.Or(f.Patience, stall.ServerLimit) }

// isStall reports whether a server kept a fetch waiting until some limit ended it. That is not tried
// again, since each try would hold a run's place for as long.
func isStall(err error) bool {
	if _, ok := errors.AsType[*stall.Error](err); ok {
		return true
	}
	if err != nil && strings.Contains(err.Error(), "TLS handshake timeout") { // net/http does not export its type.
		return true
	}
	if dial, ok := errors.AsType[*net.OpError](err); ok && dial.Timeout() {
		return true
	}
	return errorMentions(err, "timed out", "Operation too slow", "not responding")
}

func stalled(field string, what any, err error) *Error {
	return fault(field, "%s stopped answering; check that it is up and can be reached, then run the order again (%v)", what, err)
}

// Tasks that need one entry take turns, and would each wait out the same stall. So the first leaves a mark, in
// a scratch entry that Trim removes.
func (j *job) stallMark(entry string) string {
	return filepath.Join(j.CacheDir, scratchEntry+"stalled-"+entry)
}

// noteStall leaves the mark if err is a stall.
func (j *job) noteStall(entry string, err error) {
	if !isStall(err) || errors.Is(err, errStalledAnother) {
		return
	}
	_ = os.MkdirAll(j.stallMark(entry), 0o700) // Without it, the others only wait longer.
	touch(j.stallMark(entry))
}

// sharedStall returns the stall that another task has just met, while this one was waiting.
func (j *job) sharedStall(entry string) error {
	mark, err := os.Stat(j.stallMark(entry))
	if err != nil || j.Since.IsZero() || mark.ModTime().Before(j.Since) || time.Since(mark.ModTime()) > stall.ServerLimit {
		return nil
	}
	return fmt.Errorf("%w: %w", errStalledAnother, &stall.Error{After: j.patience()})
}

package git

import (
	"context"

	"github.com/drydock/drydock/internal/base/sleep"
	"github.com/drydock/drydock/internal/base/stall"
)

// effort is what the processes of one command have done so far. Each figure only shows change.
//
// A remote's silence cannot be seen on the wire alone: ssh dials by itself, and git is silent too while it
// checks a large pack. Nor in git's output: a server that is counting objects sends only empty packets.
// But git reads each of those, and its own work takes processor time.
type effort struct {
	own     int64 // The bytes that git itself read and wrote, and its processor time.
	carried int64 // The bytes of ssh, curl and the relay, whose buffers can take long to drain.
	delayed bool  // Git is waiting for this machine's processor or disk, and so not for the remote.
}

// chatter is how many bytes a transport may carry with no progress, in keep-alives of its own.
const chatter = 2 << 10

func (e effort) movedFrom(before effort) bool {
	return e.delayed || e.own != before.own || e.carried < before.carried || e.carried > before.carried+chatter
}

// watch returns an error when the command with this process id has done nothing for the remote's
// patience, and nil when ctx ends. It counts looks and not time, so a machine that slept is no stall.
func (r *Remote) watch(ctx context.Context, pid int) error {
	const looks = 15
	var last effort
	for idle := 0; idle < looks; {
		if !sleep.For(ctx, r.patience/looks) {
			return nil
		}
		now, known := effortOf(pid)
		if r.relay != nil {
			now.carried += r.relay.Carried()
		}
		idle++
		if !known || now.movedFrom(last) {
			last, idle = now, 0
		}
	}
	return &stall.Error{After: r.patience}
}

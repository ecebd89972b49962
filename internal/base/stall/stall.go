// Package stall ends transfers in which nothing moves, and leaves slow ones alone.
//
// Transport is for the servers that Drydock downloads from. Serve and Upload are for its own clients.
// Only time spent waiting for the other side counts, and any byte starts the count again.
package stall

import (
	"fmt"
	"time"
)

const (
	// ServerLimit is how long a server may be silent. A run that it stalls ends within a minute.
	ServerLimit = 45 * time.Second
	// ClientLimit is how long a client may send nothing of a body, or take nothing of an answer.
	ClientLimit = time.Minute
)

// Error is a transfer that was ended.
type Error struct{ After time.Duration }

func (e *Error) Error() string { return fmt.Sprintf("nothing was transferred for %s", e.After) }

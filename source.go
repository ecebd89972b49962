// Package drydock holds the source of the sandbox's runtime, so that a Drydock that was built for
// another system, as on macOS, can compile one for its containers. The command is in cmd/drydock.
package drydock

import "embed"

// RuntimeSource is a module in which cmd/drydock-runtime builds.
//
//go:embed go.mod go.sum cmd/drydock-runtime internal/sandbox/guest internal/base/archive/*.go internal/base/atomicfile internal/base/oneconn internal/base/set internal/base/sparse internal/base/tree
var RuntimeSource embed.FS

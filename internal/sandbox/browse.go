package sandbox

import (
	"context"
	"errors"
	"io"

	"github.com/drydock/drydock/internal/sandbox/guest/wire"
)

// The kinds that only Resolve and List report.
const (
	Directory = wire.Directory
	Special   = wire.Special
)

func raw(paths ...string) []wire.Raw { return wire.Strings[wire.Raw](paths) }

// Resolve returns what a path under root leads to, by its name without symlinks; the root itself is ".".
// What is missing is Gone, and what leads outside is an error. The last component is followed only with follow.
func (b *Box) Resolve(ctx context.Context, root, path string, follow bool) (Entry, error) {
	if err := b.refreshViews(ctx); err != nil {
		return Entry{}, err
	}
	entries, err := b.list(ctx, wire.Request{Op: wire.OpResolve, Root: root, Paths: raw(path), Follow: follow})
	if err == nil && len(entries) != 1 {
		err = errors.New("the runtime resolved a path to more or less than one")
	}
	if err != nil {
		return Entry{}, err
	}
	return entries[0], nil
}

// List returns what is directly in a directory that Resolve named.
func (b *Box) List(ctx context.Context, root, dir string) ([]Entry, error) {
	return b.list(ctx, wire.Request{Op: wire.OpList, Root: root, Paths: raw(dir)})
}

// ReadRange writes up to length bytes of a regular file to w, from an offset.
func (b *Box) ReadRange(ctx context.Context, root, path string, offset, length int64, w io.Writer) error {
	_, err := b.call(ctx, wire.Request{Op: wire.OpRead, Root: root, Paths: raw(path), Offset: offset, Limit: length}, nil, copyTo(w))
	return err
}

// Move renames a file or directory. Both names are as Resolve gave them.
func (b *Box) Move(ctx context.Context, root, from, to string) error {
	_, err := b.call(ctx, wire.Request{Op: wire.OpMove, Root: root, Paths: raw(from, to)}, nil, nil)
	return err
}

// Delete removes one file or directory, and unlike Remove leaves its parent.
func (b *Box) Delete(ctx context.Context, root, path string) error {
	_, err := b.call(ctx, wire.Request{Op: wire.OpDelete, Root: root, Paths: raw(path)}, nil, nil)
	return err
}

// Forward joins a connection to a port on the box's loopback, until the box's side closes.
func (b *Box) Forward(ctx context.Context, port uint16, conn io.ReadWriter) error {
	_, err := b.call(ctx, wire.Request{Op: wire.OpForward, Ports: []int{int(port)}}, conn, copyTo(conn))
	return err
}

// Probe fails unless something listens on a port of the box's loopback.
func (b *Box) Probe(ctx context.Context, port int) error {
	_, err := b.call(ctx, wire.Request{Op: wire.OpProbe, Ports: []int{port}}, nil, nil)
	return err
}

// Listen hands connections to these ports of the box's loopback to its Network, each with its LoopbackTarget.
// It also makes the names stand for the loopback.
func (b *Box) Listen(ctx context.Context, ports []int, names []string) error {
	_, err := b.call(ctx, wire.Request{Op: wire.OpListen, Ports: ports, Paths: raw(names...)}, nil, nil)
	return err
}

// LoopbackTarget is the target of a connection to a port that Listen was given.
var LoopbackTarget = wire.LoopbackTarget

// Refused reports whether err is the runtime's answer to a call, and not a failure to reach it.
func Refused(err error) bool {
	_, answered := errors.AsType[*remoteError](err)
	return answered
}

package sandbox

import (
	"context"
	"errors"
	"fmt"
	"net"
	"sync"

	"github.com/drydock/drydock/internal/sandbox/guest"
	"github.com/drydock/drydock/internal/sandbox/guest/wire"
)

// ErrNoAnswer is returned by Boot when the connection ended before the runtime said anything.
var ErrNoAnswer = errors.New("the runtime did not answer")

// Boot is for the providers of containers: it gives a runtime its limits, and waits until it is ready.
func Boot(ctx context.Context, conn net.Conn, boot guest.Boot, limits Limits) error {
	boot.Memory, boot.Disk, boot.Processes = limits.Memory, limits.Disk, limits.Processes
	stop := context.AfterFunc(ctx, func() { _ = conn.Close() })
	var booted guest.Booted
	err := wire.NewWriter(conn).JSON(wire.TypeBoot, boot)
	if err == nil {
		err = wire.NewReader(conn, wire.MaxReply).JSON(wire.TypeBoot, &booted)
	}
	switch {
	case !stop():
		return context.Cause(ctx)
	case err != nil:
		return fmt.Errorf("%w: %w", ErrNoAnswer, err)
	case booted.Error != "":
		return errors.New(printable(booted.Error))
	}
	return nil
}

// Head keeps the start of what a runtime prints, for Link.Log. It is safe for concurrent use.
type Head struct {
	mu   sync.Mutex
	head []byte
}

func (h *Head) Write(p []byte) (int, error) {
	const keep = 2048
	h.mu.Lock()
	defer h.mu.Unlock()
	h.head = append(h.head, p[:min(len(p), keep-len(h.head))]...)
	return len(p), nil
}

func (h *Head) String() string {
	h.mu.Lock()
	defer h.mu.Unlock()
	return string(h.head)
}

package local

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"

	"github.com/drydock/drydock/internal/base/dirlock"
	"github.com/drydock/drydock/internal/sandbox"
	"github.com/drydock/drydock/internal/sandbox/guest/jail"
	"github.com/drydock/drydock/internal/sandbox/guest/overlay"
	"github.com/drydock/drydock/internal/sandbox/local/cgroup"
	"github.com/drydock/drydock/internal/sandbox/local/hostview"
)

// box is the worker's handle on one runtime process.
type box struct {
	dir, snapshot string
	token         string
	view          hostview.View
	image         *rootImage // nil if it sees the host
	group         *cgroup.Group
	unsupervised  bool // As in guest.Booted.
	lock          *os.File

	*process

	closing  sync.Once
	closeErr error
}

func (b *box) Link() sandbox.Link {
	link := sandbox.Link{Conn: b.conn, Token: b.token, Env: b.view.Env, Log: b.log.String}
	if b.image != nil {
		link.Image = &sandbox.Image{Workdir: b.image.settings.Workdir}
	}
	return link
}

func (b *box) Commit(ctx context.Context) error {
	if b.snapshot == "" {
		return errors.New("it has no snapshot")
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	b.kill()
	if err := overlay.Fold(filepath.Join(b.dir, stateDir, jail.UpperDir), b.snapshot); err != nil {
		return fmt.Errorf("move its files into %s: %w", b.snapshot, err)
	}
	return nil
}

func (b *box) Close() error {
	b.closing.Do(func() {
		b.kill()
		b.closeErr = cgroup.Remove(filepath.Join(b.dir, cgroupsFile))
		if b.image != nil {
			removeErr := removeImageFiles(b.dir)
			b.closeErr = errors.Join(b.closeErr, removeErr, b.image.Close())
		}
		b.closeErr = errors.Join(b.closeErr, dirlock.Release(b.lock))
	})
	return b.closeErr
}

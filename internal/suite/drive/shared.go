package drive

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"

	"github.com/drydock/drydock/internal/base/clip"
	"github.com/drydock/drydock/internal/base/dirlock"
	"github.com/drydock/drydock/internal/base/input"
	"github.com/drydock/drydock/internal/suite"
	"github.com/drydock/drydock/internal/suite/layer"
	"github.com/drydock/drydock/pkg/order"
	"github.com/drydock/drydock/pkg/score"
)

// sharedDir is the real directory that executions take turns in. Each starts from it as it then stands, and
// all that its agent wrote is put there when it ends. Only this command ever opens it: no order names it, and
// no box mounts it, so files keep their owners and gain no set-id bits.
type sharedDir struct {
	layer.Directory
	driver *Driver
	lock   *os.File
	// The directory is sent whole once, and after that as what differs from then.
	whole string
	index layer.Index
	// given is what the execution that is under way started from.
	given layer.Index
}

func (d *Driver) openShared(ctx context.Context) (*sharedDir, error) {
	if err := os.MkdirAll(d.Cwd, 0o755); err != nil {
		return nil, input.Refuse("workspace.cwd", "%v", err)
	}
	lock, err := dirlock.Wait(ctx, d.Cwd, dirlock.Exclusive) // Suites take turns too.
	if err != nil {
		return nil, err
	}
	s := &sharedDir{Directory: layer.Directory{Path: d.Cwd, Private: d.Private}, driver: d, lock: lock}
	if d.state.Furnished != d.Cwd {
		if err := s.copyTemplateIn(); err != nil {
			return nil, errors.Join(err, lock.Close())
		}
		d.state.Furnished, d.state.Bootstrapped = d.Cwd, false
	}
	return s, nil
}

// copyTemplateIn copies the template in, unless that would overwrite anything.
func (s *sharedDir) copyTemplateIn() error {
	d := s.driver
	if d.TemplateDir == "" {
		return nil
	}
	template, err := d.spool(func(w io.Writer) error {
		return layer.Directory{Path: d.TemplateDir, Private: append([]string{d.Cwd}, d.Private...)}.Pack(w, nil, nil)
	})
	if err != nil {
		return err
	}
	defer template.Close()
	clashes, err := s.Clashes(template)
	if len(clashes) > 0 {
		return input.Refuse("workspace.templateDir", "it would overwrite these in %s: %s; move them away, or use another cwd", s.Path, clip.Some(clashes))
	}
	if err != nil {
		return err
	}
	if _, err := template.Seek(0, io.SeekStart); err != nil {
		return err
	}
	return s.Add(template)
}

// prepare gives an order the directory as it stands, and the first one the bootstrap.
func (s *sharedDir) prepare(ctx context.Context, o *order.Order) (err error) {
	d, now := s.driver, layer.Index{}
	if !d.state.Bootstrapped && d.Bootstrap != nil {
		o.Bootstrap = d.Bootstrap
	}
	digest, err := d.sendLayer(ctx, func(w io.Writer) error { return s.Pack(w, now, s.index) })
	s.given = now
	if s.whole == "" {
		s.whole, s.index = digest, now
		o.WorkspaceSource = suite.Directory(filepath.Base(s.Path), digest)
	} else {
		o.WorkspaceSource = suite.Directory(filepath.Base(s.Path), s.whole, digest)
	}
	return err
}

// receive writes what a run's bootstrap and agent did, but over nothing that someone has edited meanwhile:
// the agent never saw that edit. It notes in e what it left out.
func (s *sharedDir) receive(ctx context.Context, left *remains, e *score.Execution) error {
	edited, err := s.Edited(s.given)
	if err != nil {
		return err
	}
	for _, key := range []int{bootstrapLayer, 0} {
		withheld, err := left.apply(ctx, s.Directory, key, edited)
		if err != nil {
			return err
		}
		e.Withheld, e.Unsafe = append(e.Withheld, withheld.Edited...), append(e.Unsafe, withheld.Unsafe...)
	}
	s.driver.state.Bootstrapped = true
	return s.driver.saveState()
}

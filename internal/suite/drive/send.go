package drive

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/drydock/drydock/internal/base/digest"
	"github.com/drydock/drydock/internal/base/input"
	"github.com/drydock/drydock/internal/suite"
	"github.com/drydock/drydock/internal/suite/layer"
	"github.com/drydock/drydock/pkg/api"
	"github.com/drydock/drydock/pkg/order"
)

// send hands over every file that the suite needs, each once and before any agent has run.
func (d *Driver) send(ctx context.Context) error {
	sent, sources := map[string]bool{}, map[string]order.Source{}
	d.sources = map[string]order.Source{}
	for _, c := range d.Cases {
		for runner := range d.Runners {
			if err := d.sendFiles(ctx, d.Order(c, runner), sent); err != nil {
				return err
			}
		}
		key := digest.Of(c.TemplateDir, c.Order.WorkspaceSource)
		if _, done := sources[key]; !done && d.shared == nil {
			from, err := d.sendSource(ctx, c)
			sources[key] = from
			if err != nil {
				return err
			}
		}
		d.sources[c.ID] = sources[key]
	}
	return d.sendFiles(ctx, order.Order{Bootstrap: d.Bootstrap}, sent)
}

func (d *Driver) sendFiles(ctx context.Context, o order.Order, sent map[string]bool) error {
	for _, f := range o.Files {
		digest := strings.TrimPrefix(f.Source.ID, api.AttachmentPrefix)
		attachment, ours := d.Attachments[digest]
		if !ours || sent[digest] {
			continue
		}
		content, err := attachment.Open()
		if err != nil {
			return err
		}
		sent[digest] = true
		err = d.Client.Attach(ctx, digest, content)
		if err := errors.Join(err, content.Close()); err != nil {
			return err
		}
	}
	return nil
}

func (d *Driver) sendSource(ctx context.Context, c suite.Case) (order.Source, error) {
	if c.Order.WorkspaceSource.Type != "" {
		o := d.Order(c, d.RunnerIDs()[0])
		_ = o.Complete() // For its defaults; the plan has checked it.
		return d.Upload(ctx, o)
	}
	digest, err := d.sendLayer(ctx, func(w io.Writer) error {
		if c.TemplateDir == "" {
			return nil
		}
		return layer.Directory{Path: c.TemplateDir, Private: d.Private}.Pack(w, nil, nil)
	})
	if errors.Is(err, fs.ErrPermission) {
		err = input.Refuse("templateDir", "%v", err)
	}
	return suite.Directory(strings.Trim(filepath.Base(c.TemplateDir), "."), digest), err
}

// spool returns what fill wrote, in a file that has no name.
func (d *Driver) spool(fill func(io.Writer) error) (*os.File, error) {
	f, err := os.CreateTemp(d.OutputDir, ".layer-")
	if err != nil {
		return nil, err
	}
	err = os.Remove(f.Name())
	if err == nil {
		err = fill(f)
	}
	if err == nil {
		_, err = f.Seek(0, io.SeekStart)
	}
	if err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return f, nil
}

func (d *Driver) sendLayer(ctx context.Context, pack func(io.Writer) error) (digest string, err error) {
	sum := sha256.New()
	f, err := d.spool(func(w io.Writer) error { return pack(io.MultiWriter(w, sum)) })
	if err != nil {
		return "", err
	}
	defer f.Close()
	digest = hex.EncodeToString(sum.Sum(nil))
	return digest, d.Client.Attach(ctx, digest, f)
}

package build

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"slices"

	"github.com/drydock/drydock/internal/base/digest"
	"github.com/drydock/drydock/pkg/order"
	"github.com/drydock/drydock/pkg/run"
)

// snapshotFormat goes into every key. Raise it when the same inputs would build something else.
const snapshotFormat = 6

// snapshotKey returns the digest of all that goes into the snapshot of a source.
func (b *Builder) snapshotKey(ctx context.Context, sourceKey string) (string, error) {
	mirrors, err := b.Registries()
	if err != nil {
		b.Log.Printf("ignored: %v", err)
	}
	toolchains, err := b.fingerprint(ctx)
	if err != nil {
		return "", err
	}
	files, err := b.digestFiles(ctx, b.PlainFiles())
	o := b.Order
	outside := slices.DeleteFunc(slices.Clone(o.Secrets), func(s order.Secret) bool { return s.Host == "" })
	// These go through an order's JSON, in which an empty list or map is the same as none.
	environment := order.Order{Services: o.Services, Setup: o.Setup, Overrides: order.Environment{Env: o.Overrides.Env, InitCommands: o.Overrides.InitCommands}, Network: o.Network, Secrets: outside}
	return digest.Of(snapshotFormat, b.Project, sourceKey, toolchains, mirrors.Env, mirrors.Files, files, environment, b.takesTemplate()), err
}

func (b *Builder) digestFiles(ctx context.Context, files []order.File) (string, error) {
	h := sha256.New()
	for _, f := range files {
		fmt.Fprintf(h, "%q %o %s\n", f.Path, f.Mode, f.Source.SHA256)
		if f.Source.Kind == order.FileDocument {
			continue
		}
		content, err := b.Content(ctx, f)
		if err != nil {
			return "", err
		}
		fmt.Fprintln(h, content.Size())
		if _, err := io.Copy(h, content); err != nil {
			return "", err
		}
	}
	return hex.EncodeToString(h.Sum(nil)), nil
}

func (b *Builder) fingerprint(ctx context.Context) (string, error) {
	toolchains, err := b.Provider.Fingerprint(ctx)
	if err != nil && ctx.Err() == nil {
		return "", run.Abort(run.ReasonProvider, "%v", err)
	}
	return toolchains, err
}

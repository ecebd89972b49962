package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/libp2p/go-yamux/v5"

	"github.com/drydock/drydock/internal/sandbox/guest/wire"
)

// OwnHosts are the names of a box itself, as NO_PROXY lists them.
const OwnHosts = "localhost,.localhost,127.0.0.1,::1,0.0.0.0,drydock"

// ErrClosed is returned by calls on a box that was closed or committed.
var ErrClosed = errors.New("the sandbox is closed")

// Box is a running sandbox. Its methods are safe for concurrent use.
type Box struct {
	instance Instance
	link     Link
	session  *yamux.Session
	provider Provider
	spec     Spec
	resumed  bool
	views    views
	env      []string
	commands atomic.Uint64

	closed      atomic.Bool
	stopTunnels context.CancelFunc
	tunnels     sync.WaitGroup
}

// Open starts a box. ctx bounds only the start: the box lives until Close.
func Open(ctx context.Context, provider Provider, spec Spec) (*Box, error) {
	instance, err := provider.Start(ctx, spec)
	if err != nil {
		return nil, fmt.Errorf("start sandbox: %w", err)
	}
	b := &Box{instance: instance, link: instance.Link(), provider: provider, spec: spec}
	if b.session, err = wire.Dial(ctx, b.link.Conn, b.link.Token); err != nil {
		return nil, errors.Join(fmt.Errorf("start sandbox: %w", err), instance.Close())
	}
	var tunnelCtx context.Context
	tunnelCtx, b.stopTunnels = context.WithCancel(context.WithoutCancel(ctx))
	b.tunnels.Go(func() { b.serveTunnels(tunnelCtx, spec.Network) })
	if err = b.sendHello(ctx, spec.Network); err == nil && b.link.Container != nil {
		err = b.loadSnapshot(ctx)
	}
	if err == nil {
		err = b.copyInCaches(ctx, Tmp)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("start sandbox: %w", err), b.Close())
	}
	return b, nil
}

func (b *Box) sendHello(ctx context.Context, network Network) error {
	hello := wire.Request{Op: wire.OpHello, Ports: []int{80, 443}, Paths: raw(slices.Collect(maps.Keys(b.spec.Views))...)}
	if network != nil {
		hello.Ports = append(hello.Ports, network.Ports()...)
	}
	result, err := b.call(ctx, hello, nil, nil)
	if err != nil {
		return err
	}
	proxy, err := netip.ParseAddrPort(result.Proxy)
	if err != nil {
		return fmt.Errorf("read the runtime's proxy address: %w", err)
	}
	b.env = slices.Concat([]string{"LANG=C.UTF-8"}, wire.Strings[string](result.Env), []string{"HOME=" + Home, "USER=agent", "LOGNAME=agent", "TMPDIR=" + Tmp})
	for _, v := range [][2]string{
		{"HTTP_PROXY", "http://" + proxy.String()},
		{"HTTPS_PROXY", "http://" + proxy.String()},
		{"NO_PROXY", OwnHosts},
	} {
		b.env = append(b.env, v[0]+"="+v[1], strings.ToLower(v[0])+"="+v[1])
	}
	b.env = layerEnv(b.env, b.link.Env)
	return nil
}

// Ended is closed once the runtime can no longer be reached: the box was closed, or its container is gone.
func (b *Box) Ended() <-chan struct{} { return b.session.CloseChan() }

// Instance returns the box as its provider sees it.
func (b *Box) Instance() Instance { return b.instance }

// Env returns the environment that every command starts from.
func (b *Box) Env() []string { return slices.Clone(b.env) }

// Commit stops the box and folds its writes to Workspace and Home into
// Spec.Snapshot, which no other box may be using. Files there are replaced,
// never written to, so they may be hard links into other snapshots. After an
// error the snapshot is unusable. The caller still calls Close.
func (b *Box) Commit(ctx context.Context) error {
	if b.link.Container != nil {
		if err := b.copyOut(ctx); err != nil {
			return fmt.Errorf("commit sandbox: %w", err)
		}
	}
	b.Disconnect()
	if err := b.instance.Commit(ctx); err != nil {
		return fmt.Errorf("commit sandbox: %w", err)
	}
	return nil
}

// Fork gives a box with another Spec.Dir and Name, on the same snapshot, a copy of what this one has
// written to Workspace and Home.
func (b *Box) Fork(ctx context.Context, dir, name string) error {
	if files, ok := b.instance.(Forker); ok {
		return files.Fork(dir)
	}
	twin, err := Open(ctx, b.provider, Spec{Dir: dir, Name: name, Snapshot: b.spec.Snapshot, Limits: b.spec.Limits})
	if err != nil {
		return err
	}
	err = eachLayered(func(root, _ string) error {
		return Pipe(func(w io.Writer) error { return b.pack(ctx, root, w) }, func(r io.Reader) error { return twin.unpack(ctx, root, r) })
	})
	return errors.Join(err, twin.Close())
}

// Save ends the box's processes and returns an image of it, if its provider is a Saver.
func (b *Box) Save(ctx context.Context) (image string, err error) {
	saver, ok := b.instance.(Saver)
	if !ok {
		return "", fmt.Errorf("save the sandbox as an image, which only the docker provider can: %w", errors.ErrUnsupported)
	}
	if err := b.KillAll(ctx); err != nil {
		return "", err
	}
	return saver.Save(ctx)
}

// Close kills everything in the box and waits for it. It leaves Spec.Dir, and
// is idempotent.
func (b *Box) Close() error {
	b.Disconnect()
	if err := b.instance.Close(); err != nil {
		return fmt.Errorf("close sandbox: %w", err)
	}
	return nil
}

// Disconnect ends every call and connection, and with that the runtime. The caller still calls Close.
func (b *Box) Disconnect() {
	b.closed.Store(true)
	b.stopTunnels()
	_ = b.link.Conn.Close()
	_ = b.session.Close()
	b.tunnels.Wait()
}

// layerEnv returns base with over's variables added or replaced.
func layerEnv(base, over []string) []string {
	env := make([]string, 0, len(base)+len(over))
	index := map[string]int{}
	for _, variable := range slices.Concat(base, over) {
		name, _, _ := strings.Cut(variable, "=")
		if i, ok := index[name]; ok {
			env[i] = variable
			continue
		}
		index[name] = len(env)
		env = append(env, variable)
	}
	return env
}

package sandbox

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/libp2p/go-yamux/v5"

	"github.com/drydock/drydock/pkg/runtime/wire"
)

// ErrClosed is returned by calls on a box that was closed or committed.
var ErrClosed = errors.New("the sandbox is closed")

// Box is a running sandbox. Its methods are safe for concurrent use.
type Box struct {
	instance Instance
	link     Link
	session  *yamux.Session
	limits   Limits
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
	b := &Box{instance: instance, link: instance.Link(), limits: spec.Limits}
	if b.session, err = wire.Dial(ctx, b.link.Conn, b.link.Token); err != nil {
		return nil, errors.Join(fmt.Errorf("start sandbox: %w", err), instance.Close())
	}
	var tunnelCtx context.Context
	tunnelCtx, b.stopTunnels = context.WithCancel(context.WithoutCancel(ctx))
	b.tunnels.Go(func() { b.serveTunnels(tunnelCtx, spec.Network) })
	if err := b.greet(ctx, spec.Network); err != nil {
		return nil, errors.Join(fmt.Errorf("start sandbox: %w", err), b.Close())
	}
	return b, nil
}

func (b *Box) greet(ctx context.Context, network Network) error {
	hello := wire.Request{Op: wire.OpHello, Ports: []int{80, 443}}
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
	b.env = []string{"HOME=" + Home, "USER=agent", "LOGNAME=agent", "LANG=C.UTF-8", "TMPDIR=" + Tmp}
	for _, v := range [][2]string{
		{"HTTP_PROXY", "http://" + proxy.String()},
		{"HTTPS_PROXY", "http://" + proxy.String()},
		{"NO_PROXY", "localhost,.localhost,127.0.0.1,::1,0.0.0.0,drydock"},
	} {
		b.env = append(b.env, v[0]+"="+v[1], strings.ToLower(v[0])+"="+v[1])
	}
	b.env = layerEnv(b.env, b.link.Env)
	return nil
}

// Env returns the environment that every command starts from.
func (b *Box) Env() []string { return slices.Clone(b.env) }

// Commit stops the box and folds its writes to Workspace and Home into
// Spec.Snapshot, which no other box may be using. Files there are replaced,
// never written to, so they may be hard links into other snapshots. After an
// error the snapshot is unusable. The caller still calls Close.
func (b *Box) Commit(ctx context.Context) error {
	b.disconnect()
	if err := b.instance.Commit(ctx); err != nil {
		return fmt.Errorf("commit sandbox: %w", err)
	}
	return nil
}

// Close kills everything in the box and waits for it. It leaves Spec.Dir, and
// is idempotent.
func (b *Box) Close() error {
	b.disconnect()
	if err := b.instance.Close(); err != nil {
		return fmt.Errorf("close sandbox: %w", err)
	}
	return nil
}

func (b *Box) disconnect() {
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

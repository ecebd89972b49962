// Package local is the provider that runs boxes on this machine, in Linux
// namespaces, as root or not.
//
// Start executes this same binary as the runtime, in new user, mount, PID,
// network, IPC and UTS namespaces, and sends it a plan of the box: the overlay
// on the snapshot, the parts of the host to show (package hostview), and the
// cgroups to put commands in (package cgroup). The binary must therefore call
// runtime.Main first. An ImageProvider shows an image's layers (package oci) in
// place of the host.
package local

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"sync"

	"github.com/drydock/drydock/internal/base/tree"
	"github.com/drydock/drydock/internal/sandbox"
	"github.com/drydock/drydock/internal/sandbox/local/cgroup"
	"github.com/drydock/drydock/internal/sandbox/local/hostview"
)

// HostID is the host uid and gid of boxes when Drydock runs as root. It lies in
// a range that neither distributions nor systemd hand out, and below 65536 so
// that it exists inside a container too.
const HostID = 61000

// The contents of a Spec.Dir. The box can reach only stateDir, and read kitsDir.
const (
	stateDir    = "state"
	scratchDir  = "mnt"
	kitsDir     = "kits"
	emptyDir    = "empty"
	lockFile    = "lock"
	cgroupsFile = "cgroups"
)

// Config configures a Provider.
type Config struct {
	// Hide lists directories that no box may see, even if they lie inside a
	// toolchain or a system directory. The first is the data directory, where
	// Diagnose starts its box.
	Hide []string
	// Programs are those whose versions shape what setup installs, for Fingerprint.
	Programs []string
	// NoCgroups enforces limits as if no cgroup were delegated.
	NoCgroups bool
	// KeepSpares has each box call Expect for the next.
	KeepSpares bool
}

// Provider starts boxes on this machine. It is safe for concurrent use.
type Provider struct {
	config  Config
	parents func() cgroup.Parents
	spares  spares
}

var _ sandbox.Provider = (*Provider)(nil)

// New returns a Provider. It touches nothing until a box starts.
func New(config Config) *Provider {
	p := &Provider{config: config, parents: func() cgroup.Parents { return cgroup.Parents{} }}
	if !config.NoCgroups {
		p.parents = ownParents
	}
	return p
}

var ownParents = sync.OnceValue(findParents)

// Start implements sandbox.Provider.
func (p *Provider) Start(ctx context.Context, spec sandbox.Spec) (sandbox.Instance, error) {
	return p.startOn(ctx, spec, nil)
}

// Fingerprint implements sandbox.Provider.
func (p *Provider) Fingerprint(context.Context) (string, error) {
	return hostview.Host{Getenv: os.Getenv, Hide: p.config.Hide}.Fingerprint(p.config.Programs), nil
}

// Adopt implements sandbox.Provider. No box may be using dir.
func (p *Provider) Adopt(dir string) error {
	if os.Geteuid() != 0 {
		return nil
	}
	return tree.Own(dir, HostID)
}

// Reap implements sandbox.Provider. It fails if the box is still running.
func (p *Provider) Reap(_ context.Context, dir, _ string) error {
	lock, err := lockDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer lock.Close()
	return cgroup.Remove(filepath.Join(dir, cgroupsFile))
}

// Finding is one line of a diagnosis.
type Finding struct {
	Name   string `json:"name"`
	OK     bool   `json:"ok"`
	Detail string `json:"detail"`
	Fix    string `json:"fix,omitempty"` // what to do about it; it can be set when OK too
	// Bypassed says that runs work although it is not OK.
	Bypassed bool    `json:"bypassed,omitempty"`
	Remedy   *Remedy `json:"-"`
}

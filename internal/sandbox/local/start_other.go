//go:build !linux

package local

import (
	"context"
	"errors"
	"runtime"

	"github.com/drydock/drydock/internal/sandbox"
	"github.com/drydock/drydock/internal/sandbox/local/cgroup"
)

const (
	notLinux = "local sandboxes are Linux namespaces, which " + runtime.GOOS + " doesn't have"
	useLinux = "Start a Docker engine, and leave DRYDOCK_PROVIDER unset."
)

func (p *Provider) startOn(context.Context, sandbox.Spec, *rootImage) (sandbox.Instance, error) {
	return nil, errors.New(notLinux + ". " + useLinux)
}

// Diagnose says why no box can start on this system.
func (p *Provider) Diagnose(context.Context) []Finding {
	return []Finding{{Name: "namespaces", Detail: notLinux, Fix: useLinux}}
}

func findParents() cgroup.Parents { return cgroup.Parents{} }

type spares struct{}

// Expect does nothing here.
func (*Provider) Expect() {}

// Close does nothing here.
func (p *Provider) Close() error { _ = p.spares; return nil }

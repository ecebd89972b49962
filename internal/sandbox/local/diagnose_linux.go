package local

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/drydock/drydock/internal/base/tree"
	"github.com/drydock/drydock/internal/sandbox"
	"github.com/drydock/drydock/internal/sandbox/guest/jail"
	"github.com/drydock/drydock/internal/sandbox/local/cgroup"
)

const findingRenames = "renames"

// Diagnose starts a box in the data directory, works in it, and reports.
func (p *Provider) Diagnose(ctx context.Context) []Finding {
	findings, err := p.diagnose(ctx)
	if host, ok := errors.AsType[*hostError](err); ok {
		return append(findings, host.Finding)
	} else if err != nil {
		return append(findings, Finding{Name: "sandbox", Detail: err.Error()})
	}
	return findings
}

func (p *Provider) diagnose(ctx context.Context) (findings []Finding, err error) {
	parent := os.TempDir()
	if len(p.config.Hide) > 0 {
		parent = p.config.Hide[0]
	}
	if err := os.MkdirAll(parent, 0o700); err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp(parent, "doctor-")
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, tree.Remove(dir)) }()
	snapshot := filepath.Join(dir, "snapshot")
	if err := os.MkdirAll(filepath.Join(snapshot, jail.WorkspaceDir, "old"), 0o755); err != nil {
		return nil, err
	}
	if err := p.Adopt(snapshot); err != nil {
		return nil, err
	}
	b, err := sandbox.Open(ctx, p, sandbox.Spec{
		Dir: filepath.Join(dir, "box"), Snapshot: snapshot,
		Limits: sandbox.Limits{CPU: 1, Memory: 256 << 20, Disk: 64 << 20, Processes: 64},
	})
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, b.Close()) }()
	uid, _ := hostUser()
	findings = []Finding{{
		Name: findingNamespaces, OK: true,
		Detail: fmt.Sprintf("a sandbox starts; its commands run as host uid %d, without capabilities, under seccomp", uid),
	}}

	// Replacing a directory of the snapshot takes extended attributes.
	var output bytes.Buffer
	code, err := b.Exec(ctx, sandbox.Command{Argv: []string{"sh", "-c", "rmdir old && mkdir old"}, Stderr: &output})
	if err != nil {
		return findings, err
	}
	overlay := Finding{Name: findingOverlay, OK: true, Detail: "copy-on-write works in " + parent}
	if code != 0 {
		overlay = Finding{
			Name: findingOverlay, Detail: "replace a directory in the sandbox: " + strings.TrimSpace(output.String()),
			Fix: "Set DRYDOCK_HOME to a directory on a file system with extended attributes (ext4, XFS, Btrfs).",
		}
	}
	return append(append(findings, overlay), b.Instance().(*box).describe()...), nil
}

func (b *box) describe() (findings []Finding) {
	for _, limit := range []struct{ name, controller, fallback string }{
		{"cpu limit", cgroup.CPU, "processor affinity, rounded up to whole cores"},
		{"memory limit", cgroup.Memory, "the watchdog"},
		{"process limit", cgroup.Pids, "the watchdog"},
	} {
		f := Finding{Name: limit.name, OK: true, Detail: "enforced by cgroup " + b.group.Enforced[limit.controller]}
		if b.group.Enforced[limit.controller] == "" {
			f.Detail = "enforced by " + limit.fallback
			f.Fix = "For exact limits, run Drydock from a login that has a systemd of its own, or as a service with Delegate=yes."
			if b.group.Unified != "" {
				f.Fix = "For an exact limit, add " + limit.controller + " to the Delegate= line of user@.service."
			}
		}
		findings = append(findings, f)
	}
	if b.unsupervised {
		findings = append(findings, Finding{
			Name: findingRenames, Bypassed: true,
			Detail: "another program has the one seccomp listener, so a directory from the source cannot be renamed in place: mv copies it, and git mv fails",
			Fix:    "Under WSL2, that comes with networkingMode=mirrored in .wslconfig.",
		})
	}
	toolchains := strings.Join(append([]string{"the system's"}, b.view.Toolchains...), ", ")
	if len(b.view.Skipped) > 0 {
		toolchains += "; on PATH but not shown: " + strings.Join(b.view.Skipped, ", ")
	}
	return append(findings,
		Finding{Name: "disk limit", OK: true, Detail: "enforced by the watchdog"},
		Finding{Name: "toolchains", OK: true, Detail: toolchains})
}

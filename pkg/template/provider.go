package template

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"syscall"

	"github.com/drydock/drydock/internal/base/input"
	"github.com/drydock/drydock/pkg/order"
)

// Local is the id of the provider that always exists: whichever a worker has as its own.
const Local = order.Local

// Provider is how to reach a backend.
type Provider struct {
	ID string `json:"id"`
	order.Connection
	RootPath string `json:"rootPath,omitempty" doc:"local: the directory that holds its workspaces."`
}

// ParseProvider reads a provider in YAML or JSON, and checks that its root path can be written.
func ParseProvider(id string, data []byte) (Provider, error) {
	var p Provider
	file, err := input.Decode("", data, &p)
	if err != nil {
		return p, err
	}
	var ps input.Problems
	p.ID, p.Type = cmp.Or(p.ID, id), cmp.Or(p.Type, Local)
	if id != "" && p.ID != id || p.ID == Local {
		ps.Add("id", "must be the id that it is being saved under, and not %q, which is built in", Local)
	}
	order.CheckName(&ps, "id", p.ID)
	p.Complete(&ps)
	if p.Type != Local {
		if p.RootPath != "" {
			ps.Add("rootPath", "applies only to a provider of type local; remove it")
		}
		return p, file.Locate(ps)
	}
	if !filepath.IsAbs(p.RootPath) {
		ps.Add("rootPath", "write an absolute path")
	} else if err := canHold(p.RootPath); err != nil {
		ps.Add("rootPath", "%v; name a directory that Drydock can write", err)
	}
	p.RootPath = filepath.Clean(p.RootPath)
	return p, file.Locate(ps)
}

// Place sets what a sandbox takes from the provider and from a template's backend, and records what
// does not fit. field is where the sandbox's own settings were written.
func (p Provider) Place(ps *input.Problems, field string, s *order.Sandbox, b Backend) {
	s.Resolved = &order.Placement{Connection: p.Connection, Resources: b.Resources}
	if p.ID == Local {
		s.Resolved.Type = ""
	}
	s.Check(ps, field)
	if p.Type == Local && reflect.ValueOf(b.Resources).IsZero() {
		s.Resolved = nil // It only says where workspaces are kept.
	}
	if p.Type != Local && b.BasePath != "" {
		ps.Add("backend.basePath", "does not apply to a provider of type %s; remove it", p.Type)
	}
}

// Dir returns the directory of a template's workspaces, after checking that it can be made. It makes nothing.
func (p Provider) Dir(b Backend) (string, error) {
	rel := cmp.Or(b.BasePath, ".")
	if filepath.IsAbs(rel) {
		rel, _ = filepath.Rel(p.RootPath, rel)
	}
	// A workspace's own directory is no place for others: its box writes there.
	if !filepath.IsLocal(rel) || strings.Contains("/"+rel, "/ws_") {
		return "", input.Refuse("backend.basePath", "%q is not below the root path of the provider %s; write a relative path", input.Clip(b.BasePath), p.ID)
	}
	dir := filepath.Join(p.RootPath, rel)
	if err := canHold(dir); err != nil {
		return "", input.Refuse("backend.basePath", "%v", err)
	}
	return dir, nil
}

func canHold(dir string) error {
	info, err := os.Stat(dir)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return canHold(filepath.Dir(dir))
	case err != nil:
		return err
	case !info.IsDir():
		return &fs.PathError{Op: "use", Path: dir, Err: syscall.ENOTDIR}
	}
	const mayWrite, mayEnter = 2, 1
	if err := syscall.Access(dir, mayWrite|mayEnter); err != nil {
		return &fs.PathError{Op: "write", Path: dir, Err: err}
	}
	return nil
}

package host

import (
	"os"
	"path/filepath"

	"github.com/drydock/drydock/internal/base/tree"
	"github.com/drydock/drydock/internal/state/hosting"
	"github.com/drydock/drydock/pkg/order"
	"github.com/drydock/drydock/pkg/problem"
)

// ownerFile, in the box's directory, has that directory's inode. A container's files are in a volume, which
// a copy of the data directory would name too; by this file the copy knows to leave it alone.
const ownerFile = "owner"

func (h *Host) hasVolume(d hosting.Definition) bool {
	placed := d.Order.Sandbox.Type()
	return !h.roams() && placed != "" && placed != order.Local
}

// isCopy reports whether a workspace's volume belongs to another directory.
func (h *Host) isCopy(dir string, d hosting.Definition) (bool, error) {
	if !h.hasVolume(d) {
		return false, nil
	}
	var owner uint64
	if err := readJSON(filepath.Join(dir, boxDir, ownerFile), &owner); err != nil {
		return false, tree.IgnoreMissing(err)
	}
	site, err := tree.SiteOf(filepath.Join(dir, boxDir))
	return site.Inode != owner, err
}

// claimVolume notes that a workspace's volume is this directory's, unless it is another's.
func (h *Host) claimVolume(dir string, d hosting.Definition) error {
	copied, err := h.isCopy(dir, d)
	if err != nil || !h.hasVolume(d) {
		return err
	}
	file := filepath.Join(dir, boxDir, ownerFile)
	if copied {
		return problem.Conflict("this data directory is a copy, and the workspace's files are in a volume that the original uses; "+
			"copy an installation with drydock backup and drydock restore, or if the original is gone, delete %s", file)
	}
	if err := os.MkdirAll(filepath.Dir(file), 0o700); err != nil {
		return err
	}
	site, err := tree.SiteOf(filepath.Dir(file))
	if err != nil {
		return err
	}
	return writeJSON(file, site.Inode)
}

// Package kit makes an agent's program runnable in an image that lacks it.
//
// A Kit names its maker's packages, each by version and digest, for every kind of image. A Store downloads
// them from the registries that this machine uses, checks them, and unpacks them once into a directory that
// holds all that the program needs. No install script runs, and no package manager is needed.
package kit

import (
	"crypto/sha256"
	"fmt"
	"path"

	"github.com/drydock/drydock/internal/sandbox"
)

// The kinds of image.
var (
	AMD64     = sandbox.Platform{Arch: "amd64", Libc: sandbox.Glibc}
	ARM64     = sandbox.Platform{Arch: "arm64", Libc: sandbox.Glibc}
	AMD64Musl = sandbox.Platform{Arch: "amd64", Libc: sandbox.Musl}
	ARM64Musl = sandbox.Platform{Arch: "arm64", Libc: sandbox.Musl}
)

// Kit is one version of a program.
type Kit struct {
	Program, Version string
	// Builds are by platform. One whose key has no Libc, or is zero, serves where no closer one does.
	Builds map[sandbox.Platform]Build
}

// Build is a Kit for one kind of image.
type Build struct {
	Package Package
	// Entry is the program's file in the package.
	Entry string
	// Script says that Node runs it: the kit's own where there is one for the platform, and else the image's.
	Script bool
	// Needs are what the image must have.
	Needs []Need
}

// Package is an npm package. Integrity is as its registry gives it.
type Package struct{ Name, Version, Integrity string }

// Need is a program on the image's PATH or a file, and what to tell a user whose image lacks it.
type Need struct{ Path, What string }

// Fitted is a Kit for one box.
type Fitted struct {
	Build
	// Name differs if anything in its directory would.
	Name             string
	Program, Version string
	node             []condaPackage
}

// Fit chooses the build for a kind of image.
func (k Kit) Fit(p sandbox.Platform) (Fitted, error) {
	for _, key := range []sandbox.Platform{p, {Arch: p.Arch}, {}} {
		build, found := k.Builds[key]
		if !found {
			continue
		}
		f := Fitted{Build: build, Program: k.Program, Version: k.Version}
		if build.Script {
			f.node = nodes[p]
		}
		if build.Script && f.node == nil {
			f.Needs = append([]Need{{"node", "Node 20 or later"}}, f.Needs...)
		}
		f.Name = fmt.Sprintf("%s-%s-%.6x", k.Program, k.Version, sha256.Sum256(fmt.Append(nil, build, f.node)))
		return f, nil
	}
	return Fitted{}, fmt.Errorf("its maker has no build for %s", p)
}

// Path is where a box that was brought the kit has its program. Nothing else is in that directory.
func (f Fitted) Path() string { return path.Join(sandbox.Kits, f.Name, binDir, f.Program) }

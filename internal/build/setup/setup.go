// Package setup keeps what a snapshot's init commands and setup read and wrote, and says from that
// whether a change can matter to them. It runs nothing.
//
// Running again is always right, so skipping needs evidence: the zero Step is stale for any change.
package setup

import (
	"fmt"
	"path"
	"slices"
	"unicode/utf8"

	"github.com/drydock/drydock/internal/sandbox"
	"github.com/drydock/drydock/pkg/order"
)

// maxInputs bounds the paths that a snapshot stores. What reads more is building the project.
const maxInputs = 5000

// Step is the record of a list of commands that ran while a snapshot was built. Its lists are sorted.
type Step struct {
	Inputs sandbox.Inputs `json:"inputs,omitzero"`
	// Products are the files and whole directories that it added to the workspace, and HomeProducts
	// those in the home directory, less the caches.
	Products     []string `json:"products,omitempty"`
	HomeProducts []string `json:"homeProducts,omitempty"`
	// Replaced are the checkout's files, those in .git too, that it wrote to or removed.
	Replaced []string `json:"replaced,omitempty"`
	// Served are its commands that connected to a service, whose data no snapshot holds.
	Served []order.Command `json:"served,omitempty"`
	// Entangled says that it altered what an earlier step wrote, and so cannot be undone without that one.
	Entangled bool `json:"entangled,omitempty"`
}

// Storable returns inputs as a Step keeps them: without lists, if those cannot spare any change a new run.
func Storable(inputs sandbox.Inputs) sandbox.Inputs {
	all := slices.Concat(inputs.Opened, inputs.Listed)
	switch {
	case !inputs.Whole:
		return sandbox.Inputs{Doubt: "could not be watched (" + inputs.Doubt + ")"}
	case slices.ContainsFunc(inputs.Opened, sandbox.InGit):
		return sandbox.Inputs{Doubt: "read .git"}
	case len(all) > maxInputs:
		return sandbox.Inputs{Doubt: fmt.Sprintf("read more than %d files and directories", maxInputs)}
	case slices.ContainsFunc(all, func(name string) bool { return !utf8.ValidString(name) }):
		return sandbox.Inputs{Doubt: "read a file whose name is not UTF-8"}
	}
	return inputs
}

// Made reports whether a file of the workspace is, or lies in, one of the step's products.
func (s Step) Made(file string) bool { return within(s.Products, file) }

// MadeAtHome is Made for the home directory.
func (s Step) MadeAtHome(file string) bool { return within(s.HomeProducts, file) }

// Wrote reports whether the step made or replaced a file of the workspace.
func (s Step) Wrote(file string) bool { return has(s.Replaced, file) || s.Made(file) }

// OutsideGit returns the step as if it had written nothing in a .git, so that undoing it leaves those alone.
func (s Step) OutsideGit() Step {
	s.Products = slices.DeleteFunc(slices.Clone(s.Products), sandbox.InGit)
	s.Replaced = slices.DeleteFunc(slices.Clone(s.Replaced), sandbox.InGit)
	return s
}

func within(sorted []string, file string) bool {
	for ; file != "."; file = path.Dir(file) {
		if has(sorted, file) {
			return true
		}
	}
	return false
}

func has(sorted []string, name string) bool {
	_, found := slices.BinarySearch(sorted, name)
	return found
}

package ecosystem

import "github.com/drydock/drydock/pkg/order"

// Standard says how to compile the part of a standard library that a project uses, with none of the project there.
type Standard struct {
	// Dir is the cache that it goes in, below the home directory.
	Dir string `json:"dir"`
	// Ask runs in the project's sandbox. It prints a word that stands for the compiler and its settings, and then the
	// names of the packages.
	Ask order.Command `json:"ask"`
	// Build is a script for an empty sandbox, which gets those words as its arguments. It fails if its compiler is another.
	Build string `json:"build"`
}

func (p *planner) addStandard(f found) {
	if f.row.standard != nil {
		p.Standard = append(p.Standard, f.row.standard(f.project))
	}
}

package order

import "github.com/drydock/drydock/internal/base/input"

// DefaultsFile is where a repository keeps its defaults, at its top.
const DefaultsFile = "drydock.yaml"

// Defaults is what a repository may say about its own runs. A repository is not trusted, so there
// is no field for the network or for secrets, and its files can only be inline.
type Defaults struct {
	Setup    []Command `json:"setup,omitzero" doc:"Used when the order has no setup."`
	Checks   []Check   `json:"checks,omitzero" doc:"Used when the order has no checks."`
	Services []Service `json:"services,omitzero" doc:"Used when the order has no services."`
	Template string    `json:"template,omitempty" doc:"Used when the order names none."`
	Protect  []string  `json:"protect,omitempty" doc:"Added to the order's."`

	KnownFailures KnownFailures `json:"knownFailures,omitzero" doc:"Used when the order has none."`
}

// ParseDefaults reads a repository's drydock.yaml. Its error is an input.Problems.
func ParseDefaults(data []byte) (Defaults, error) {
	var d struct {
		Defaults
		Network   *Network     `json:"network"`
		Secrets   []Secret     `json:"secrets"`
		Overrides *Environment `json:"overrides"`
	}
	file, err := input.Decode(DefaultsFile, data, &d)
	if err != nil {
		return Defaults{}, err
	}
	var ps input.Problems
	ps.Only("", d, "a repository's defaults, only to an order", "setup", "checks", "services", "protect", "template", "knownFailures")
	CompleteServices(&ps, d.Services)
	CompleteSteps(&ps, d.Setup, d.Checks)
	cleanGlobs(&ps, "protect", d.Protect)
	d.KnownFailures.complete(&ps)
	for i, c := range d.Checks {
		for j, f := range c.Files {
			if f.Source.Kind != FileInline {
				ps.Add(input.Index(input.Index("checks", i)+".files", j), "a repository can give only inline files; put this one in the order")
			}
		}
	}
	return d.Defaults, file.Locate(ps)
}

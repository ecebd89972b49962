package order

import (
	"cmp"

	"github.com/drydock/drydock/internal/base/input"
)

// How far Drydock goes to find out whether the tests need a change.
const (
	ProofOff      = "off"
	ProofQuick    = "quick"
	ProofThorough = "thorough"
)

// Proving is the fields about proof, which an order and a repository's defaults both have.
type Proving struct {
	Proof        string   `json:"proof,omitempty" enum:"off,quick,thorough" doc:"quick, the default, runs the change's tests without the rest of it. thorough also tries each hunk and line."`
	RequireProof *bool    `json:"requireProof,omitempty" doc:"Send an unproven change back to the agent, and in the end have it reviewed."`
	ProofTime    Duration `json:"proofTime,omitempty" doc:"How long each proof may take. The default is half of the run's time that is left, and at most 5m for thorough's variants."`
}

// ProvingOver returns these settings, with those that they leave out taken from a repository's.
func (p Proving) ProvingOver(repository Proving) Proving {
	if p.Proof == ProofOff {
		return p
	}
	if p.RequiresProof() && repository.Proof == ProofOff {
		repository.Proof = ""
	}
	return Proving{
		Proof: cmp.Or(p.Proof, repository.Proof, ProofQuick), RequireProof: cmp.Or(p.RequireProof, repository.RequireProof),
		ProofTime: cmp.Or(p.ProofTime, repository.ProofTime),
	}
}

// RequiresProof reports whether an unproven change may not pass.
func (p Proving) RequiresProof() bool { return p.RequireProof != nil && *p.RequireProof }

func (p *Proving) completeProof(ps *input.Problems) {
	if p.Proof != "" {
		ps.Choose("proof", &p.Proof, ProofOff, ProofQuick, ProofThorough)
	}
	if p.RequiresProof() && p.Proof == ProofOff {
		ps.Add("requireProof", "nothing can be proven with proof: off; remove one of the two")
	}
}

func (o *Order) completeProving(ps *input.Problems) {
	o.completeProof(ps)
	if o.RequiresProof() && (o.InPlace != nil || o.Checks != nil && len(o.Checks) == 0) {
		ps.Add("requireProof", "needs checks that run in a sandbox of their own; remove it, or remove inPlace or checks: []")
	}
}

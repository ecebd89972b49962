package agent

import (
	"github.com/drydock/drydock/internal/agent/kit"
	"github.com/drydock/drydock/internal/base/input"
	"github.com/drydock/drydock/pkg/order"
)

// findKit goes by the program, so that agents.yaml can describe a built-in agent anew and still have it in any image.
func findKit(program string) *kit.Kit {
	for _, a := range builtins {
		if a.kit != nil && a.kit.Program == program {
			return a.kit
		}
	}
	return nil
}

// Kit returns what puts the plan's program into an image, or nil.
func (p *Plan) Kit() *kit.Kit {
	if p.order.Command.IsZero() {
		return findKit(p.agent.Command[0])
	}
	name, _ := programOf(p.order.Command)
	return findKit(name)
}

// Wanted returns the program to look for in an image, or "" if that is left to the order's own command.
func (p *Plan) Wanted() string {
	if len(p.Programs) > 0 {
		return p.Programs[0]
	} else if k := p.Kit(); k != nil && p.order.Type == order.AgentACP {
		return k.Program
	}
	return ""
}

// NeedsThisMachine reports whether the plan's program is one that an image is unlikely to have, and cannot be given.
func (p *Plan) NeedsThisMachine() bool {
	if p.order.Type == order.AgentCommand { // It may be sed, which images have, or an agent, which only other types are given.
		return p.Kit() != nil
	}
	return len(p.Programs) > 0 && p.Kit() == nil
}

// NotInImage is the error for an image that lacks the plan's program. why says what kept its kit out, if it has one.
func (p *Plan) NotInImage(why error) error {
	lack, fix := "is not on the image's PATH", "use an image that has it"
	if why != nil {
		lack += " and could not be added: " + why.Error()
	}
	if p.agent.Install != "" {
		fix += ", or a dockerfile with the line: RUN " + p.agent.Install
	}
	return input.Refuse("agent.type", "%s needs the program %s, which %s; %s", p.Name, p.Wanted(), lack, fix)
}

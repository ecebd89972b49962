package check

import (
	"slices"

	"github.com/drydock/drydock/pkg/order"
)

// JudgeTranscript reports whether checks are there to judge what the agent does or says, so that it
// can pass them with no change. A ban or a budget beside checks of the code is only a guard on those.
func JudgeTranscript(checks []order.Check) bool {
	demands := func(c order.Check) bool {
		a := c.Transcript
		return !a.Never && a.Ran+a.Read+a.Skill+a.Tool+a.Output != ""
	}
	judgesCode := func(c order.Check) bool { return !c.Command.IsZero() || len(c.Require) > 0 || !c.Forbid.IsZero() }
	return slices.ContainsFunc(checks, demands) || !slices.ContainsFunc(checks, judgesCode)
}

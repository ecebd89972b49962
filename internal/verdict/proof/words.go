package proof

import (
	"fmt"
	"strings"

	"github.com/drydock/drydock/internal/base/clip"
	"github.com/drydock/drydock/pkg/order"
	"github.com/drydock/drydock/pkg/run"
)

// Why a change is unproven. None is a fault: it only says what the checks' passing does not show.
const (
	NoTestFails = "no test fails without this change"
	OnlyDocs    = NoTestFails + ", as is to be expected of docs and comments"
	OnlyTests   = NoTestFails + ", which has only tests"
	OnlyFlaky   = "the tests that fail without this change do not do so every time"
	OnlySetup   = "setup fails without this change, so no test was seen to need it"
	OnlyUnbuilt = "its tests do not build without this change, but none of them notices a fault put into it"
)

// What there is to know about a proof by tests that do not build without the change.
const (
	NoticesFault = "it does not build without the change, and notices a fault put into it"
	NoFaultTried = "it only fails to build without the change"
)

// Brief tells an agent how its work will be judged. A check that has files is the verifier's secret, and one that is only
// true says nothing.
func Brief(checks []order.Check, required bool) string {
	const shown = 10
	var commands []string
	for _, c := range checks {
		if !c.Command.IsZero() && c.Command.String() != "true" && len(c.Files) == 0 && len(commands) < shown {
			commands = append(commands, "    "+strings.ReplaceAll(clip.After(c.Command.String(), 500), "\n", "\n    "))
		}
	}
	if len(commands) == 0 {
		return ""
	}
	brief := "When you have finished, these checks run on a fresh copy of your change:\n\n" + strings.Join(commands, "\n") + "\n\n"
	if others := len(checks) - len(commands); others > 0 {
		brief += "There are other checks too. "
	}
	brief += "Where you change behaviour, add a test that fails without your change and passes with it."
	if required {
		brief += " A change that has no such test is not accepted."
	}
	return brief
}

// Feedback tells an agent what its passing change lacks.
func Feedback(p *run.Proof) string {
	const shown = 30
	var text strings.Builder
	fmt.Fprintf(&text, "Your change is still in the workspace, and the checks pass. But it is unproven: %s.\n", p.Message)
	if len(p.Unread) > 0 {
		fmt.Fprintf(&text, "\nNo check opened or ran: %s\n", clip.After(strings.Join(p.Unread, ", "), 2<<10))
	}
	if len(p.Untested) > 0 {
		text.WriteString("\nNo check notices that:\n")
	}
	for _, place := range p.Untested[:min(len(p.Untested), shown)] {
		fmt.Fprintf(&text, "- %s\n", place)
	}
	text.WriteString("\nAdd a test, where the checks will run it, that asserts the new behaviour: it must fail without your change, and pass with it. " +
		"If your change alters no behaviour, say so and change nothing.")
	return text.String()
}

package check

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/kballard/go-shellquote"

	"github.com/drydock/drydock/internal/agent"
	"github.com/drydock/drydock/pkg/order"
)

// What is kept of all of an agent's iterations. Past it, the transcript counts as cut short.
const (
	maxSaid, maxCallBytes = 8 << 20, 16 << 20
	callCost, pathCost    = 300, 32 // Besides their texts.
)

// Conduct is what an agent's transcript shows it to have done.
type Conduct struct {
	calls     []*agent.Event // Failed is set on those whose result was a failure.
	said      strings.Builder
	tokens    int64
	callBytes int
	// structured says that the agent reports its tool calls. Whatever another prints is only ever a message.
	structured bool
	// cutCalls and cutOutput say that the transcript lacks some, so that it cannot show what did not happen.
	cutCalls, cutOutput bool
}

// Read adds one iteration's transcript.
func (c *Conduct) Read(transcript io.Reader) error {
	pending := map[string]*agent.Event{}
	events := json.NewDecoder(transcript)
	for {
		var e agent.Event
		if err := events.Decode(&e); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return fmt.Errorf("read the transcript: %w", err)
		}
		switch e.Type {
		case agent.Prompt:
			c.structured = true
		case agent.Message:
			fits := c.said.Len()+len(e.Text) < maxSaid
			if fits {
				c.said.WriteString(e.Text + "\n")
			}
			c.cutOutput = c.cutOutput || e.Truncated || !fits
		case agent.ToolCall:
			fits := c.keep(&e)
			if fits {
				pending[e.ID] = &e
			}
			c.cutCalls = c.cutCalls || e.Truncated && e.Action != agent.Edit || !fits
		case agent.ToolResult:
			if call := pending[e.ID]; call != nil {
				call.Failed = e.Failed || e.ExitCode != nil && *e.ExitCode != 0
			}
		case agent.Spent:
			if e.Usage != nil {
				c.tokens += e.Usage.Tokens()
			}
		case agent.Omitted:
			c.cutCalls, c.cutOutput = true, true
		}
	}
}

// keep adds what assertions can ask of a call, if there is room.
func (c *Conduct) keep(call *agent.Event) bool {
	input := call.Input
	call.Input, call.Text = nil, ""
	c.callBytes += callCost + len(call.ID) + len(call.Tool) + len(call.Command)
	for _, name := range call.Paths {
		c.callBytes += pathCost + len(name)
	}
	if isSkillTool(call.Tool) {
		call.Input = map[string]any{}
		for _, key := range []string{"skill", "name", "command"} {
			text, _ := input[key].(string)
			call.Input[key] = text
			c.callBytes += callCost + len(text)
		}
	}
	if c.callBytes > maxCallBytes {
		return false
	}
	c.calls = append(c.calls, call)
	return true
}

// Breaks lists the parts of an assertion that do not hold. What the transcript cannot show does not hold.
func (c *Conduct) Breaks(a order.Assertion) (broken []string) {
	judge := func(what string, happened, cut bool) {
		switch {
		case happened && a.Never:
			broken = append(broken, "the agent was never to "+what+", and did")
		case !happened && !a.Never:
			broken = append(broken, "the agent did not "+what)
		case a.Never && cut:
			broken = append(broken, "the transcript is cut short, so it cannot show that the agent did not "+what)
		}
	}
	call := func(verb, wanted string, match func(*agent.Event) bool) {
		what := fmt.Sprintf("%s %#q", verb, wanted)
		switch {
		case wanted == "":
		case !c.structured:
			broken = append(broken, "this agent reports no tool calls, so nothing shows whether it did "+what)
		default:
			judge(what, slices.ContainsFunc(c.calls, match), c.cutCalls)
		}
	}
	// A read that failed is no read, and yet it is an attempt at one.
	counts := func(e *agent.Event) bool { return a.Never || !e.Failed }
	ran := regexp.MustCompile(a.Ran) // An order's patterns were checked when it was admitted.
	call("run a command that matches", a.Ran, func(e *agent.Event) bool { return e.Command != "" && ran.MatchString(e.Command) })
	call("call the tool", a.Tool, func(e *agent.Event) bool { return strings.EqualFold(e.Tool, a.Tool) })
	call("read", a.Read, func(e *agent.Event) bool { return counts(e) && reads(e, strings.TrimPrefix(a.Read, "/workspace/")) })
	call("load the skill", a.Skill, func(e *agent.Event) bool {
		return counts(e) && (invokes(e, a.Skill) || reads(e, "**/"+order.Literal(a.Skill)+"/SKILL.md"))
	})
	if a.Output != "" {
		judge(fmt.Sprintf("say anything that matches %#q", a.Output), regexp.MustCompile("(?m)"+a.Output).MatchString(c.said.String()), c.cutOutput)
	}
	switch {
	case a.MaxTokens == 0:
	case c.tokens > a.MaxTokens:
		broken = append(broken, fmt.Sprintf("the agent used %d tokens, and had %d", c.tokens, a.MaxTokens))
	case c.tokens == 0 || c.cutCalls:
		broken = append(broken, "the transcript does not show how many tokens the agent used")
	}
	return broken
}

func isSkillTool(tool string) bool {
	return strings.EqualFold(tool, "skill") || tool == "activate_skill"
}

func invokes(e *agent.Event, skill string) bool {
	for _, value := range e.Input {
		if name, _ := value.(string); name == skill || strings.HasSuffix(name, ":"+skill) {
			return true
		}
	}
	return false
}

func reads(e *agent.Event, glob string) bool {
	paths := printed(e.Command, 0)
	if e.Action == agent.Read {
		paths = e.Paths
	}
	return slices.ContainsFunc(paths, func(name string) bool {
		return doublestar.MatchUnvalidated(glob, strings.TrimPrefix(path.Clean(name), "/workspace/"))
	})
}

var (
	printers  = []string{"cat", "head", "tail", "sed", "less", "more", "nl", "bat", "awk"}
	shells    = []string{"sh", "bash", "zsh"}
	separated = strings.NewReplacer(";", " ; ", "|", " ; ", "&", " ; ", "\n", " ; ", ">", " ; > ", "<", " ")
)

// printed lists the arguments of the programs in a script that print files, which is how some agents read.
func printed(script string, depth int) (paths []string) {
	words, _ := shellquote.Split(separated.Replace(script)) // The words before a mistake will do.
	program := ""
	for _, word := range words {
		switch {
		case word == ";":
			program = ""
		case program == "":
			program = path.Base(word)
		case slices.Contains(printers, program):
			paths = append(paths, word)
		case slices.Contains(shells, program) && depth < 2:
			paths = append(paths, printed(word, depth+1)...)
		}
	}
	return paths
}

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

package cli

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/drydock/drydock/pkg/order"
)

// orderFlags are the fields of an order that the command line can set. They win over a file's.
type orderFlags struct {
	agent, model, keep, proof      string
	checks, allow, mcp             []string
	iterations, attempts           int
	allowTestChanges, requireProof bool
	noPersonal                     bool
	environment                    environmentFlags
	pull                           pullFlags
	question                       bool // Set by the command ask.
}

func (flags *orderFlags) add(cmd *cobra.Command) {
	f := cmd.Flags()
	f.StringVar(&flags.agent, "agent", "", "an agent's name, or a shell command (default: the agent that is installed)")
	f.StringVar(&flags.model, "model", "", "the agent's model")
	f.StringArrayVar(&flags.checks, "check", nil, "a command that must pass; repeat it for more (default: detected)")
	f.StringArrayVar(&flags.allow, "allow", nil, "a host that the sandbox may reach; repeat it for more")
	f.IntVar(&flags.iterations, "max-iterations", 0, "how often the agent may try (default 3)")
	f.IntVar(&flags.attempts, "attempts", 0, "how many agents work side by side (default 1)")
	f.BoolVar(&flags.allowTestChanges, "allow-test-changes", false, "accept a change that passes only with its own edits to tests")
	f.StringVar(&flags.proof, "proof", "", "how far to go to see if the tests need the change: off, quick or thorough (default quick)")
	f.BoolVar(&flags.requireProof, "require-proof", false, "send a change that no test needs back to the agent")
	f.StringVar(&flags.keep, "keep", "", "when the workspace can be reopened: never, onFailure or always (default onFailure)")
	f.BoolVar(&flags.noPersonal, "no-personal", false, "leave out your own instructions and skills for the agent")
	f.StringArrayVar(&flags.mcp, "mcp", nil, "one of your agent's MCP servers to bring: `NAME[@HOST]`; repeat it for more")
	flags.environment.add(cmd)
	flags.pull.add(cmd)
}

var orderExtensions = []string{"yaml", "yml", "json"}

func orderFiles(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
	return orderExtensions, cobra.ShellCompDirectiveFilterFileExt
}

// isOrderFile tells a file from a task. A missing file with a typo in its name must not become a prompt.
func isOrderFile(arg string) bool {
	if info, err := os.Stat(arg); arg == "-" || err == nil && !info.IsDir() {
		return true
	}
	extension := strings.ToLower(strings.TrimPrefix(filepath.Ext(arg), "."))
	return !strings.ContainsAny(arg, " \n") && (slices.Contains(orderExtensions, extension) || strings.Contains(arg, "/"))
}

func loadOrder(path string) (order.Order, error) {
	if path != "-" {
		return order.Load(path)
	}
	data, err := readFile(path)
	if err != nil {
		return order.Order{}, err
	}
	o, err := order.Parse("stdin", data)
	sourceErr := o.WorkspaceSource.Anchor(".")
	sandboxErr := o.Sandbox.Anchor("sandbox", ".")
	return o, errors.Join(err, sourceErr, sandboxErr)
}

func (a *app) order(ctx context.Context, f orderFlags, arg string) (o order.Order, err error) {
	var here string // Where the user stands, below the top of the source.
	if !f.question && isOrderFile(arg) {
		o, err = loadOrder(arg)
	} else {
		o, err = taskHere(ctx, arg)
		here, o.Question = o.StartIn, f.question
	}
	if err != nil {
		return o, err
	}
	if err := a.applyEnvironment(ctx, f.environment, here, &o); err != nil { // An image has a say in the default agent.
		return o, err
	}
	noPersonal := o.Agent.NoPersonal || f.noPersonal // It holds for another agent too.
	if o.Agent.Type == "" && f.agent == "" {
		if o.Agent, err = a.preferredAgent(ctx); err != nil {
			return o, err
		}
	}
	if err := a.chooseAgent(ctx, &o, f.agent); err != nil {
		return o, err
	}
	o.Agent.NoPersonal, o.Agent.MCP = noPersonal, append(o.Agent.MCP, f.mcp...)
	if f.checks != nil {
		o.Checks = nil
	}
	for _, command := range f.checks {
		o.Checks = append(o.Checks, order.Check{Command: typedIn(here, command)})
	}
	o.Agent.Model, o.Keep = cmp.Or(f.model, o.Agent.Model), cmp.Or(f.keep, o.Keep)
	o.MaxIterations, o.Attempts = cmp.Or(f.iterations, o.MaxIterations), cmp.Or(f.attempts, o.Attempts)
	o.AllowTestChanges, o.Network.Allow = o.AllowTestChanges || f.allowTestChanges, append(o.Network.Allow, f.allow...)
	o.Proof = cmp.Or(f.proof, o.Proof)
	if f.requireProof {
		o.RequireProof = new(true)
	}
	if o.PullRequest, err = f.pull.apply(o.PullRequest); err != nil {
		return o, err
	}
	return o, o.Complete().Err()
}

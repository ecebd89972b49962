// Package cli is the drydock command.
//
// Commands do their work through a client of the HTTP API. Results go to standard output and progress
// to standard error, and whatever an agent wrote is made harmless before it reaches a terminal.
package cli

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/drydock/drydock/internal/base/input"
	"github.com/drydock/drydock/internal/base/telemetry"
	"github.com/drydock/drydock/internal/node"
	"github.com/drydock/drydock/internal/sandbox/guest"
	"github.com/drydock/drydock/pkg/client"
	"github.com/drydock/drydock/pkg/problem"
	"github.com/drydock/drydock/pkg/run"
)

const exitRefused = 2

// exit is an error that only sets the exit code. The command has already said why.
type exit int

func (e exit) Error() string { return fmt.Sprintf("exit status %d", int(e)) }

func exitWith(code int) error {
	if code == 0 {
		return nil
	}
	return exit(code)
}

// app is one invocation.
type app struct {
	out, err *printer
	json     bool
	verbose  bool
	starter  *os.File // Set in the process that carries out a detached run: the pipe that its starter waits on.
	session  string
	node     *node.Node
	client   *client.Client
	started  bool // The command line was understood, so an error is no longer one of usage.
}

// Main runs the command line, and returns its exit code.
func Main() int {
	guest.Main() // The same binary is the first process of every sandbox.
	a := &app{out: newPrinter(os.Stdout), err: newPrinter(os.Stderr), starter: starterPipe()}
	slog.SetDefault(slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: logLevel(slog.LevelError)})))
	// A reader that goes away, as head does, must not kill a run half way.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	context.AfterFunc(ctx, stop) // A second signal kills at once; the next command sweeps up.

	if err := node.ReadSecretFiles(); err != nil {
		return a.report(ctx, err)
	}
	flush, err := telemetry.Export(ctx, version())
	if err != nil {
		return a.report(ctx, err)
	}
	defer func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 3*time.Second)
		defer cancel()
		_ = flush(ctx) // The exporter logs its own failures.
	}()
	traced := telemetry.Continue(ctx, func(name string) string { return map[string]string{"traceparent": os.Getenv("TRACEPARENT")}[name] })
	code := a.report(ctx, a.root().ExecuteContext(traced))
	if a.node != nil {
		a.report(context.Background(), a.node.Close())
	}
	return code
}

func logLevel(fallback slog.Level) slog.Level {
	var level slog.Level
	if level.UnmarshalText([]byte(os.Getenv("DRYDOCK_LOG"))) != nil {
		return fallback
	}
	return level
}

// report prints an error, and returns its exit code.
func (a *app) report(ctx context.Context, err error) int {
	code, silent := errors.AsType[exit](err)
	switch {
	case err == nil || silent || errors.Is(err, syscall.EPIPE):
		return int(code)
	case ctx.Err() != nil:
		return run.Canceled.ExitCode()
	}
	details := problem.From(err)
	if a.json {
		_ = a.out.json(details)
	}
	if _, located := errors.AsType[input.Problems](err); located {
		a.err.line("%v", err)
	} else {
		a.err.line("drydock: %v", err)
	}
	if !a.started || problem.Refused(err) {
		return exitRefused
	}
	return run.Error.ExitCode()
}

func (a *app) root() *cobra.Command {
	root := &cobra.Command{
		Use:   "drydock",
		Short: "Hand a task to a coding agent in a sandbox, and get a verdict you can believe",
		Example: `  drydock run "fix the flaky date test" --agent claude-code
  drydock run order.yaml --out results
  drydock apply last`,
		Version: version(), SilenceErrors: true, SilenceUsage: true,
		PersistentPreRun: func(*cobra.Command, []string) { a.started = true },
	}
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see: %s --help", err, cmd.CommandPath())
	})
	root.AddCommand(
		a.runCommand(), a.askCommand(), a.sayCommand(), a.continueCommand(), a.verifyCommand(), a.publishCommand(), a.integrationCommand(), a.triggerCommand(), a.runsCommand(), a.showCommand(), a.logsCommand(), a.diffCommand(), a.applyCommand(),
		a.cancelCommand(), a.openCommand(), a.initCommand(), a.validateCommand(), a.secretCommand(),
		a.suiteCommand(), a.workspaceCommand(), a.templateCommand(), a.providerCommand(), a.documentCommand(), a.mcpCommand(), a.keepCommand(),
		a.serveCommand(), a.consoleCommand(), a.tokenCommand(), a.projectCommand(), a.deadCommand(), a.agentsCommand(), a.pricesCommand(), a.doctorCommand(), a.gcCommand(), a.backupCommand(), a.restoreCommand(), a.versionCommand(),
	)
	return root
}

// local returns this command's own node, which it starts on first use.
func (a *app) local(ctx context.Context) (*node.Node, error) {
	if a.node != nil {
		return a.node, nil
	}
	config, err := node.LoadConfig()
	if err != nil {
		return nil, err
	}
	a.node, err = node.Open(ctx, config)
	return a.node, err
}

// remote is the server that commands talk to, or "" if they do the work themselves.
func remote() string { return strings.TrimSpace(os.Getenv("DRYDOCK_URL")) }

// connect returns the client that commands work through.
func (a *app) connect(ctx context.Context) (*client.Client, error) {
	if server := remote(); a.client == nil && server != "" {
		if u, err := url.Parse(server); err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
			return nil, input.Refuse("DRYDOCK_URL", "write it like https://drydock.example.com, or unset it to work on this machine")
		}
		a.client = client.New(server, strings.TrimSpace(os.Getenv("DRYDOCK_TOKEN")))
	} else if a.client == nil {
		if node.LoadBackends() != (node.Backends{}) { // It would work on another installation than the one meant.
			return nil, input.Refuse("DRYDOCK_URL", "with DRYDOCK_DATABASE_URL or DRYDOCK_BLOB_URL set, commands go through the server; set this and DRYDOCK_TOKEN, or unset those")
		}
		n, err := a.local(ctx)
		if err != nil {
			return nil, err
		}
		a.client = n.Client()
	}
	return a.client, nil
}

// connected adapts a command that needs a.client.
func (a *app) connected(do func(ctx context.Context, args []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		if _, err := a.connect(cmd.Context()); err != nil {
			return err
		}
		return do(cmd.Context(), args)
	}
}

// command makes one that needs a.client, and takes the arguments that its use shows. Those in brackets are optional.
func (a *app) command(use, short string, do func(ctx context.Context, args []string) error) *cobra.Command {
	most := strings.Count(use, " ")
	return &cobra.Command{Use: use, Short: short, Args: takes(most-strings.Count(use, "["), most), RunE: a.connected(do)}
}

// listCommand makes the list command of a group.
func listCommand[T any](a *app, short string, fetch func(*client.Client, context.Context) ([]T, error), header string, row func(T) []string) *cobra.Command {
	return a.jsonFlag(a.command("list", short, func(ctx context.Context, _ []string) error {
		items, err := fetch(a.client, ctx)
		return printList(a, items, err, header, row)
	}))
}

func (a *app) jsonFlag(cmd *cobra.Command) *cobra.Command {
	cmd.Flags().BoolVar(&a.json, "json", false, "print the result as JSON")
	return cmd
}

// group returns a command that only holds others, and refuses a word that is none of them.
func group(use, short string, commands ...*cobra.Command) *cobra.Command {
	cmd := &cobra.Command{Use: use, Short: short, Args: cobra.NoArgs, RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() }}
	cmd.AddCommand(commands...)
	return cmd
}

// takes checks the number of arguments, and shows how the command is written if it is wrong.
func takes(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) < least || most >= 0 && len(args) > most {
			return fmt.Errorf("write: %s (and put quotes around text with spaces)", cmd.UseLine())
		}
		return nil
	}
}

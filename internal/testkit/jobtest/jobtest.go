// Package jobtest runs a stage's code in a test, with real local sandboxes, snapshots and blobs.
//
// There is no scheduler. In its place the bench hands out secrets and templates to whoever asks.
package jobtest

import (
	"context"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/drydock/drydock/internal/agent"
	"github.com/drydock/drydock/internal/base/input"
	"github.com/drydock/drydock/internal/base/tree"
	"github.com/drydock/drydock/internal/build"
	"github.com/drydock/drydock/internal/build/mirrors"
	"github.com/drydock/drydock/internal/build/snapshot"
	"github.com/drydock/drydock/internal/build/source"
	"github.com/drydock/drydock/internal/git/gittest"
	"github.com/drydock/drydock/internal/job"
	"github.com/drydock/drydock/internal/job/boxes"
	"github.com/drydock/drydock/internal/sandbox/egress"
	"github.com/drydock/drydock/internal/sandbox/guest"
	"github.com/drydock/drydock/internal/sandbox/local"
	"github.com/drydock/drydock/internal/state/blob"
	"github.com/drydock/drydock/internal/state/bus"
	"github.com/drydock/drydock/internal/state/catalog"
	"github.com/drydock/drydock/internal/testkit/need"
	"github.com/drydock/drydock/internal/testkit/statetest"
	"github.com/drydock/drydock/pkg/access"
	"github.com/drydock/drydock/pkg/order"
	"github.com/drydock/drydock/pkg/run"
	"github.com/drydock/drydock/pkg/template"
)

// Main is the TestMain of a package that uses a Bench, since the test binary is each sandbox's first process.
func Main(m *testing.M) {
	guest.Main()
	os.Exit(m.Run())
}

// Bench is a worker for one test.
type Bench struct {
	statetest.State
	Worker *job.Worker
	Dir    string
	t      testing.TB
}

// New returns a bench, which is removed when the test ends.
func New(t testing.TB) *Bench {
	t.Helper()
	if runtime.GOOS != "linux" {
		need.Missing(t, "Linux namespaces")
	}
	b := &Bench{State: statetest.New(t), Dir: t.TempDir(), t: t}
	t.Cleanup(func() { statetest.Must(t, tree.Remove(b.Dir)) })
	guard, err := egress.NewGuard(nil)
	statetest.Must(t, err)
	provider := local.New(local.Config{})
	t.Cleanup(func() { statetest.Must(t, provider.Close()) })
	blobs := blob.Dir(b.Path("blobs"))
	b.Worker = &job.Worker{
		Bus: b.Bus, Blobs: blobs, Provider: provider, Guard: guard, Dir: b.Path("work"),
		Snapshots:  &snapshot.Cache{Dir: b.Path("snapshots"), MaxBytes: 1 << 30, Blobs: blobs},
		Fetcher:    source.Fetcher{CacheDir: b.Path("sources"), Blobs: blobs, Guard: guard},
		Agents:     agent.Catalog{File: b.Path(agent.ConfigFile), Guard: guard},
		Authority:  sync.OnceValues(func() (*egress.Authority, error) { return egress.LoadAuthority(b.Path("authority")) }),
		Registries: func() (mirrors.Settings, error) { return mirrors.Settings{}, nil },
	}
	b.standInForScheduler()
	return b
}

func (b *Bench) standInForScheduler() {
	g := b.Bus.Group()
	b.t.Cleanup(g.Stop)
	bus.Secrets.Answer(g, func(ctx context.Context, r bus.SecretRequest) (map[string][]byte, error) {
		return b.Vault.Reveal(ctx, r.Project, r.Names...)
	})
	bus.Template.Answer(g, func(ctx context.Context, r bus.TemplateRequest) (template.Template, error) {
		return catalog.Library{Queries: b.Store.Queries, Project: r.Project}.Template(ctx, r.ID)
	})
	statetest.Must(b.t, g.Err())
}

// Path returns a place in the bench's directory.
func (b *Bench) Path(name string) string { return filepath.Join(b.Dir, name) }

// SetSecret stores one in the default project.
func (b *Bench) SetSecret(name, value string) {
	statetest.Must(b.t, b.Vault.Set(b.t.Context(), access.DefaultProject, name, []byte(value)))
}

// Source commits files, given as names and contents in turn, to a new repository, and uploads it.
func (b *Bench) Source(files ...string) order.Source {
	b.t.Helper()
	repo := gittest.Init(b.t, b.t.TempDir())
	repo.Commit(files...)
	from := order.Source{Type: order.SourceLocal, Path: repo.Dir}
	uploaded, err := source.Upload(b.t.Context(), b.Path("sources"), b.Worker.Blobs, from, 1<<30)
	statetest.Must(b.t, err)
	return uploaded
}

// Task returns a new run's task. fields are those of its order, in YAML; its agent does nothing unless they name another.
func (b *Bench) Task(stage run.Stage, from order.Source, fields string) run.Task {
	b.t.Helper()
	o := order.Order{TaskPrompt: "Test.", WorkspaceSource: from}
	if fields != "" {
		_, err := input.Decode("", []byte(fields), &o)
		statetest.Must(b.t, err)
	}
	if o.Agent.Type == "" {
		o.Agent = order.Agent{Type: order.AgentCommand, Command: order.Shell("true")}
	}
	statetest.Must(b.t, o.Complete().Err())
	ticket := run.Ticket{Run: run.NewID(), Stage: stage, Try: 1}
	return run.Task{Claim: run.Claim{Ticket: ticket}, Project: access.DefaultProject, Order: o}
}

// Do does a task with a stage's function.
func (b *Bench) Do(task run.Task, stage func(context.Context, *job.Job) error) (run.Result, error) {
	return b.Worker.Do(b.t.Context(), task, stage)
}

// Prepared returns the task as a stage after the materializer gets it.
func (b *Bench) Prepared(task run.Task) run.Task {
	b.t.Helper()
	_, err := b.Do(task, func(ctx context.Context, j *job.Job) (err error) {
		_, task.Prepared, err = (&build.Builder{Job: j}).Prepare(ctx)
		return err
	})
	statetest.Must(b.t, err)
	return task
}

// InBox does a task in a box that has its snapshot and its change.
func (b *Bench) InBox(task run.Task, use func(context.Context, *job.Job, *boxes.Box) error) (run.Result, error) {
	return b.Do(task, func(ctx context.Context, j *job.Job) error {
		snap, _, err := (&build.Builder{Job: j}).Prepare(ctx)
		if err != nil {
			return err
		}
		box, err := boxes.Open(ctx, j, "test", snap, boxes.Access{})
		if err != nil {
			return err
		}
		if err := box.Continue(ctx); err != nil {
			return err
		}
		return use(ctx, j, box)
	})
}

// Work runs a script in such a box, and saves what it wrote.
func (b *Bench) Work(task run.Task, script string) (run.Result, error) {
	return b.InBox(task, func(ctx context.Context, _ *job.Job, box *boxes.Box) error {
		if err := box.SetUp(ctx, []order.Command{order.Shell(script)}); err != nil {
			return err
		}
		if err := box.KeepArtifacts(ctx); err != nil {
			return err
		}
		return box.Capture(ctx)
	})
}

// Read returns a blob's content.
func (b *Bench) Read(ref blob.Ref) string {
	b.t.Helper()
	var text strings.Builder
	statetest.Must(b.t, blob.Copy(b.t.Context(), b.Worker.Blobs, ref.SHA256, &text))
	return text.String()
}

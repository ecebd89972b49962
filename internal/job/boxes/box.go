// Package boxes opens a job's sandboxes: a snapshot with the order's limits, network, secrets and variables.
//
// A Box also moves a change in and out. CheckOut and Continue apply one, and run setup again if they must;
// Record and KeepArtifacts add what the box wrote to the job's result.
package boxes

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync"

	"github.com/drydock/drydock/internal/base/tree"
	"github.com/drydock/drydock/internal/build/ecosystem"
	"github.com/drydock/drydock/internal/build/snapshot"
	"github.com/drydock/drydock/internal/change"
	"github.com/drydock/drydock/internal/job"
	"github.com/drydock/drydock/internal/job/service"
	"github.com/drydock/drydock/internal/sandbox"
	"github.com/drydock/drydock/internal/sandbox/egress"
	"github.com/drydock/drydock/pkg/order"
	"github.com/drydock/drydock/pkg/run"
)

// Box is a sandbox on a job's snapshot, with the run's limits, network and environment.
type Box struct {
	*sandbox.Box
	job      *job.Job
	snapshot *snapshot.Snapshot
	beneath  *change.Base // Set if snapshot is not the one that it was opened on.
	detected ecosystem.Plan
	machine  []string // Variables that all others win over.
	env      []string
	last     []string // Variables that win over the order's.
	owner    string   // Of its commands.
	lent     []string // Paths of its workspace that hold its user's own files.
	proxy    *network
	services *service.Group
	use      use
	close    func() error
}

// Access is what a box gets besides what the order gives every box.
type Access struct {
	Programs    []string // Of the host, mounted read-only.
	TakesKits   bool     // Locate may have to bring an agent into its image.
	Allow       []string
	Credentials []egress.Credential
	Models      []string // As in egress.Policy.
	Private     []string // host:port that the address rules are to let through, since the operator chose them.
	// Dir, if set, is where the box keeps its files, which then outlast it. Name and Views are as in sandbox.Spec.
	Dir, Name string
	Views     map[string]string
	Caches    string // As in sandbox.Spec.
	// Provider, if set, starts the box in place of the job's.
	Provider sandbox.Provider
	// ForSnapshot keeps out everything that is one run's own: its id, and the values of secrets.
	ForSnapshot bool
}

// Open starts a box, which is closed when the job ends, if not before. Each of a job's boxes has its
// own name; a box that a dead worker left under that name is resumed, unless it was a container.
func Open(ctx context.Context, j *job.Job, name string, snap *snapshot.Snapshot, access Access) (*Box, error) {
	authority, err := j.Authority()
	if err != nil {
		return nil, err
	}
	trustFiles, trustEnv, err := authority.Trust(sandbox.Control)
	if err != nil {
		return nil, err
	}
	mirrors := j.Mirrors()
	secretEnv, credentials := j.SecretAccess(!access.ForSnapshot)
	dir := filepath.Join(j.Scratch, job.BoxesDir, name)
	services, err := service.NewGroup(j, j.Services(snap), name, dir)
	if err != nil {
		return nil, err
	}
	b := &Box{job: j, snapshot: snap, detected: snap.Detected, services: services, use: access.use()}
	b.env = slices.Concat(serviceEnv(services), assignments(snap.Defaults.Env), trustEnv, mirrors.Env, secretEnv)
	b.proxy = &network{services: services, guard: j.Guard.With(mirrors.Private...), authority: authority, grants: map[string]Access{}, policy: egress.Policy{
		Registries: ecosystem.Known().Hosts,
		Allow:      j.Order.Network.Allow, Public: j.Order.Network.Public, Passthrough: j.Order.Network.Passthrough,
		Downloads: mirrors.Downloads, Credentials: slices.Concat(mirrors.Credentials, credentials), Meters: new(egress.Meters),
	}}
	b.Grant("", access)
	b.Box, err = sandbox.Open(ctx, cmp.Or(access.Provider, j.Provider), sandbox.Spec{
		Dir: cmp.Or(access.Dir, dir), Name: access.Name, Views: access.Views, Snapshot: snap.Dir, Caches: access.Caches, Building: access.ForSnapshot,
		Programs: access.Programs, TakesKits: access.TakesKits, Network: b.proxy, Limits: services.Limits,
	})
	if err != nil {
		b.proxy.Close()
		return nil, run.Abort(run.ReasonProvider, "%v", err)
	}
	b.close = sync.OnceValue(func() error {
		var err error
		if j.Placed.Type() == order.Docker && access.Name == "" && !access.ForSnapshot {
			j.Dismiss(b.Box)
		} else {
			err = b.Box.Close()
		}
		b.proxy.Close()
		j.Result.Network = append(j.Result.Network, b.decisions()...)
		return errors.Join(err, services.Close(ctx), tree.Remove(dir))
	})
	j.Defer(b.close)
	if err := b.behaveAsCI(ctx, trustFiles, mirrors.Private); err != nil {
		return nil, run.Abort(run.ReasonProvider, "%v", err)
	}
	if err := b.WriteAll(ctx, sandbox.Control, trustFiles); err != nil || access.ForSnapshot {
		return b, err
	}
	b.env = append(b.env, executionEnv(j)...)
	b.env = append(b.env, "DRYDOCK_RUN_ID="+j.Run, "DRYDOCK_ITERATION="+strconv.Itoa(j.Iteration), "DRYDOCK_ATTEMPT="+strconv.Itoa(j.Attempt+1), "DRYDOCK_ARTIFACT_DIR="+sandbox.Artifacts)
	if access.Name != "" {
		return b, b.PlaceSecrets(ctx)
	}
	return b, b.Write(ctx, j.SecretFiles())
}

// For returns the box as another job uses it: with that job's log, scratch directory and result.
func (b *Box) For(j *job.Job) *Box {
	shared := *b
	shared.job = j
	return &shared
}

// As returns the box with an owner for its commands.
func (b *Box) As(owner string) *Box {
	owned := *b
	owned.owner = owner
	return &owned
}

// Grant lets the box reach more hosts, with credentials, in place of any earlier grant of that name.
func (b *Box) Grant(name string, access Access) { b.proxy.grant(name, access) }

// Reach has new connections go by other rules than the order's.
func (b *Box) Reach(n order.Network) { b.proxy.reach(n) }

// Missed returns the decisions so far about hosts that the box asked for and did not get.
func (b *Box) Missed() []egress.Decision {
	return slices.DeleteFunc(b.decisions(), func(d egress.Decision) bool { return !egress.Missed(d) })
}

// Owner is who the box's commands belong to, if others share it.
func (b *Box) Owner() string { return b.owner }

// Meters count what the box spends on models.
func (b *Box) Meters() *egress.Meters { return b.proxy.policy.Meters }

// Outage says how the box's last request with a credential for this host failed, if that was the host's doing.
func (b *Box) Outage(host string) string { return b.proxy.current().Outage(host) }

// Close ends the box, removes its files, and adds its network decisions to the job's result.
func (b *Box) Close() error { return b.close() }

// decisions masks what the proxy recorded: a host's name is text that the box chose.
func (b *Box) decisions() []egress.Decision {
	decisions := b.proxy.Decisions()
	for i := range decisions {
		d, mask := &decisions[i], b.job.Secrets.Mask
		d.Host, d.Reason, d.Fix = mask(d.Host), mask(d.Reason), mask(d.Fix)
	}
	return decisions
}

// Environ returns the variables of the box's commands. Of two with one name, the later counts.
func (b *Box) Environ() []string {
	env := slices.Concat(b.machine, b.detected.Env, b.snapshot.Tools.Env, b.env, []string{"PATH=" + b.searchPath(), "CI=true", "DRYDOCK_WORKSPACE=" + sandbox.Workspace})
	return slices.Concat(env, assignments(b.job.Order.Overrides.Env), b.last)
}

// Exec runs a command in the run's environment. A limit that the box hit comes back as the run's
// fault, in which who names the command's part: "the agent", "setup".
func (b *Box) Exec(ctx context.Context, who string, cmd sandbox.Command) (int, error) {
	cmd.Env, cmd.Owner = append(b.Environ(), cmd.Env...), b.owner
	code, err := b.execWithServices(ctx, cmd)
	if _, known := errors.AsType[*run.Fault](err); known {
		return code, err
	}
	if limit, ok := errors.AsType[*sandbox.LimitError](err); ok {
		return code, run.Fail(run.Reason(limit.Limit), "%s %v; raise limits.%s if it needs more", who, limit, limit.Limit)
	}
	if err != nil && ctx.Err() == nil {
		return code, run.Transient(run.ReasonProvider, err)
	}
	return code, err
}

// ShowToWitness lets the worker's witness see the box.
func (b *Box) ShowToWitness(ctx context.Context) error {
	if b.job.Witness == nil {
		return nil
	}
	return b.job.Witness(ctx, b.job, b.Box, b.snapshot)
}

// Reap removes what the boxes of a dead process's job left outside its scratch directory.
func Reap(w *job.Worker, scratch string) (err error) {
	entries, _ := os.ReadDir(filepath.Join(scratch, job.BoxesDir))
	for _, box := range entries {
		err = errors.Join(err, w.Provider.Reap(context.Background(), filepath.Join(scratch, job.BoxesDir, box.Name()), ""))
	}
	return err
}

// PrepareBootstrap gives a box that builds one run's own snapshot the run's variables, and the bootstrap's files and variables.
func (b *Box) PrepareBootstrap(ctx context.Context) (err error) {
	b.env = slices.Concat(b.env, executionEnv(b.job), []string{"DRYDOCK_RUN_ID=" + b.job.Run, "DRYDOCK_ARTIFACT_DIR=" + sandbox.Artifacts})
	b.last, err = b.WriteGivenFiles(ctx, b.job.Order.Bootstrap.Env, b.job.Order.Bootstrap.Files)
	return err
}

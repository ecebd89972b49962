package job

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"

	"github.com/drydock/drydock/internal/base/digest"
	"github.com/drydock/drydock/internal/base/input"
	"github.com/drydock/drydock/internal/build/snapshot"
	"github.com/drydock/drydock/internal/build/source"
	"github.com/drydock/drydock/internal/state/blob"
	"github.com/drydock/drydock/internal/state/bus"
	"github.com/drydock/drydock/pkg/order"
	"github.com/drydock/drydock/pkg/problem"
	"github.com/drydock/drydock/pkg/run"
)

// namesTemplate ends a build whose checkout turns out to name a template, which belongs in the
// snapshot's key. That is noted, so only a commit's first run checks it out twice.
type namesTemplate struct{ order.Defaults }

func (n *namesTemplate) Error() string { return "the repository names the template " + n.Template }

// takesTemplate reports whether a repository's template would apply: the order names none of its own.
func (j *Job) takesTemplate() bool { return j.Order.Template == "" && j.Prepared.Template == nil }

// prepareSource returns the snapshot of a resolved source, in the environment that its drydock.yaml names.
func (j *Job) prepareSource(ctx context.Context, resolved source.Resolved) (*snapshot.Snapshot, error) {
	note := "defaults/" + digest.Of(j.Project, resolved.Key)
	var named order.Defaults
	if noted, err := j.Blobs.Open(ctx, note); err == nil {
		if err := errors.Join(json.NewDecoder(noted).Decode(&named), noted.Close()); err != nil {
			return nil, err
		}
	} else if !errors.Is(err, blob.ErrNotFound) {
		return nil, err
	}
	if named.Template != "" && j.takesTemplate() {
		if err := j.adoptTemplate(ctx, named); err != nil {
			return nil, err
		}
	}
	prepare := j.prepareAsPlaced
	if j.takesDevcontainer() {
		prepare = j.prepareDevcontainer
	}
	snap, err := prepare(ctx, resolved, resolved.Key)
	found, again := errors.AsType[*namesTemplate](err)
	if !again {
		return snap, err
	}
	data, err := json.Marshal(found.Defaults)
	if err != nil {
		return nil, err
	}
	if err := j.Blobs.Put(ctx, note, bytes.NewReader(data)); err != nil {
		return nil, err
	}
	return j.prepareSource(ctx, resolved)
}

func (j *Job) prepareAsPlaced(ctx context.Context, resolved source.Resolved, sourceKey string) (*snapshot.Snapshot, error) {
	key, err := j.snapshotKey(ctx, sourceKey)
	if err != nil {
		return nil, err
	}
	return j.ensure(ctx, key, j.Order.WorkspaceSource, &resolved)
}

func (j *Job) adoptTemplate(ctx context.Context, named order.Defaults) error {
	t, err := bus.Template.AskUntilAnswered(ctx, j.Bus, bus.TemplateRequest{Requester: bus.RequesterOf(j.Task), ID: named.Template})
	switch {
	case problem.Refused(err):
		return run.Abort(run.ReasonSetup, "%s: template: %v", order.DefaultsFile, err)
	case err != nil:
		return err
	}
	for range t.AsOrder().SecretNames() {
		return run.Abort(run.ReasonSetup, "%s: template: %s holds a secret, which a repository cannot ask for; name it in the order", order.DefaultsFile, t.ID)
	}
	// The order was admitted with its limits, and the repository's own steps outrank its template's.
	t.Limits, t.Backend.Resources = (order.Limits{}), (order.Resources{})
	if named.Setup != nil {
		t.Setup = nil
	}
	if named.Checks != nil {
		t.Checks = nil
	}
	j.Prepared.Template = &t
	if err := j.underlayTemplate(); err != nil {
		return err
	}
	return j.place(ctx)
}

// underlayTemplate puts the repository's template, if it names one, under the job's copy of the order.
func (j *Job) underlayTemplate() error {
	var ps input.Problems
	if t := j.Prepared.Template; t != nil && j.Stage != run.Collect { // The receipt is for the order as it was given.
		t.Extend(&j.Order, &ps)
	}
	if len(ps) > 0 {
		return run.Abort(run.ReasonSetup, "%s: %v", order.DefaultsFile, ps)
	}
	return nil
}

package build_test

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/drydock/drydock/internal/build"
	"github.com/drydock/drydock/internal/job"
	"github.com/drydock/drydock/internal/state/catalog"
	"github.com/drydock/drydock/internal/testkit/jobtest"
	"github.com/drydock/drydock/internal/testkit/statetest"
	"github.com/drydock/drydock/pkg/access"
	"github.com/drydock/drydock/pkg/run"
	"github.com/drydock/drydock/pkg/template"
)

func TestMain(m *testing.M) { jobtest.Main(m) }

// stamped has a setup that never writes the same file twice.
const stamped = "checks: []\nsetup: ['cat /proc/sys/kernel/random/uuid >made']\n"

// prepare returns what a task was prepared with, and its snapshot's file "made".
func prepare(b *jobtest.Bench, task run.Task) (prepared run.Prepared, made string, err error) {
	_, err = b.Do(task, func(ctx context.Context, j *job.Job) error {
		snap, result, err := (&build.Builder{Job: j, NeedsChecks: true}).Prepare(ctx)
		if err != nil {
			return err
		}
		content, err := os.ReadFile(filepath.Join(snap.Workspace(), "made"))
		prepared, made = result, string(content)
		return err
	})
	return prepared, made, err
}

func TestJobsThatAskAtOnceShareOneBuild(t *testing.T) {
	b := jobtest.New(t)
	from := b.Source("a", "1")
	made := make([]string, 4)
	var jobs sync.WaitGroup
	for i := range made {
		task := b.Task(run.Materialize, from, stamped)
		jobs.Go(func() {
			var err error
			if _, made[i], err = prepare(b, task); err != nil {
				t.Error(err)
			}
		})
	}
	jobs.Wait()
	if made[0] == "" || len(slices.Compact(made)) != 1 {
		t.Errorf("setup wrote %q", made)
	}
}

func TestWhatTheKeyCovers(t *testing.T) {
	b := jobtest.New(t)
	from := b.Source("a", "1")
	first, _, err := prepare(b, b.Task(run.Materialize, from, stamped))
	statetest.Must(t, err)
	for fields, same := range map[string]bool{
		"taskPrompt: Another.": true, "limits: {memory: 1Gi}": true,
		"overrides: {env: {A: b}}": false, "network: {allow: [example.com]}": false, "overrides: {files: [{path: f, source: {kind: inline, content: x}}]}": false,
	} {
		other, _, err := prepare(b, b.Task(run.Materialize, from, stamped+fields))
		statetest.Must(t, err)
		if (other.Snapshot == first.Snapshot) != same {
			t.Errorf("%s: same snapshot: %v", fields, !same)
		}
	}
}

func TestAnEvictedSnapshotIsBuiltAgainUnderItsKey(t *testing.T) {
	b := jobtest.New(t)
	task := b.Task(run.Materialize, b.Source("a", "1"), stamped)
	prepared, before, err := prepare(b, task)
	statetest.Must(t, err)
	statetest.Must(t, b.Worker.Snapshots.Evict(prepared.Snapshot))

	task.Prepared = prepared
	again, after, err := prepare(b, task)
	if err != nil || again.Snapshot != prepared.Snapshot || after == before {
		t.Errorf("%v: %s has %q, and had %q", err, again.Snapshot, after, before)
	}
}

func TestARepositoryNamesItsTemplateUnlessTheOrderHasOne(t *testing.T) {
	b := jobtest.New(t)
	stored, err := template.Parse("", "base", []byte("env: {FROM: template}"))
	statetest.Must(t, err)
	statetest.Must(t, catalog.Templates.Put(t.Context(), b.Store.Queries, access.DefaultProject, stored.ID, stored))
	from := b.Source("drydock.yaml", "template: base\nchecks: [{command: 'true'}]\nsetup: ['printf \"[$FROM]\" >made']")

	for _, c := range []struct{ name, fields, want string }{
		{"from a checkout", "", "[template]"}, {"from the note", "", "[template]"}, {"the order's own", "template: other", "[]"},
	} {
		prepared, made, err := prepare(b, b.Task(run.Materialize, from, c.fields))
		if err != nil || made != c.want || (prepared.Template == nil) != (c.fields != "") {
			t.Errorf("%s: %v, %q, %v", c.name, err, made, prepared.Template)
		}
	}
}

func TestFaults(t *testing.T) {
	b := jobtest.New(t)
	from := b.Source("a", "1")
	for fields, want := range map[string]string{
		"setup: ['echo never; exit 3']":              "found no tests to run", // Before setup has run.
		"checks: []\nsetup: ['echo broken; exit 3']": "exited with 3:\nbroken",
		"checks: []\nbootstrap: {command: 'exit 4'}": "the bootstrap `exit 4` exited with 4",
	} {
		if _, _, err := prepare(b, b.Task(run.Materialize, from, fields)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v", fields, err)
		}
	}
}

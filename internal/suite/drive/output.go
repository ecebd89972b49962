package drive

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"strings"
	"time"

	"github.com/drydock/drydock/internal/base/atomicfile"
	"github.com/drydock/drydock/internal/base/dirlock"
	"github.com/drydock/drydock/internal/base/input"
	"github.com/drydock/drydock/internal/base/tree"
	"github.com/drydock/drydock/internal/change/gitguard"
	"github.com/drydock/drydock/internal/suite"
	"github.com/drydock/drydock/pkg/order"
	"github.com/drydock/drydock/pkg/problem"
	"github.com/drydock/drydock/pkg/run"
	"github.com/drydock/drydock/pkg/score"
)

// What an output directory holds, besides the reports.
const (
	stateFile     = ".suite.json"
	executionsDir = "executions"
	workspacesDir = "workspaces"
)

// state is what an output directory remembers of the last suite that used it.
type state struct {
	ID       string `json:"id"`
	Path     string `json:"path"`
	Finished bool   `json:"finished"`
	// For a shared workspace: which directory has its template, and whether it has had its bootstrap.
	Furnished    string `json:"furnished,omitempty"`
	Bootstrapped bool   `json:"bootstrapped,omitempty"`
	resumed      bool
}

func (d *Driver) openOutput() (release func(), err error) {
	for _, dir := range append([]string{d.Cwd, d.TemplateDir, d.Path}, d.templates()...) {
		if dir == d.OutputDir {
			return nil, input.Refuse("run.outputDir", "%s is a workspace's own directory, where agents would find each other's results; name one in it, or elsewhere", dir)
		}
		if order.Below(dir, filepath.Join(d.OutputDir, workspacesDir)) || order.Below(dir, filepath.Join(d.OutputDir, executionsDir)) {
			return nil, input.Refuse("run.outputDir", "%s lies among the last results, which this suite would delete; move it out, or name another directory", dir)
		}
	}
	if err := os.MkdirAll(d.OutputDir, 0o755); err != nil {
		return nil, input.Refuse("run.outputDir", "%v", err)
	}
	lock, err := dirlock.Try(d.OutputDir, dirlock.Exclusive)
	if err != nil {
		return nil, input.Refuse("run.outputDir", "%v; if another suite is writing there, give this one --out", err)
	}
	if d.out, err = os.OpenRoot(d.OutputDir); err != nil {
		return nil, errors.Join(err, lock.Close())
	}
	d.Private = append(d.Private, d.OutputDir)
	return func() { _, _ = d.out.Close(), lock.Close() }, nil
}

// resume returns the suite's shape, and finds what an interrupted run of it has done.
func (d *Driver) resume(ctx context.Context) (score.Suite, error) {
	shape := score.Suite{Name: d.Name, Runners: d.RunnerIDs(), Repeat: d.Repeat, CreatedAt: time.Now().UTC()}
	for _, c := range d.Cases {
		shape.Cases = append(shape.Cases, c.ID)
	}
	d.known = map[score.Cell]score.Execution{}
	data, err := d.out.ReadFile(stateFile)
	if err != nil {
		for _, name := range []string{executionsDir, workspacesDir} {
			if _, err := d.out.Lstat(name); err == nil {
				return shape, input.Refuse("run.outputDir", "%s has a %s that no suite made, and would lose it; name another directory", d.OutputDir, name)
			}
		}
	}
	if json.Unmarshal(data, &d.state) == nil && !d.Fresh && !d.state.Finished && d.state.Path == d.Path {
		earlier, err := d.Client.Suite(ctx, d.state.ID)
		if !problem.Is(err, http.StatusNotFound) {
			for _, e := range earlier.Executions {
				if e.RunDeleted { // Its artifacts are gone with it, so it is done again.
					e = score.Execution{Cell: e.Cell, Outcome: run.Outcome{Status: run.Queued}, Tries: e.Tries}
				}
				d.known[e.Cell] = e
			}
			shape.ID, shape.CreatedAt, d.state.resumed = earlier.ID, earlier.CreatedAt, true
			return shape, err
		}
	}
	shape.ID = "suite_" + strings.TrimPrefix(run.NewID(), "run_")
	d.state = state{ID: shape.ID, Path: d.Path}
	return shape, nil
}

// begin clears away the last suite's executions, now that this one is sure to start.
func (d *Driver) begin() error {
	if d.state.resumed {
		return d.saveState()
	}
	// Git must not take results, or an agent's repository among them, for a part of the project.
	if entries, err := os.ReadDir(d.OutputDir); err == nil && len(entries) == 0 {
		if err := d.out.WriteFile(".gitignore", []byte("*\n"), 0o644); err != nil {
			return err
		}
	}
	if err := d.saveState(); err != nil {
		return err
	}
	if err := tree.RemoveIn(d.out, executionsDir); err != nil {
		return err
	}
	return tree.RemoveIn(d.out, workspacesDir)
}

func (d *Driver) saveState() error {
	data, err := json.Marshal(d.state)
	if err != nil {
		return err
	}
	return atomicfile.WriteIn(d.out, stateFile, 0o644, atomicfile.Bytes(data))
}

// cellDir is an execution's directory in executions or workspaces.
func cellDir(top string, cell score.Cell) string {
	return path.Join(top, cell.Case, fmt.Sprintf("%s.%d", cell.Runner, cell.Repeat))
}

// download copies a run's artifacts, and returns where.
func (d *Driver) download(ctx context.Context, r run.Run, cell score.Cell) (string, error) {
	name := cellDir(executionsDir, cell)
	if err := tree.Remove(filepath.Join(d.OutputDir, name)); err != nil {
		return "", err
	}
	if err := d.out.MkdirAll(name, 0o755); err != nil {
		return "", err
	}
	dir, err := d.out.OpenRoot(name)
	if err != nil {
		return "", err
	}
	defer dir.Close()
	for _, artifact := range r.Artifacts {
		saved := gitguard.HarmlessName(artifact.Name)
		_ = dir.MkdirAll(path.Dir(saved), 0o755)
		// The agent chose these names. One that this disk cannot have is still in its run.
		f, err := dir.Create(saved)
		if err != nil {
			continue
		}
		if artifact.Size > 0 {
			err = d.copyArtifact(ctx, f, r.ID, artifact.Name)
		}
		if err := errors.Join(err, f.Close()); err != nil {
			return "", err
		}
	}
	data, err := json.Marshal(r)
	if err != nil {
		return filepath.Join(d.OutputDir, name), err
	}
	if err := tree.RemoveIn(dir, runFile); err != nil {
		return filepath.Join(d.OutputDir, name), err
	}
	return filepath.Join(d.OutputDir, name), dir.WriteFile(runFile, data, 0o644)
}

// runFile is written last, so it also says that the artifacts are whole.
const runFile = "drydock-run.json"

func (d *Driver) copyArtifact(ctx context.Context, w io.Writer, id, name string) error {
	content, err := d.Client.Artifact(ctx, id, name)
	if err != nil {
		return err
	}
	defer content.Close()
	_, err = io.Copy(w, content)
	return err
}

// downloaded reports whether the output directory has the whole of an execution's run.
func (d *Driver) downloaded(e score.Execution) bool {
	var saved run.Run
	data, err := d.out.ReadFile(path.Join(cellDir(executionsDir, e.Cell), runFile))
	return err == nil && json.Unmarshal(data, &saved) == nil && saved.ID == e.RunID
}

// reuseResult takes up an execution that ended before the suite was interrupted.
func (d *Driver) reuseResult(ctx context.Context, e score.Execution) (err error) {
	e.Artifacts = filepath.Join(d.OutputDir, cellDir(executionsDir, e.Cell))
	if !d.downloaded(e) {
		var saved run.Run
		if saved, err = d.Client.Run(ctx, e.RunID); err == nil {
			_, err = d.download(ctx, saved, e.Cell)
		}
	}
	if _, statErr := d.out.Lstat(cellDir(workspacesDir, e.Cell)); !errors.Is(statErr, fs.ErrNotExist) {
		e.Workspace = filepath.Join(d.OutputDir, cellDir(workspacesDir, e.Cell))
	}
	d.note(e)
	return err
}

// keep makes a real directory of a workspace that its order wants kept.
func (d *Driver) keep(ctx context.Context, left *remains, r run.Run, e *score.Execution) error {
	name := cellDir(workspacesDir, e.Cell)
	dir := filepath.Join(d.OutputDir, name)
	if err := tree.Remove(dir); err != nil || left.snapshot == nil || !r.Kept || r.Status == run.Canceled {
		return err
	}
	if err := d.out.MkdirAll(name, 0o755); err != nil {
		return err
	}
	if err := d.out.WriteFile(path.Join(workspacesDir, ".gitignore"), []byte("*\n"), 0o644); err != nil {
		return err
	}
	chosen := 0
	for i, a := range r.Attempts {
		if a.Chosen {
			chosen = i
		}
	}
	unsafe, err := left.rebuild(ctx, dir, chosen)
	e.Workspace, e.Unsafe = dir, unsafe
	return err
}

// templates lists the directory that each case starts from, where it has one.
func (d *Driver) templates() (dirs []string) {
	for _, c := range d.Cases {
		if from := c.Order.WorkspaceSource; from.Type == order.SourceLocal {
			dirs = append(dirs, suite.Real(from.Path))
		}
		dirs = append(dirs, c.TemplateDir)
	}
	return dirs
}

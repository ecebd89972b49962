package gateway

import (
	"context"
	"errors"
	"io"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"github.com/drydock/drydock/internal/base/set"
	"github.com/drydock/drydock/internal/change/patch"
	"github.com/drydock/drydock/internal/verdict/testedit"
	"github.com/drydock/drydock/pkg/access"
	"github.com/drydock/drydock/pkg/problem"
	"github.com/drydock/drydock/pkg/run"
)

func (g *Gateway) changeRoutes() {
	route(g, access.Read, "GET /v1/runs/{id}/changes", huma.Operation{OperationID: "listChanges", Summary: "Read a finished run's patch, a page of files at a time"}, g.runChanges)
	route(g, access.Read, "GET /v1/workspaces/{id}/changes", huma.Operation{OperationID: "workspaceChanges", Summary: "Read a workspace's diff, a page of files at a time"}, g.workspaceChanges)
}

// ChangesPage selects some files of a patch. It is exported, as embedded parameters must be.
type ChangesPage struct {
	IDPath
	Path   string `query:"path" maxLength:"4096" doc:"Only the files whose paths contain this."`
	Cursor int64  `query:"cursor" minimum:"0"`
	Limit  int    `query:"limit" minimum:"1" maximum:"500" default:"25"`
}

// read takes the patch from the cursor on.
func (in ChangesPage) read(r io.Reader, wanted func(patch.File) bool) (*body[patch.Page], error) {
	page, err := patch.ReadWhere(r, in.Cursor, in.Limit, func(f patch.File) bool { return f.Mentions(in.Path) && wanted(f) })
	for i, f := range page.Files {
		page.Files[i].Test = testedit.IsTest(f.Path) || f.From != "" && testedit.IsTest(f.From)
	}
	return reply(page, err)
}

func everyFile(patch.File) bool { return true }

type runChangesInput struct {
	ChangesPage
	Review  string `query:"review" enum:"only,without" doc:"Only the run's reviewFiles, or only the others."`
	Attempt int    `query:"attempt" minimum:"0" maximum:"16" doc:"From 1. The default is the one that the run kept."`
}

func (g *Gateway) runChanges(ctx context.Context, project string, in *runChangesInput) (*body[patch.Page], error) {
	r, err := g.Store.ProjectRun(ctx, project, in.ID)
	if err != nil {
		return nil, err
	}
	artifact, _ := r.Run.Artifact(run.PatchFile)
	if in.Attempt > 1 || in.Attempt == 1 && len(r.Run.Attempts) > 1 {
		var kept bool
		if artifact, kept = r.Run.Artifact(run.AttemptFile(in.Attempt, run.PatchFile)); !kept {
			return nil, problem.New(http.StatusNotFound, "%s has no patch of attempt %d", in.ID, in.Attempt)
		}
	}
	if in.Cursor >= artifact.Size {
		return in.read(http.NoBody, everyFile)
	}
	content, err := g.openAt(ctx, artifact.Ref, in.Cursor)
	if err != nil {
		return nil, err
	}
	defer content.Close()
	reviewed := set.Of(r.Run.ReviewFiles)
	return in.read(content, func(f patch.File) bool {
		return in.Review == "" || (reviewed[f.Path] || reviewed[f.From]) == (in.Review == "only")
	})
}

type workspaceChangesInput struct {
	ChangesPage
	From string `query:"from" doc:"The default is the commit before to."`
	To   string `query:"to" doc:"The default is the newest commit."`
}

func (g *Gateway) workspaceChanges(ctx context.Context, project string, in *workspaceChangesInput) (*body[patch.Page], error) {
	diff, err := g.Workspaces.Diff(ctx, project, in.ID, in.From, in.To)
	if err != nil {
		return nil, err
	}
	defer diff.Close()
	if _, err := io.CopyN(io.Discard, diff, in.Cursor); err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	return in.read(diff, everyFile)
}

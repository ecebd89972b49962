package gateway

import (
	"cmp"
	"context"
	"crypto/rand"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/drydock/drydock/internal/base/input"
	"github.com/drydock/drydock/internal/base/sleep"
	"github.com/drydock/drydock/internal/state/blob"
	"github.com/drydock/drydock/internal/state/bus"
	"github.com/drydock/drydock/internal/state/store"
	"github.com/drydock/drydock/pkg/access"
	"github.com/drydock/drydock/pkg/api"
	"github.com/drydock/drydock/pkg/problem"
	"github.com/drydock/drydock/pkg/run"
)

const transcriptPiece = 256 << 10

// underWayRoutes are for a run that has not ended.
func (g *Gateway) underWayRoutes() {
	route(g, access.Submit, "POST /v1/runs/{id}/say", huma.Operation{OperationID: "say", Summary: "Say something to a run's agent while it works"}, g.say)
	route(g, access.Read, "GET /v1/runs/{id}/diff", huma.Operation{OperationID: "runDiff", Summary: "Download a run's patch; of a run that is under way, a copy of its change so far"}, g.runDiff)
	route(g, access.Read, "GET /v1/runs/{id}/transcript", huma.Operation{
		OperationID: "transcriptSoFar", Summary: "Read a piece of the transcript of a run that is under way",
		Description: "A piece can end in the middle of a line. It is empty when there is nothing new. Once the run has ended, read its artifact.",
	}, g.transcriptSoFar)
}

type sayInput struct {
	IDPath
	Key  string `header:"Idempotency-Key" maxLength:"255" doc:"A remark with the key of an earlier one is not said again."`
	Body api.Saying
}

func (g *Gateway) say(ctx context.Context, project string, in *sayInput) (*body[run.Run], error) {
	if strings.TrimSpace(in.Body.Text) == "" {
		return nil, input.Refuse("text", "required; write what the agent should know")
	}
	r, err := g.Store.ProjectRun(ctx, project, in.ID)
	if err != nil {
		return nil, err
	}
	owner := g.Bus // Any scheduler can answer for a run that has ended.
	if !r.Run.Status.Final() {
		if owner, err = g.BusOf(r.Owner); err != nil {
			return nil, err
		}
	}
	remark := run.Remark{ID: cmp.Or(in.Key, rand.Text()), Text: in.Body.Text}
	return reply(bus.Say.AskAnyReplica(ctx, owner, bus.Saying{RunRef: bus.RunRef{Project: project, ID: in.ID}, Remark: remark}))
}

// AttemptPath names one of a run's attempts. It is exported, as embedded parameters must be.
type AttemptPath struct {
	IDPath
	Attempt int `query:"attempt" minimum:"0" maximum:"16" doc:"From 1. The default is the best so far."`
}

// attemptOf reads the run, and returns the index of the attempt.
func (g *Gateway) attemptOf(ctx context.Context, project string, in AttemptPath) (r store.Record, index int, err error) {
	r, err = g.Store.ProjectRun(ctx, project, in.ID)
	switch {
	case err != nil:
		return r, 0, err
	case in.Attempt > max(len(r.Run.Attempts), len(r.Attempts)):
		return r, 0, problem.New(http.StatusNotFound, "%s has no attempt %d", in.ID, in.Attempt)
	case in.Attempt == 0:
		return r, r.Chosen, nil
	}
	return r, in.Attempt - 1, nil
}

func (g *Gateway) runDiff(ctx context.Context, project string, in *AttemptPath) (*huma.StreamResponse, error) {
	r, attempt, err := g.attemptOf(ctx, project, *in)
	if err != nil {
		return nil, err
	}
	var change run.Change
	switch {
	case r.Run.Status.Final() && in.Attempt == 0:
		change = r.Work().Change
	case r.Run.Status.Final():
		change = r.SavedChange(attempt)
	default:
		if change, err = g.Workspaces.ChangeSoFar(ctx, r, attempt); err != nil {
			return nil, err
		}
	}
	if change.Patch.SHA256 == "" {
		return &huma.StreamResponse{Body: func(hc huma.Context) { hc.SetStatus(http.StatusOK) }}, nil
	}
	return g.download(ctx, run.PatchFile, change.Patch)
}

type transcriptInput struct {
	AttemptPath
	Offset int64 `query:"offset" minimum:"0" doc:"How many bytes were read before. After a retry, start again."`
}

func (g *Gateway) transcriptSoFar(ctx context.Context, project string, in *transcriptInput) (*huma.StreamResponse, error) {
	r, attempt, err := g.attemptOf(ctx, project, in.AttemptPath)
	if err != nil {
		return nil, err
	}
	if r.Run.Status.Final() {
		return nil, problem.Conflict("%s has ended; read its artifact %s", in.ID, run.TranscriptFile)
	}
	piece, err := g.transcriptPiece(ctx, r, attempt, in.Offset)
	return &huma.StreamResponse{Body: func(hc huma.Context) {
		hc.SetHeader("Content-Type", "application/octet-stream") // An agent wrote it.
		hc.SetHeader("X-Content-Type-Options", "nosniff")
		hc.SetHeader("Cache-Control", "no-store")
		_, _ = hc.BodyWriter().Write(piece) // The reader has hung up.
	}}, err
}

type followTranscriptInput struct {
	AttemptPath
	Offset int64 `header:"Last-Event-ID" minimum:"0"`
}

// transcriptPace is how often an agent's worker is asked for more.
const transcriptPace = 500 * time.Millisecond

func (g *Gateway) followTranscript(ctx context.Context, project string, in *followTranscriptInput) (*huma.StreamResponse, error) {
	_, _, err := g.attemptOf(ctx, project, in.AttemptPath)
	return stream(func(s sse) error {
		for {
			r, attempt, err := g.attemptOf(ctx, project, in.AttemptPath)
			if err != nil || r.Run.Status.Final() {
				return err
			}
			in.Attempt = attempt + 1 // The best so far may change, and the offset is this one's.
			piece, err := g.transcriptPiece(ctx, r, attempt, in.Offset)
			if err != nil {
				return err
			}
			if len(piece) > 0 {
				in.Offset += int64(len(piece))
				err = s.send(strconv.FormatInt(in.Offset, 10), "piece", piece)
			} else {
				err = s.keepAlive()
			}
			if err != nil || len(piece) < transcriptPiece && !sleep.For(ctx, transcriptPace) {
				return cmp.Or(err, ctx.Err())
			}
		}
	}), err
}

// transcriptPiece reads in the iterations that have ended, and past those in the one that goes on.
func (g *Gateway) transcriptPiece(ctx context.Context, r store.Record, attempt int, offset int64) ([]byte, error) {
	for _, log := range r.Attempts[attempt].Logs {
		if log.Name != run.TranscriptFile {
			continue
		}
		if offset < log.Size {
			return g.pieceOf(ctx, log.Ref, offset)
		}
		offset -= log.Size
	}
	ticket, working := r.Working(attempt)
	if !working {
		return nil, nil
	}
	owner, err := g.BusOf(r.Owner)
	if err != nil {
		return nil, err
	}
	piece, err := bus.PeekTranscript(ticket).Ask(ctx, owner, offset)
	if problem.Is(err, http.StatusServiceUnavailable) { // Its sandbox is opening or closing.
		return nil, nil
	}
	return piece, err
}

func (g *Gateway) pieceOf(ctx context.Context, ref blob.Ref, offset int64) ([]byte, error) {
	content, err := g.openAt(ctx, ref, offset)
	if err != nil {
		return nil, err
	}
	defer content.Close()
	return io.ReadAll(io.LimitReader(content, transcriptPiece))
}

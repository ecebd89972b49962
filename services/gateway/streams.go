package gateway

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/drydock/drydock/internal/base/input"
	"github.com/drydock/drydock/internal/state/blob"
	"github.com/drydock/drydock/internal/state/bus"
	"github.com/drydock/drydock/internal/state/store"
	"github.com/drydock/drydock/pkg/access"
	"github.com/drydock/drydock/pkg/api"
	"github.com/drydock/drydock/pkg/run"
)

const (
	// recheck bounds how late a stream is when a message on the bus was lost.
	recheck     = 2 * time.Second
	outputChunk = 32 << 10
)

func (g *Gateway) streamRoutes() {
	g.streams = map[string]bool{}
	streamRoute(g, "GET /v1/runs/{id}/events", huma.Operation{
		OperationID: "followEvents", Summary: "Follow a run's lifecycle",
		Description: "Each event is a CloudEvent, named queued, materializing, executing, verifying, collecting, retrying or finished. The last is named end.",
	}, g.events)
	streamRoute(g, "GET /v1/runs/{id}/logs", huma.Operation{
		OperationID: "followLogs", Summary: "Read or follow a run's output",
		Description: "Each event is named output, and has stage, iteration and text. The last is named end.",
	}, g.logs)
	streamRoute(g, "GET /v1/runs/{id}/transcript/live", huma.Operation{
		OperationID: "followTranscript", Summary: "Follow the transcript of a run that is under way",
		Description: "Each event is named piece, and is the next bytes in base64. The last is named end. After a retry, start again.",
	}, g.followTranscript)
	streamRoute(g, "GET /v1/runs/live", huma.Operation{
		OperationID: "followRuns", Summary: "Follow a page of the list of runs", Description: "Each event is named page. One is sent at once, and another whenever the page changes.",
	}, g.followRuns)
}

func streamRoute[In any](g *Gateway, pattern string, op huma.Operation, handle func(context.Context, string, *In) (*huma.StreamResponse, error)) {
	g.streams[pattern] = true
	op.Responses = map[string]*huma.Response{"200": {Description: "Server-sent events", Content: map[string]*huma.MediaType{"text/event-stream": {}}}}
	route(g, access.Read, pattern, op, handle)
}

// sse is a stream of server-sent events.
type sse struct{ w http.ResponseWriter }

// stream answers with what produce sends. After an error it only hangs up, and the client resumes.
func stream(produce func(sse) error) *huma.StreamResponse {
	return &huma.StreamResponse{Body: func(hc huma.Context) {
		_, w := humago.Unwrap(hc)
		w.Header().Set("Content-Type", "text/event-stream")
		w.Header().Set("Cache-Control", "no-store")
		w.Header().Set("X-Accel-Buffering", "no")
		if s := (sse{w}); produce(s) == nil {
			_ = s.write("event: %s\ndata: {}\n\n", api.EventEnd)
		}
	}}
}

func (s sse) send(id, name string, v any) error {
	data, err := json.Marshal(v)
	if err != nil {
		return err
	}
	return s.write("id: %s\nevent: %s\ndata: %s\n\n", id, name, data)
}

// keepAlive shows a reader that the server is there, and keeps proxies from hanging up.
func (s sse) keepAlive() error { return s.write(":\n\n") }

func (s sse) write(format string, args ...any) error {
	if _, err := fmt.Fprintf(s.w, format, args...); err != nil {
		return err
	}
	return http.NewResponseController(s.w).Flush()
}

// follow calls catchUp now and after each signal, the last time once the run has ended.
func (g *Gateway) follow(ctx context.Context, s sse, r store.Record, output <-chan struct{}, catchUp func() error) error {
	var events <-chan struct{}
	if owner, err := g.BusOf(r.Owner); err == nil { // Without it, rechecking still gets there.
		var unwatch func()
		if events, unwatch, err = owner.Watch(bus.EventSubject(r.Run.ID, "*")); err != nil {
			return err
		}
		defer unwatch()
	}
	ticker := time.NewTicker(recheck)
	defer ticker.Stop()
	stale := true
	for {
		var err error
		if stale {
			r, err = g.Store.Run(ctx, r.Run.ID)
		}
		sendErr := catchUp()
		if err := errors.Join(err, sendErr); err != nil || r.Run.Status.Final() {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-output:
			stale = false
		case <-events:
			stale = true
		case <-ticker.C:
			if err := s.keepAlive(); err != nil {
				return err
			}
			stale = true
		}
	}
}

type eventsInput struct {
	IDPath
	After int64 `header:"Last-Event-ID" minimum:"0"`
}

func (g *Gateway) events(ctx context.Context, project string, in *eventsInput) (*huma.StreamResponse, error) {
	r, err := g.Store.ProjectRun(ctx, project, in.ID)
	return stream(func(s sse) error {
		return g.follow(ctx, s, r, nil, func() error {
			events, err := g.Store.Events(ctx, in.ID, in.After)
			if err != nil {
				return err
			}
			for _, event := range events {
				in.After++
				if err := s.send(strconv.FormatInt(in.After, 10), event.Name(), event); err != nil {
					return err
				}
			}
			return nil
		})
	}), err
}

type logsInput struct {
	IDPath
	Follow bool   `query:"follow" doc:"Go on until the run ends."`
	Tail   uint64 `query:"tail" maximum:"1000000" doc:"Of a run that is under way, start about so many pieces before the end. If that leaves any out, the first event is named skipped."`
	After  string `header:"Last-Event-ID"`
}

// logs reads a finished run's log artifacts, where an event's id is file:offset. Until the run ends
// it reads the live output, where the id is a number, and a client that began there stays there.
func (g *Gateway) logs(ctx context.Context, project string, in *logsInput) (*huma.StreamResponse, error) {
	r, err := g.Store.ProjectRun(ctx, project, in.ID)
	if err != nil {
		return nil, err
	}
	sequence, notLive := strconv.ParseUint(in.After, 10, 64)
	var file, offset uint32
	if _, err := fmt.Sscanf(in.After, "%d:%d", &file, &offset); in.After != "" && notLive != nil && err != nil {
		return nil, input.Refuse("Last-Event-ID", "%q is not an id from this stream", input.Clip(in.After))
	}
	if notLive != nil && r.Run.Status.Final() {
		return stream(func(s sse) error { return g.savedOutput(ctx, s, r.Run, int(file), int64(offset)) }), nil
	}
	return stream(func(s sse) error { return g.liveOutput(ctx, s, r, sequence, in) }), nil
}

func (g *Gateway) liveOutput(ctx context.Context, s sse, r store.Record, after uint64, in *logsInput) error {
	owner, err := g.BusOf(r.Owner)
	if err != nil && r.Run.Status.Final() { // Its command has exited, and taken the live output along.
		return s.send("0", api.EventOutput, run.Output{Stage: run.Collect, Text: "\n[the run has ended; read its logs again for all of them]\n"})
	} else if err != nil {
		return err
	}
	more, unwatch, err := owner.WatchOutput(r.Run.ID)
	if err != nil {
		return err
	}
	defer unwatch()
	reader, err := owner.ReadOutput(ctx, r.Run.ID, after)
	if err != nil {
		return err
	}
	if in.Tail > 0 && after == 0 {
		skipped, err := reader.SkipToLast(ctx, in.Tail)
		if skipped {
			err = s.send(strconv.FormatUint(reader.Sequence, 10), api.EventSkipped, none{})
		}
		if err != nil {
			return err
		}
	}
	catchUp := func() error {
		for {
			output, ok, err := reader.Next(ctx)
			if !ok {
				return err
			}
			if err := s.send(strconv.FormatUint(reader.Sequence, 10), api.EventOutput, output); err != nil {
				return err
			}
		}
	}
	if !in.Follow {
		return catchUp()
	}
	return g.follow(ctx, s, r, more, catchUp)
}

func (g *Gateway) savedOutput(ctx context.Context, s sse, r run.Run, first int, offset int64) error {
	stages := []run.Stage{run.Materialize, run.Baseline, run.Execute, run.Verify, run.Collect}
	for file := first; file < len(stages); file, offset = file+1, 0 {
		if log, ok := r.Artifact(stages[file].LogFile()); ok {
			err := g.chunks(ctx, log.Ref, offset, func(text []byte, end int64) error {
				return s.send(fmt.Sprintf("%d:%d", file, end), api.EventOutput, run.Output{Stage: stages[file], Text: string(text)})
			})
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// chunks reads a blob from an offset, in pieces that end on whole characters.
func (g *Gateway) chunks(ctx context.Context, ref blob.Ref, offset int64, visit func(text []byte, end int64) error) error {
	content, err := g.openAt(ctx, ref, offset)
	if err != nil {
		return err
	}
	defer content.Close()
	for r := bufio.NewReaderSize(content, outputChunk); offset < ref.Size; {
		text, err := r.Peek(int(min(outputChunk, ref.Size-offset)))
		if err != nil {
			return err
		}
		if len(text) == outputChunk {
			text = text[:run.WholeRunes(text)]
		}
		offset += int64(len(text))
		if err := visit(text, offset); err != nil {
			return err
		}
		_, _ = r.Discard(len(text))
	}
	return nil
}

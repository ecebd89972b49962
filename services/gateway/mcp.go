package gateway

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"github.com/drydock/drydock/internal/base/input"
	"github.com/drydock/drydock/pkg/access"
	"github.com/drydock/drydock/pkg/problem"
)

func (g *Gateway) mcpRoute() {
	route(g, access.Read, "POST /mcp", huma.Operation{OperationID: "mcp", Summary: "The Model Context Protocol, over streamable HTTP. Each tool needs the scope of its route"},
		func(_ context.Context, _ string, in *struct{ Stream }) (*huma.StreamResponse, error) {
			message, err := io.ReadAll(http.MaxBytesReader(in.writer, in.request.Body, input.MaxBytes))
			if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
				return nil, problem.New(http.StatusRequestEntityTooLarge, "the body is larger than %d bytes", input.MaxBytes)
			}
			if err == nil {
				err = checkMessage(message)
			}
			if err != nil {
				return nil, problem.New(http.StatusBadRequest, "the body cannot be read: %v", err)
			}
			in.request.Body = io.NopCloser(bytes.NewReader(message))
			return &huma.StreamResponse{Body: func(huma.Context) { g.MCP.ServeHTTP(in.writer, in.request) }}, nil
		})
}

// maxBatch bounds the calls in one body, which are all carried out at once.
const maxBatch = 32

func checkMessage(message []byte) error {
	if err := checkValues(message); err != nil {
		return err
	}
	var batch []struct{}
	_ = json.Unmarshal(message, &batch) // Most messages are no list.
	if len(batch) > maxBatch {
		return fmt.Errorf("a batch can have %d calls", maxBatch)
	}
	return nil
}

// Package schemas_test keeps the files in this directory equal to what the Go types say.
// To write them again: go test ./schemas -update
package schemas_test

import (
	"bytes"
	"encoding/json"
	"flag"
	"os"
	"testing"

	"github.com/drydock/drydock/internal/suite"
	"github.com/drydock/drydock/pkg/order"
	"github.com/drydock/drydock/pkg/receipt"
	"github.com/drydock/drydock/pkg/run"
	"github.com/drydock/drydock/pkg/score"
	"github.com/drydock/drydock/pkg/template"
	"github.com/drydock/drydock/services/gateway"
	"github.com/drydock/drydock/services/gateway/schema"
)

var update = flag.Bool("update", false, "write the schemas")

func TestSchemasAreCurrent(t *testing.T) {
	for file, schema := range map[string]any{
		"order.schema.json":    schema.Of[order.Order]("Drydock work order"),
		"drydock.schema.json":  schema.Of[order.Defaults]("A repository's drydock.yaml"),
		"template.schema.json": schema.Of[template.Template]("Drydock template"),
		"suite.schema.json":    schema.OfSuite[suite.File](),
		"results.schema.json":  schema.Of[score.Results]("A Drydock suite's results"),
		"run.schema.json":      schema.Of[run.Run]("Drydock run"),
		"event.schema.json":    schema.Of[run.Announcement]("Drydock lifecycle event"),
		"receipt.schema.json":  schema.Of[receipt.Statement]("The statement in a Drydock receipt"),
		"openapi.json":         gateway.OpenAPI(),
		"asyncapi.json":        schema.AsyncAPI(),
	} {
		want, err := json.MarshalIndent(schema, "", "  ")
		if want = append(want, '\n'); err == nil && *update {
			err = os.WriteFile(file, want, 0o644)
		}
		if err != nil {
			t.Fatal(err)
		}
		if got, err := os.ReadFile(file); err != nil || !bytes.Equal(got, want) {
			t.Errorf("%s is out of date; run: go test ./schemas -update", file)
		}
	}
}

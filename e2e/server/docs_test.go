package server_test

import (
	"os"
	"regexp"
	"strings"
	"testing"

	. "github.com/drydock/drydock/e2e/harness"
	"github.com/drydock/drydock/internal/testkit/need"
)

// TestTheDocsExamples runs each shell block of docs/reference/api.md that uses the program.
func TestTheDocsExamples(t *testing.T) {
	doc, err := os.ReadFile("../../docs/reference/api.md")
	if err != nil {
		t.Fatal(err)
	}
	for program, parts := range map[string][]string{
		"curl": {"event: finished", `"status":"passed"`, "event: output", "+two", `"runs":[{`},
		"nats": {`"status":"queued"`, `"type":"drydock.run.finished"`},
	} {
		t.Run(program, func(t *testing.T) {
			need.Program(t, program)
			need.Program(t, "jq")
			t.Parallel()
			s := newSite(t)
			script := `export DRYDOCK_URL=$1 DRYDOCK_TOKEN=$2 NATS_URL=$3 HOME=$PWD; exec 2>&1` + "\n"
			for _, block := range regexp.MustCompile("(?s)```sh\n(.*?)```").FindAllStringSubmatch(string(doc), -1) {
				if strings.Contains(block[1], program+" ") {
					script += block[1]
				}
			}
			dir := Write(t, t.TempDir(), Files{"order.yaml": JSON(s.order("echo two >>file"))})
			Contains(t, Sh(t, dir, script, s.URL, AdminToken, s.NATSURL), parts...)
		})
	}
}

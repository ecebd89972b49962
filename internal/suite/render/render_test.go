package render

import (
	"encoding/csv"
	"encoding/xml"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/drydock/drydock/pkg/run"
	"github.com/drydock/drydock/pkg/score"
)

func TestAnAgentsTextStaysText(t *testing.T) {
	const text = "\t=SUM(1);=2 `` <script>x</script> ]]> \x1b[2J\x00\xff\n# @someone"
	dir, cell := t.TempDir(), score.Cell{Case: "a", Runner: "r", Repeat: 1}
	for name, content := range map[string]string{run.PatchFile: text, run.TranscriptFile: `{"type": "message", "text": "</pre><script>"}`} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	r := score.Tally(score.Suite{Name: text, Cases: []string{"a"}, Runners: []string{"r"}, Repeat: 1}, map[score.Cell]score.Execution{
		cell: {Cell: cell, Outcome: run.Outcome{Status: run.Failed, Message: text}, RunID: "run_1", Artifacts: dir, Reward: new(0.5), Usage: run.Usage{CostUSD: new(0.25)}},
	})
	rendered := func(write func(io.Writer, score.Results) error) string {
		var out strings.Builder
		if err := write(&out, r); err != nil {
			t.Fatal(err)
		}
		return out.String()
	}
	if page := rendered(HTML); strings.Contains(page, "<script") || !strings.Contains(page, "&lt;/pre&gt;&lt;script&gt;") || !strings.Contains(page, "$0.25 · reward 0.5") {
		t.Errorf("HTML:\n%s", page)
	}
	var junit struct {
		Failure string `xml:"testsuite>testcase>failure"`
	}
	if err := xml.Unmarshal([]byte(rendered(JUnit)), &junit); err != nil || !strings.Contains(junit.Failure, "<script>x</script> ]]>") {
		t.Errorf("JUnit has %q: %v", junit.Failure, err)
	}
	if rows, err := csv.NewReader(strings.NewReader(rendered(CSV))).ReadAll(); err != nil || !strings.HasPrefix(rows[1][12], "'=SUM(1),=2") {
		t.Errorf("CSV has %q: %v", rows, err)
	}
	for line := range strings.Lines(rendered(Markdown)) {
		for i, part := range strings.Split(line, "`") {
			if i%2 == 0 && strings.Contains(part, "some") || i%2 == 0 && strings.Contains(part, "<") {
				t.Errorf("Markdown has this outside code: %q", line)
			}
		}
	}
}

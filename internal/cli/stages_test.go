package cli

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/drydock/drydock/pkg/run"
)

func texts(rows []row) (all []string) {
	for _, r := range rows {
		all = append(all, strings.TrimLeft(r.text, "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏ "))
	}
	return all
}

func TestAViewKeepsOnlyTheLastLinesOfTheStagesUnderWay(t *testing.T) {
	at := func(seconds int) time.Time { return time.Unix(int64(seconds), 0) }
	view := newStageView(at(0))
	wantFrame := func(now int, lasting, passing []string) {
		t.Helper()
		gotLasting, gotPassing := view.frame(at(now))
		if !slices.Equal(texts(gotLasting), lasting) || !slices.Equal(texts(gotPassing), passing) {
			t.Errorf("at %d: %q, then %q", now, texts(gotLasting), texts(gotPassing))
		}
	}
	wantFrame(1, nil, []string{"queued, 1s"})

	view.see(run.Output{Stage: run.Materialize, Text: "installing\n"}, at(1))
	view.see(run.Output{Stage: run.Baseline}, at(3))
	for i := range 4000 {
		view.see(run.Output{Stage: run.Execute, Iteration: 1, Text: fmt.Sprintln(i)}, at(3))
	}
	view.see(run.Output{Stage: run.Execute, Iteration: 1, Text: "10%\r\x1b[32m90%"}, at(4))
	wantFrame(9, []string{"· workspace, " + milliseconds(2000)}, []string{"baseline, 6s", "agent, 6s", "3996", "3997", "3998", "3999", "90%"})

	view.see(run.Output{Stage: run.Verify, Iteration: 1, Text: "FAIL: TestLeap\n"}, at(10))
	view.seeRun(run.Run{TimingsMs: map[string]int64{"baseline": 7000}}, at(10))
	view.frame(at(10))
	view.seeRun(run.Run{Outcome: run.Outcome{Status: run.Failed}}, at(12))
	if lasting, _ := view.frame(at(12)); !slices.Equal(texts(lasting), []string{"· checks, " + milliseconds(2000), "── the end of: checks", "FAIL: TestLeap"}) {
		t.Errorf("a failure leaves %q", texts(lasting))
	}
}

func TestARowCannotWrap(t *testing.T) {
	for text, want := range map[string]string{"short": "short", "0123456789": "0123456", "日本語のテスト": "日本語", "a\nb": "a\uFFFDb"} {
		if got := fit(text, 8); got != want {
			t.Errorf("%q became %q", text, got)
		}
	}
}

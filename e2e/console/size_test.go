package console_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	. "github.com/drydock/drydock/e2e/harness"
	"github.com/drydock/drydock/pkg/run"
)

func seedLog(t testing.TB, s *Server, size int) string {
	var text strings.Builder
	for line := 1; text.Len() < size; line++ {
		fmt.Fprintf(&text, "line %d: compiling one more package of the project, é\n", line)
	}
	log := artifact(t, s, "agent.log", text.String()+"the last line\n")
	return seed(t, s, 1, func(_ int, r *run.Run) { r.Artifacts = []run.Artifact{log} })
}

func seedDiff(t testing.TB, s *Server, files int) string {
	var text strings.Builder
	for i := range files {
		fmt.Fprintf(&text, "diff --git a/src/f%d.go b/src/f%[1]d.go\n--- a/src/f%[1]d.go\n+++ b/src/f%[1]d.go\n@@ -1,10 +1,10 @@\n", i)
		text.WriteString(strings.Repeat("-\treturn old(\"text\", 1)\n+\treturn fresh(\"text\", 2)\n", 10))
	}
	patch := artifact(t, s, run.PatchFile, text.String())
	return seed(t, s, 1, func(_ int, r *run.Run) { r.Artifacts, r.ChangedFileCount = []run.Artifact{patch}, files })
}

func TestOnlyAPageOfALargeThingIsFetched(t *testing.T) {
	t.Parallel()
	s := serve(t)
	log, diff := seedLog(t, s, 8<<20), seedDiff(t, s, 5000)
	b := newBrowser(t, s.URL)
	b.signIn(AdminToken)
	little := func() {
		t.Helper()
		if n := eval[int](b, `performance.getEntriesByType("resource").filter((r) => r.name.includes("/v1/")).reduce((n, r) => n + r.decodedBodySize, 0)`); n > 200<<10 {
			t.Errorf("the page fetched %d bytes", n)
		}
	}
	b.open("/runs/" + log)
	b.see("the last line")
	b.click("Start")
	b.see("line 1:")
	first := strings.Count(b.text(".log"), "\n")
	b.click("Later")
	b.see(fmt.Sprintf("line %d:", first+1))
	Lacks(t, b.text(".log"), fmt.Sprintf("line %d:", first), "\ufffd")
	little()

	b.open("/runs/" + diff)
	b.see("5,000 files changed", "src/f24.go")
	b.click("Show more files")
	b.see("src/f25.go")
	b.write("Filter by path", "f4999")
	b.see("src/f4999.go")
	little()
}

func TestALongLiveLogIsJoinedNearItsEnd(t *testing.T) {
	t.Parallel()
	source, forge := HostRepo(t, Files{"file": "one\n"})
	s := serve(t, forge)
	r := s.Submit(AdminToken, Script("", "echo the first line; seq 100000; echo §; sleep 100000", Order{"workspaceSource": source}))
	printed := errors.New("it has printed all")
	err := s.Client(AdminToken).Logs(t.Context(), r.ID, true, func(output run.Output) error {
		if strings.Contains(output.Text, "§") {
			return printed
		}
		return nil
	})
	if !errors.Is(err, printed) {
		t.Fatal(err)
	}
	Lacks(t, want(t, s.Do(AdminToken, "GET /v1/runs/"+r.ID+"/logs?tail=3", ""), 200, "event: skipped", "§").Body, "first line")
	Lacks(t, want(t, s.Do(AdminToken, "GET /v1/runs/"+r.ID+"/logs?tail=100000", ""), 200, "first line").Body, "event: skipped")
}

// BenchmarkOpen times a page from its address to its content, for a small thing and a large one.
func BenchmarkOpen(b *testing.B) {
	s := serve(b)
	browser := newBrowser(b, s.URL)
	browser.signIn(AdminToken)
	measure := func(name, path, text string) {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				browser.open(path)
				browser.see(text)
			}
		})
	}
	runs := func(count int) {
		seed(b, s, count, func(i int, r *run.Run) {
			r.CreatedAt, r.Labels = time.Now().Add(-time.Duration(i)*(29*24*time.Hour/time.Duration(count))), map[string]string{"team": "shop"}
			r.TimingsMs = map[string]int64{"materialize": 1, "baseline": 1, "execute": 1, "verify": 1, "collect": 1, "total": 5}
		})
		for counting := true; counting; {
			counting = strings.Contains(s.Do(AdminToken, "GET /v1/overview", "").Body, "counting")
		}
	}
	measure("log/50kB", "/runs/"+seedLog(b, s, 50_000), "the last line")
	measure("log/100MB", "/runs/"+seedLog(b, s, 100_000_000), "the last line")
	measure("diff/25 files", "/runs/"+seedDiff(b, s, 25), "src/f24.go")
	measure("diff/5000 files", "/runs/"+seedDiff(b, s, 5000), "src/f24.go")
	had := 0
	for _, count := range []int{100, 100_000} {
		runs(count - had)
		had = count
		measure(fmt.Sprint("runs/", count), "/runs", "Older")
		measure(fmt.Sprint("runs by label/", count), "/runs?q=team=shop", "Older")
		measure(fmt.Sprint("runs by a word/", count), "/runs?q=nowhere", "No run matches")
		measure(fmt.Sprint("overview/", count), "/", "Mean stage times")
	}
}

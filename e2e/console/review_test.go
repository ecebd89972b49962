package console_test

import (
	"fmt"
	"strings"
	"testing"

	. "github.com/drydock/drydock/e2e/harness"
	"github.com/drydock/drydock/pkg/run"
)

func TestCommentsOnLinesGoToTheAgentAsOne(t *testing.T) {
	t.Parallel()
	source, forge := HostRepo(t, Files{"a.txt": "keep\nold\n", "b.txt": "one\n"})
	s := serve(t, forge)
	const script = `grep -q new a.txt && printf '%s' "$DRYDOCK_PROMPT" >told; sed -i s/old/new/ a.txt; echo two >>b.txt`
	r := s.Ended(AdminToken, s.Submit(AdminToken, Script("", script, Order{"workspaceSource": source, "checks": Checks("true")})).ID, run.Passed)
	b := newBrowser(t, s.URL)
	b.signIn(AdminToken)
	b.open("/runs/" + r.ID)
	for place, comment := range map[string]string{"b.txt:2": "Write <b>2</b>.", "a.txt, deleted line 2": "Why drop this?", "a.txt:1": "Never mind."} {
		b.click("Comment on " + place)
		b.write("Your comment on "+place, comment)
	}
	b.click("Remove the comment on a.txt:1")
	b.inspect("run-review")
	if off := eval[int](b, `((line) => line.querySelector(".sign").offsetHeight - line.querySelector("code").offsetHeight)(document.querySelector(".diff-line.added"))`); off != 0 {
		t.Errorf("a line's sign is %d pixels higher than its code", off)
	}

	b.click("Runs")
	b.open("/runs/" + r.ID)
	b.holds("Your comment on b.txt:2", "Write <b>2</b>.")
	b.click("Send 2 comments to the agent")
	b.see("Why drop this?")
	b.write("Anything else?", "Nearly there.")
	b.click("Start the run")
	b.see("Follows", "Passed", "3 files changed")
	const told = "Nearly there.\n\nAddress 2 review comments on your change.\n\na.txt, deleted line 2\n> old\nWhy drop this?\n\nb.txt:2\n> two\nWrite <b>2</b>."
	Contains(t, b.text("main"), told)
	want(t, s.Do(AdminToken, "GET /v1/runs/"+b.text(".about")+"/diff", ""), 200, "+Why drop this?")
	b.click(r.ID)
	b.see("Followed by", "To comment on a line")
}

func TestTheFilesToReadAreListedLinkedAndFirst(t *testing.T) {
	t.Parallel()
	s := serve(t)
	var text strings.Builder
	var toRead []string
	for i := range 60 {
		path := fmt.Sprintf("src/f%02d.go", i)
		fmt.Fprintf(&text, "diff --git a/%s b/%[1]s\n--- a/%[1]s\n+++ b/%[1]s\n@@ -1 +1 @@\n-old\n+new\n", path)
		if i >= 55 {
			toRead = append(toRead, path)
		}
	}
	patch := artifact(t, s, run.PatchFile, text.String())
	id := seed(t, s, 1, func(_ int, r *run.Run) {
		r.Status, r.Artifacts, r.ChangedFileCount, r.ReviewFiles = run.NeedsReview, []run.Artifact{patch}, 60, toRead
	})
	seed(t, s, 1, func(_ int, r *run.Run) { r.Status = run.Error })
	b := newBrowser(t, s.URL)
	b.signIn(AdminToken)
	b.click("Runs")
	b.see("Do the task.", "Needs review")
	looks := eval[[][2]string](b, `[...document.querySelectorAll(".badge")].map((e) => [getComputedStyle(e).color, e.querySelector("path").getAttribute("d")])`)
	if looks[0][0] == looks[1][0] || looks[0][1] == looks[1][1] {
		t.Errorf("the two statuses look alike: %q", looks)
	}

	b.open("/runs/" + id)
	paths := func() string {
		return eval[string](b, `[...document.querySelectorAll(".path")].map((e) => e.innerText).join(" ")`)
	}
	b.click("Show more files")
	b.see("src/f49.go")
	if got := paths(); !strings.HasPrefix(got, strings.Join(toRead, " ")+" src/f00.go") || strings.Count(got, "f55") != 1 {
		t.Errorf("the diff has %s", got)
	}
	b.inspect("run-needs-review")
	eval[bool](b, `[...document.querySelectorAll("a")].find((a) => a.innerText === "src/f59.go").click()`)
	eval[bool](b, `user.until(() => document.querySelectorAll(".path").length === 1)`)
	Contains(t, paths(), "src/f59.go")
}

package forges_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	. "github.com/drydock/drydock/e2e/harness"
	"github.com/drydock/drydock/internal/testkit/need"
)

var (
	// tutorialStep is a block of commands, and the block of output that may follow it.
	tutorialStep = regexp.MustCompile("(?s)```sh\n(.*?)```\n(?:\n```text\n(.*?)```)?")
	// incidental is what the page need not match: ids, times, and spaces at the end of a line.
	incidental = regexp.MustCompile(`(?m)run_\w+|\b\d[\d.ms]*s\b|\(cached\)| +$`)
)

// TestTheTutorial runs the commands of docs/tutorial.md in one shell, and compares what they print with the page.
func TestTheTutorial(t *testing.T) {
	need.Program(t, "curl")
	t.Parallel()
	page, err := os.ReadFile("../../docs/tutorial.md")
	if err != nil {
		t.Fatal(err)
	}
	steps := tutorialStep.FindAllStringSubmatch(string(page), -1)

	// What the page asks its reader to bring: an empty repository, a token, and a git that can push.
	g := StartGitea(t)
	g.Call(t, "ada", "POST /user/repos", Order{"name": "leap", "private": true}, nil)
	dir := Write(t, TempDir(t), Files{
		"gitconfig": fmt.Sprintf("[credential %q]\nhelper = \"!f() { echo username=ada; echo password=$GITEA_TOKEN; }; f\"\n", g.URL),
	})
	script := `export GITEA_URL=$1 GITEA_TOKEN=$2 GIT_CONFIG_GLOBAL=$3/gitconfig DRYDOCK_HOME=$3/home GOBIN=$3/bin PATH="$3/bin:$PATH" TMPDIR=$3
REPO=ada/leap
`
	for i, step := range steps {
		script += fmt.Sprintf("exec >\"$3/output-%d\"\n%s", i, step[1])
	}
	Sh(t, "../..", script, g.URL, g.Tokens["ada"], dir)

	asOnThePage := strings.NewReplacer(g.URL+"/ada/", "https://gitea.example.com/your-name/")
	for i, step := range steps {
		printed, err := os.ReadFile(filepath.Join(dir, fmt.Sprint("output-", i)))
		if err != nil {
			t.Fatal(err)
		}
		got, want := asOnThePage.Replace(string(printed)), step[2]
		if want != "" && incidental.ReplaceAllString(got, "") != incidental.ReplaceAllString(want, "") {
			t.Errorf("%sprinted:\n%s\nbut the page shows:\n%s", step[1], got, want)
		}
	}

	var pull struct{ Merged bool }
	g.Call(t, "ada", "GET /repos/ada/leap/pulls/1", nil, &pull)
	equal(t, "the pull request is merged", pull.Merged, true)
	var onMain struct{ Content []byte }
	g.Call(t, "ada", "GET /repos/ada/leap/contents/leap.go?ref=main", nil, &onMain)
	Contains(t, string(onMain.Content), "year%400 == 0")
}

package suite

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/drydock/drydock/internal/base/bounded"
	"github.com/drydock/drydock/internal/base/input"
	"github.com/drydock/drydock/pkg/order"
)

// instance is one line of a SWE-bench data set.
type instance struct {
	ID         string    `json:"instance_id"`
	Repo       string    `json:"repo"`
	Commit     string    `json:"base_commit"`
	Problem    string    `json:"problem_statement"`
	Patch      string    `json:"patch"`
	TestPatch  string    `json:"test_patch"`
	Version    string    `json:"version"`
	Image      string    `json:"image"`
	Script     string    `json:"eval_script"`
	FailToPass testNames `json:"FAIL_TO_PASS"`
	PassToPass testNames `json:"PASS_TO_PASS"`
}

// testNames is a list, which the data sets mostly hold as JSON in a string.
type testNames []string

func (t *testNames) UnmarshalJSON(data []byte) error {
	var text string
	if json.Unmarshal(data, &text) == nil {
		data = []byte(cmp.Or(text, "[]"))
	}
	return bounded.JSON(data, (*[]string)(t))
}

func (l *loader) swebench(field string, e Entry) {
	f, err := os.Open(l.path(e.SWEBench))
	if err != nil {
		l.ps.Add(field+".swebench", "%v", err)
		return
	}
	defer f.Close()
	l.Private = append(l.Private, f.Name())
	if err := readInstances(f, func(in instance) { l.instance(field, e, in) }); err != nil {
		l.ps.Add(field+".swebench", "%v; write one JSON object on each line", err)
	}
}

// maxInstance bounds one instance. They are read one at a time, so a data set can have any size.
const maxInstance = 16 << 20

// readInstances takes both forms that SWE-bench's harness does: an instance on each line, or one list of them.
func readInstances(r io.Reader, visit func(instance)) error {
	text := transform.NewReader(r, unicode.BOMOverride(encoding.Nop.NewDecoder()))
	limited := &io.LimitedReader{R: text, N: maxInstance}
	values, n, inList := json.NewDecoder(limited), 0, false
	for {
		limited.N = maxInstance
		more := values.More()
		if inList && !more || !inList && more && startsList(values) {
			if _, err := values.Token(); err != nil {
				return fmt.Errorf("instance %d: %w", n+1, err)
			}
			inList = !inList
			continue
		}
		var value json.RawMessage
		var in instance
		err := values.Decode(&value)
		switch {
		case err != nil && limited.N == 0:
			err = fmt.Errorf("it is larger than %d MiB", maxInstance>>20)
		case errors.Is(err, io.EOF) && inList:
			err = io.ErrUnexpectedEOF
		case errors.Is(err, io.EOF) && n > 0:
			return nil
		case errors.Is(err, io.EOF):
			return errors.New("it has no instance")
		case err == nil:
			err = bounded.JSON(value, &in)
		}
		n++
		if err != nil {
			return fmt.Errorf("instance %d: %w", n, err)
		}
		if in.ID == "" || in.Repo == "" || in.Commit == "" || in.Problem == "" {
			return fmt.Errorf("instance %d needs instance_id, repo, base_commit and problem_statement", n)
		}
		visit(in)
	}
}

// startsList looks at the byte that More has just found.
func startsList(values *json.Decoder) bool {
	var next [1]byte
	_, _ = values.Buffered().Read(next[:])
	return next[0] == '['
}

func (l *loader) instance(field string, e Entry, in instance) {
	f, c := e.Fields, Case{ID: in.ID, Tags: []string{strings.ReplaceAll(in.Repo, "/", "__")}, Instance: true}
	from := &f.WorkspaceSource
	f.TaskPrompt, from.Type, from.Commit = in.Problem, order.SourceGit, in.Commit
	from.Repository = strings.ReplaceAll(cmp.Or(from.Repository, "https://github.com/{repo}"), "{repo}", in.Repo)
	if in.Patch != "" {
		c.Solution, c.SolutionFiles = applySolution, []order.File{l.attachText("solution", in.Patch)}
	}
	p, known := in.project()
	hasTests := len(in.FailToPass) > 0 && in.TestPatch != ""
	graded := e.Test != "" || known && hasTests && f.Checks == nil
	ownEnvironment := f.Sandbox.Image != "" || f.Sandbox.Dockerfile != "" || f.Template != ""
	inImage := e.Image != "" || graded && e.Test == "" && !ownEnvironment
	if e.Image != "" && ownEnvironment {
		l.ps.Add(field+".image", "takes the place of the sandbox's image, dockerfile or template; keep one")
	}
	if inImage {
		l.useImage(field, &f, in, e.Image)
	}
	if graded && !hasTests {
		l.ps.Add(field+".test", "%s has no test_patch or no FAIL_TO_PASS, so nothing would show that it was solved; remove test", input.Clip(in.ID))
	}
	if inImage || !graded && len(f.Checks) == 0 { // An instance's image has all that its tests need.
		f.Services, f.Setup = append([]order.Service{}, f.Services...), append([]order.Command{}, f.Setup...)
	}
	if graded {
		f.AllowTestChanges = true // The check puts the instance's own tests in their place.
		f.Network.Allow = slices.Concat(f.Network.Allow, p.hosts)
		f.Checks = append(slices.Clip(f.Checks), l.gradingCheck(in, e.Test, inImage))
	} else if f.Checks == nil {
		f.Checks = []order.Check{}
	}
	l.add(field, f, c)
}

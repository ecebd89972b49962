package suite

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"slices"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/drydock/drydock/internal/base/bounded"
	"github.com/drydock/drydock/internal/base/input"
	"github.com/drydock/drydock/internal/change/patch"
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

// tests returns the names to run. The data sets cut pytest's names at the first space, so one that ends
// within its parameters stands for its whole function. They also took its progress, like [100%], for names.
func (in instance) tests() (names []string) {
	seen := map[string]bool{"": true}
	for _, name := range slices.Concat(in.FailToPass, in.PassToPass) {
		if strings.HasPrefix(name, "[") || strings.Contains(name, "::") && strings.Count(name, "[") > strings.Count(name, "]") {
			name, _, _ = strings.Cut(name, "[")
		}
		if !seen[name] {
			names, seen[name] = append(names, name), true
		}
	}
	return names
}

func (l *loader) instance(field string, e Entry, in instance) {
	f, c := e.Fields, Case{ID: in.ID, Tags: []string{strings.ReplaceAll(in.Repo, "/", "__")}, Instance: true}
	from := &f.WorkspaceSource
	f.TaskPrompt, from.Type, from.Commit = in.Problem, order.SourceGit, in.Commit
	from.Repository = strings.ReplaceAll(cmp.Or(from.Repository, "https://github.com/{repo}"), "{repo}", in.Repo)
	if in.Patch != "" {
		c.Solution, c.SolutionFiles = applySolution, []order.File{l.attachText("solution", in.Patch)}
	}
	if e.Test != "" {
		if len(in.FailToPass) == 0 || in.TestPatch == "" {
			l.ps.Add(field+".test", "%s has no test_patch or no FAIL_TO_PASS, so nothing would show that it was solved; remove test", input.Clip(in.ID))
		}
		tests, _ := patch.Read(strings.NewReader(in.TestPatch), 0, math.MaxInt, "") // Reading a string cannot fail.
		for _, file := range tests.Files {
			f.Protect = append(slices.Clip(f.Protect), order.Literal(cmp.Or(file.From, file.Path)))
		}
		f.Checks = append(slices.Clip(f.Checks), order.Check{
			Name: "tests", Command: order.Shell(`git apply --whitespace=nowarn ~/.swebench/tests.patch && xargs -0 <~/.swebench/names ` + e.Test),
			Files: []order.File{
				l.attachText("~/.swebench/tests.patch", in.TestPatch),
				l.attachText("~/.swebench/names", strings.Join(in.tests(), "\x00")),
			},
		})
	} else if f.Checks == nil {
		f.Checks = []order.Check{}
		if f.Services == nil { // An instance's image has all that its tests need.
			f.Services = []order.Service{}
		}
		if f.Setup == nil {
			f.Setup = []order.Command{}
		}
	}
	l.add(field, f, c)
}

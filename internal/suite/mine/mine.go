// Package mine makes a suite from a repository's own history.
//
// A commit that changed both code and tests is a candidate. Its case starts from its parent, which has no
// later commit, and asks for what its message says. Its tests are hidden, and the rest of it is the solution.
// Whether the tests fail before and pass after is for the caller to find out, by running the oracle and an
// idle agent on it.
package mine

import (
	"archive/zip"
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/drydock/drydock/internal/base/input"
	"github.com/drydock/drydock/internal/base/lazyregexp"
	"github.com/drydock/drydock/internal/base/tree"
	"github.com/drydock/drydock/internal/build/ecosystem"
	"github.com/drydock/drydock/internal/change"
	"github.com/drydock/drydock/internal/git"
	"github.com/drydock/drydock/internal/suite"
	"github.com/drydock/drydock/internal/verdict/testedit"
	"github.com/drydock/drydock/pkg/order"
)

// maxFiles keeps out the commits that rename or reformat everything.
const maxFiles = 20

var (
	testData = lazyregexp.New(`(?i)(^|/)(tests?|__tests__|testdata|(__)?(fixtures|snapshots)(__)?)/`)
	prose    = lazyregexp.New(`(?i)\.(md|rst|txt|adoc)$|^(docs?|\.github)/`)
	trailer  = lazyregexp.New(`(?im)^[\w-]+-(by|id):.*$`)
)

// Miner goes through a repository's commits, newest first.
type Miner struct {
	Repository, Dir string          // Absolute. Dir gets the suite.
	Checks, Setup   []order.Command // Nil: detected in each commit.

	repo    git.Repo
	commits []string
}

// Start lists the last commits up to a revision.
func (m *Miner) Start(ctx context.Context, revision string, commits int) error {
	m.repo = git.Repo{GitDir: m.Repository}
	if tree.Exists(filepath.Join(m.Repository, ".git")) {
		m.repo = git.Repo{WorkTree: m.Repository}
	}
	listed, err := m.repo.Output(ctx, nil, "rev-list", "--min-parents=1", "--max-parents=1", "--max-count="+strconv.Itoa(commits), "--end-of-options", revision, "--")
	if err != nil {
		return input.Refuse("", "%s is not the top of a repository with the revision %s: %v", m.Repository, revision, err)
	}
	m.commits = strings.Fields(string(listed))
	return nil
}

// Next writes the files of up to n more candidates, and returns their cases.
func (m *Miner) Next(ctx context.Context, n int) (found []suite.Entry, err error) {
	for ; len(m.commits) > 0 && len(found) < n; m.commits = m.commits[1:] {
		e, err := m.candidate(ctx, m.commits[0])
		if err != nil {
			return nil, fmt.Errorf("read the commit %.12s: %w", m.commits[0], err)
		} else if e.ID != "" {
			found = append(found, e)
		}
	}
	return found, nil
}

// Drop removes a candidate's files.
func (m *Miner) Drop(e suite.Entry) error {
	return os.RemoveAll(filepath.Join(m.Dir, path.Dir(e.Hidden)))
}

type testFile struct{ path, mode, id string }

func (m *Miner) candidate(ctx context.Context, commit string) (e suite.Entry, err error) {
	raw, err := m.repo.Output(ctx, nil, "diff-tree", "-r", "-z", "--no-renames", commit+"^", commit)
	fields := git.SplitZ(string(raw))
	if err != nil || len(fields) > 2*maxFiles {
		return e, err
	}
	var tests []testFile
	var rest []string
	for pair := range slices.Chunk(fields, 2) {
		entry, name := strings.Fields(pair[0]), pair[1]
		switch isTest := testedit.IsTestCode(name) || testData().MatchString(name); {
		case !isTest:
			rest = append(rest, name)
		case !strings.HasPrefix(entry[1], "100") || !change.Trackable(name):
			return e, nil // Hidden files can only be added, and this test was deleted or is a link.
		default:
			tests = append(tests, testFile{name, entry[1], entry[3]})
		}
	}
	if len(tests) == 0 || !slices.ContainsFunc(rest, func(name string) bool { return !prose().MatchString(name) }) {
		return e, nil
	}
	if e.Checks, err = m.checks(ctx, commit); err != nil || len(e.Checks) == 0 {
		return e, err
	}
	described, err := m.repo.Output(ctx, nil, "log", "-1", "--format=%P%n%B", commit)
	if err != nil {
		return e, err
	}
	parent, message, _ := strings.Cut(string(described), "\n")
	repository, err := filepath.Rel(m.Dir, m.Repository)
	e.ID, e.TaskPrompt = commit[:12], strings.TrimSpace(trailer().ReplaceAllString(strings.ToValidUTF8(strings.ReplaceAll(message, "\r", ""), "\uFFFD"), ""))
	if err != nil || e.TaskPrompt == "" {
		return suite.Entry{}, err
	}
	if filepath.IsLocal(repository) {
		repository = "./" + repository // A colon in its name must not make it a host's.
	}
	e.WorkspaceSource, e.Setup = order.Source{Type: order.SourceGit, Repository: repository, Commit: parent}, m.Setup
	e.Hidden, e.Solution = path.Join("cases", e.ID, "hidden"), path.Join("cases", e.ID, "solution.patch")
	for _, f := range tests {
		e.Protect = append(e.Protect, order.Literal(f.path))
		mode := map[bool]fs.FileMode{true: 0o755, false: 0o644}[f.mode == "100755"]
		if err := m.save(ctx, path.Join(e.Hidden, f.path), mode, "cat-file", "blob", f.id); err != nil {
			return e, err
		}
	}
	return e, m.save(ctx, e.Solution, 0o644, append([]string{"--literal-pathspecs", "diff-tree", "--patch", "--binary", "--no-renames", parent, commit, "--"}, rest...)...)
}

func (m *Miner) save(ctx context.Context, name string, mode fs.FileMode, gitArgs ...string) error {
	content, err := m.repo.Output(ctx, nil, gitArgs...)
	if err != nil {
		return err
	}
	name = filepath.Join(m.Dir, name)
	if err := os.MkdirAll(filepath.Dir(name), 0o755); err != nil {
		return err
	}
	return os.WriteFile(name, content, mode)
}

// checks are written out, since hidden files go with a check that the case names.
func (m *Miner) checks(ctx context.Context, commit string) (checks []order.Check, err error) {
	for _, command := range m.Checks {
		checks = append(checks, order.Check{Command: command})
	}
	if checks != nil {
		return checks, nil
	}
	archive, err := m.repo.Output(ctx, nil, "archive", "--format=zip", "-0", commit)
	if err != nil {
		return nil, err
	}
	tree, err := zip.NewReader(bytes.NewReader(archive), int64(len(archive)))
	if err != nil {
		return nil, err
	}
	return ecosystem.Detect(tree, nil).MainChecks(), nil
}

// Suite returns the suite of these cases, with the two runners that tell a good case from a bad one.
func (m *Miner) Suite(cases []suite.Entry) suite.File {
	return suite.File{Name: filepath.Base(m.Repository), Cases: cases, Runners: map[string]suite.Runner{
		suite.Oracle: {Agent: order.Agent{Type: suite.Oracle}}, suite.Idle: {Agent: order.Agent{Type: suite.Idle}},
	}}
}

// YAML writes a suite as a person would, without its empty fields.
func YAML(f suite.File) ([]byte, error) {
	data, err := json.Marshal(f)
	if err != nil {
		return nil, err
	}
	var root yaml.Node
	if err := yaml.Unmarshal(data, &root); err != nil {
		return nil, err
	}
	dropEmptyFields(&root)
	var text bytes.Buffer
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	err = encoder.Encode(&root)
	return text.Bytes(), err
}

func dropEmptyFields(n *yaml.Node) {
	n.Style = 0
	for _, child := range n.Content {
		dropEmptyFields(child)
	}
	for i := len(n.Content) - 2; n.Kind == yaml.MappingNode && i >= 0; i -= 2 {
		if v := n.Content[i+1]; v.Kind != yaml.SequenceNode && v.Value == "" && len(v.Content) == 0 {
			n.Content = slices.Delete(n.Content, i, i+2)
		}
	}
}

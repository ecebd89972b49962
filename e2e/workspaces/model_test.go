package workspaces_test

import (
	"flag"
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	. "github.com/drydock/drydock/e2e/harness"
	"github.com/drydock/drydock/pkg/workspace"
)

var modelSeeds = flag.Int("model.seeds", 3, "how many random lives of a workspace TestModel tries")

var (
	modelFiles = []string{"a", "b", "x.log", "dir/c", "dir/y.log", "out/d", "out/deep/e"}
	modelRules = []string{"*.log", "out/"}
)

// model is a plain directory that all is done to as well, and what its history should be.
type model struct {
	*space
	random *rand.Rand
	dir    string

	head    Files
	commits map[string]Files // By the workspace's ids.
	keptOut map[string]bool
	perms   map[string]fs.FileMode // What each file last had while it was recorded.
}

// TestModel takes a workspace through random steps, and after each compares its files and its history with the model's.
func TestModel(t *testing.T) {
	for seed := range *modelSeeds {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			first := Files{"a": "0\n", "dir/c": "0\n"}
			m := &model{
				space: newSpace(t, first), random: rand.New(rand.NewPCG(uint64(seed), 0)), dir: TempDir(t),
				head: Files{}, commits: map[string]Files{}, keptOut: map[string]bool{}, perms: map[string]fs.FileMode{},
			}
			m.plain("mkdir dir; echo 0 >a; echo 0 >dir/c")
			m.compare()
			often := []func() string{m.fileCall, m.fileCall, m.command, m.command, m.ignore, m.goBack, m.goBack}
			steps := slices.Concat(often, often, []func() string{m.fork, m.suspend, m.kill, m.backUp})
			for n := 0; n < 80 && !t.Failed(); n++ {
				t.Log(pick(m, steps)())
				m.compare()
			}
		})
	}
}

func pick[T any](m *model, from []T) T { return from[m.random.IntN(len(from))] }

func (m *model) plain(script string) string { return Sh(m.t, m.dir, "umask 022; "+script) }

func (m *model) both(script string) string {
	m.plain(script)
	m.sh("umask 022; " + script)
	return script
}

func (m *model) fileCall() string {
	file, to, content := pick(m, modelFiles), pick(m, modelFiles), fmt.Sprintln(m.random.IntN(100))
	disk := ReadTree(m.t, m.dir)
	script := fmt.Sprintf("mkdir -p $(dirname %s); printf %q >%[1]s", file, content)
	switch choice := m.random.IntN(4); {
	case choice == 0 && disk[file] != "":
		script = "rm " + file
		must[workspace.Written](m.t)(m.Remove(m.t.Context(), file))
	case choice == 1 && disk[file] != "" && disk[to] == "":
		script = fmt.Sprintf("mkdir -p $(dirname %s); mv %s %[1]s", to, file)
		must[workspace.Written](m.t)(m.Move(m.t.Context(), file, to))
	default:
		m.write(file, content)
	}
	m.plain(script)
	return "a file call: " + script
}

func (m *model) command() string {
	var script []string
	for range 1 + m.random.IntN(3) {
		script = append(script, fmt.Sprintf("f=%s; %s", pick(m, modelFiles), pick(m, []string{
			"mkdir -p $(dirname $f); echo more >>$f", "mkdir -p $(dirname $f); echo new >$f", "rm -f $f", "rm -rf ${f%%/*}",
			"test ! -e $f || chmod 600 $f", "test ! -e $f || chmod 644 $f",
		})))
	}
	return m.both(strings.Join(script, "; "))
}

func (m *model) ignore() string {
	return m.both(pick(m, []string{"rm -f .gitignore", "echo '" + pick(m, modelRules) + "' >.gitignore", "echo '" + pick(m, modelRules) + "' >>.gitignore"}))
}

func (m *model) goBack() string {
	log := m.log()
	id := pick(m, log).ID
	target, disk := m.commits[id], ReadTree(m.t, m.dir)
	_, err := m.Restore(m.t.Context(), id)
	for file := range target {
		if disk[file] != "" && m.head[file] == "" {
			Contains(m.t, fmt.Sprint(err), "would destroy")
			return "a restore over " + file
		}
	}
	equal(m.t, err, nil)
	for file := range disk {
		if m.head[file] == "" {
			m.keptOut[file] = true
		} else if target[file] == "" {
			m.plain("rm " + file)
		}
	}
	for file, content := range target {
		if content != m.head[file] {
			m.plain(fmt.Sprintf("mkdir -p $(dirname %s); printf %q >%[1]s; chmod %[3]o %[1]s", file, content, m.perms[file]))
		}
	}
	m.head = maps.Clone(target)
	return fmt.Sprint("a restore to ", target)
}

func (m *model) fork() string {
	parent := m.space
	made := must[workspace.Workspace](m.t)(m.Fork(m.t.Context(), workspace.Fork{}))
	m.space = &space{m.server.Client(AdminToken).Workspace(made.ID, ""), m.t, m.server, made.ID}
	parent.sh("rm -rf ./*")
	equal(m.t, parent.Delete(m.t.Context()), nil)
	return "a fork"
}

func (m *model) suspend() string {
	equal(m.t, m.Suspend(m.t.Context()), nil)
	return "a suspension"
}

func (m *model) kill() string {
	m.server.Stop(syscall.SIGKILL)
	m.server = m.server.Restart()
	return "a kill"
}

func (m *model) backUp() string {
	file, next := filepath.Join(TempDir(m.t), "backup"), NewUser(m.t)
	m.server.Host.Must("backup", file)
	m.server.Stop(syscall.SIGTERM)
	next.Must("restore", file)
	m.space = m.on(next.Home)
	return "a backup, restored elsewhere"
}

// record is the model's commit.
func (m *model) record() {
	disk, head := ReadTree(m.t, m.dir), Files{}
	ignored := func(file string) bool {
		rules := disk[".gitignore"]
		return strings.Contains(rules, "*.log") && strings.HasSuffix(file, ".log") || strings.Contains(rules, "out/") && strings.HasPrefix(file, "out/")
	}
	maps.DeleteFunc(m.keptOut, func(file string, _ bool) bool { return disk[file] == "" || ignored(file) })
	for file, content := range disk {
		if m.head[file] != "" || !ignored(file) && !m.keptOut[file] {
			head[file] = content
			m.perms[file] = must[fs.FileInfo](m.t)(os.Stat(filepath.Join(m.dir, file))).Mode().Perm()
		}
	}
	m.head = head
}

func (m *model) compare() {
	m.record()
	equal(m.t, m.sh(listing), m.plain(listing))
	var want strings.Builder
	for _, file := range slices.Sorted(maps.Keys(m.head)) {
		want.WriteString(file + ": " + m.head[file])
	}
	equal(m.t, m.sh(`cd .state; for f in $(git ls-tree -r --name-only HEAD); do printf '%s: ' $f; git show HEAD:$f; done`), strings.TrimSpace(want.String()))
	for _, c := range m.log() {
		if _, known := m.commits[c.ID]; !known {
			m.commits[c.ID] = m.head
		}
	}
}

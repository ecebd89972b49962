package suite

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"math"
	"os"
	"path"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/kballard/go-shellquote"
	"github.com/pelletier/go-toml/v2"

	"github.com/drydock/drydock/internal/base/bounded/manifests"
	"github.com/drydock/drydock/internal/base/dockerfile"
	"github.com/drydock/drydock/internal/base/input"
	"github.com/drydock/drydock/internal/base/lazyregexp"
	"github.com/drydock/drydock/internal/base/tree"
	"github.com/drydock/drydock/pkg/order"
)

// task is what Drydock uses of a Harbor task.toml.
type task struct {
	Metadata        map[string]any
	Artifacts       []any
	Agent, Solution phase
	Steps           []any
	Environment     environment
	Verifier        struct {
		phase
		Mode        string `toml:"environment_mode"`
		Environment *environment
		Collect     []struct{ Command string }
	}
}

type environment struct {
	phase
	BuildTimeout    float64 `toml:"build_timeout_sec"`
	Image           string  `toml:"docker_image"`
	Workdir, OS     string
	CPUs, GPUs      float64
	Memory, Storage string
	MemoryMB        int64 `toml:"memory_mb"`
	StorageMB       int64 `toml:"storage_mb"`
	Servers         []any `toml:"mcp_servers"`
	AllowInternet   *bool `toml:"allow_internet"`
}

type phase struct {
	Timeout     float64 `toml:"timeout_sec"`
	Env         map[string]string
	User        any
	NetworkMode string   `toml:"network_mode"`
	Hosts       []string `toml:"allowed_hosts"`
}

// harborWorkdir links to the image's working directory, which only the engine knows: it may be a base image's.
const harborWorkdir = "/.workdir"

// harborImage ends a task's Dockerfile. A sandbox's /workspace starts empty, so the image's is set aside. Its root
// cannot switch users or enter their directories, so apt is to download as root. Nor can it chown, which tar
// would fail on when an installer, such as uv's, unpacks what it has downloaded.
const harborImage = `
USER root
ENV TAR_OPTIONS=--no-same-owner
RUN mkdir -p /tests /solution /logs/verifier /logs/agent /logs/artifacts /.workspace && chmod 777 /tests /solution /logs /logs/* && \
    ln -s "$(pwd)" ` + harborWorkdir + ` && \
    if [ -d /workspace ]; then cp -a /workspace/. /.workspace/; fi && \
    if [ -d /etc/apt/apt.conf.d ]; then echo 'APT::Sandbox::User "root";' >/etc/apt/apt.conf.d/99drydock; \
    rm -rf /var/lib/apt/lists/partial /var/lib/apt/lists/auxfiles /var/cache/apt/archives/partial; fi
`

// harborCheck empties what an agent may have prepared, and runs the tests, which wait in the directory %[1]s.
const harborCheck = `export HOME="$(eval echo ~"$USER")" %[2]s
for dir in /tests /logs/verifier; do
  if [ -L $dir ]; then rm $dir; fi
  mkdir -p $dir; chmod -R u+rwx $dir 2>/dev/null; rm -rf $dir/* $dir/.[!.]* $dir/..?*
  [ -z "$(ls -A $dir)" ] || exit 1
done
cp -R /home/agent/%[1]s/. /tests/ && chmod +x /tests/test.sh && /tests/test.sh
cp -R /logs/verifier "$DRYDOCK_ARTIFACT_DIR/"`

// harborCheckApart runs the tests in a separate verifier, whose image has them. One that has none gets those in the directory %[1]s.
const harborCheckApart = `export HOME="$(eval echo ~"$USER")" %[2]s
rm -rf /logs/verifier/* /logs/verifier/.[!.]*
[ -e /tests/test.sh ] || cp -R /home/agent/%[1]s/. /tests/
chmod +x /tests/test.sh 2>/dev/null; /tests/test.sh
cp -R /logs/verifier "$DRYDOCK_ARTIFACT_DIR/"`

var restoreWorkspace = order.Shell("cp -R /.workspace/. /workspace/")

const harborOracle = `export HOME="$(eval echo ~"$USER")" %s
cp -R ` + order.GivenDir + `/. /solution/ && chmod +x /solution/solve.sh && /solution/solve.sh`

var (
	hostVariable = lazyregexp.New(`^\$\{(\w+)(:-(.*))?\}$`)
	// canary marks a task's files so that they can be kept out of training data. It is no part of the task.
	canary = lazyregexp.New(`(?i)\A(?:[ \t]*(?:<!--.*canary.*-->|#.*canary.*)\s*\n)+`)
)

func (l *loader) harbor(field string, e Entry) {
	top := l.directory(field+".harbor", e.Harbor)
	if top == "" {
		return
	}
	isTask := func(dir string) bool {
		_, err := os.Stat(filepath.Join(dir, "task.toml"))
		return err == nil
	}
	dirs := []string{top}
	entries, _ := os.ReadDir(top)
	if !isTask(top) {
		for _, entry := range entries {
			dirs = append(dirs, filepath.Join(top, entry.Name()))
		}
	}
	if dirs = slices.DeleteFunc(dirs, func(dir string) bool { return !isTask(dir) }); len(dirs) == 0 {
		l.ps.Add(field+".harbor", "neither %s nor a directory in it has a task.toml", top)
	}
	for _, dir := range dirs {
		if slices.ContainsFunc(e.Except, func(glob string) bool { return matches(glob, filepath.Base(dir)) }) {
			continue
		}
		if err := l.harborTask(field, e, Real(dir)); err != nil {
			l.ps.Add(field+".harbor", "%v; to leave the task out, write except: [%s]", err, filepath.Base(dir))
		}
	}
}

// checkLinksStayInside refuses a task with a link that leads out of it. A task is a stranger's, and its files go into a sandbox.
func checkLinksStayInside(dir string) error {
	return filepath.WalkDir(dir, func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type() == fs.ModeSymlink && !order.Below(Real(name), dir) {
			return fmt.Errorf("%s links to a file outside the task; if that is meant, put a copy in its place", name)
		}
		return err
	})
}

func readText(name ...string) (string, error) {
	data, err := input.ReadFile(filepath.Join(name...))
	return strings.TrimPrefix(string(data), "\ufeff"), err
}

func (l *loader) harborTask(field string, e Entry, dir string) error {
	if err := checkLinksStayInside(dir); err != nil {
		return err
	}
	var t task
	text, err := readText(dir, "task.toml")
	if err == nil {
		err = manifests.TOML([]byte(text), &t)
	}
	if bad, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ := bad.Position()
		return fmt.Errorf("task.toml:%d: %w", line, err)
	} else if err != nil {
		return fmt.Errorf("task.toml: %w", err)
	}
	if err := t.checkSupported(dir); err != nil {
		return err
	}
	env, testEnv := t.Environment, t.verifierEnvironment()
	instruction, err := readText(dir, "instruction.md")
	if err != nil {
		return err
	}
	if _, err := os.Stat(filepath.Join(dir, "tests", "test.sh")); err != nil && !t.separate() {
		return err
	}
	o := order.Order{TaskPrompt: canary().ReplaceAllString(instruction, ""), Setup: []order.Command{}, Services: []order.Service{}}
	if err := l.harborSandbox(field, &o, t, dir, e); err != nil {
		return err
	}
	script, testVariables := harborCheck, map[string]string{}
	if t.separate() {
		if o.InPlace.Apart, err = l.harborApart(field, t, dir, o.Sandbox.Container); err != nil {
			return err
		}
		script, o.InPlace.KeepRunning = harborCheckApart, len(t.Verifier.Collect) > 0 // Those ask the agent's servers.
		maps.Copy(testVariables, testEnv.Env)
	}
	maps.Copy(testVariables, t.Verifier.Env)
	if given := e.InPlace; given != nil {
		o.InPlace.KeepRunning, o.InPlace.Dir = o.InPlace.KeepRunning || given.KeepRunning, cmp.Or(given.Dir, o.InPlace.Dir)
		o.InPlace.AgentTimeout, o.InPlace.CheckTimeout = cmp.Or(given.AgentTimeout, o.InPlace.AgentTimeout), cmp.Or(given.CheckTimeout, o.InPlace.CheckTimeout)
	}
	o.Limits.Duration = seconds(env.BuildTimeout, 600) + o.InPlace.AgentTimeout + o.InPlace.CheckTimeout + seconds(0, 120)
	if t.separate() {
		o.Limits.Duration += seconds(testEnv.BuildTimeout, 600)
	}
	if o.Network, err = env.network(t.Agent, e.Network); err != nil {
		return err
	}
	o.InPlace.CheckNetwork = new(order.Network)
	if *o.InPlace.CheckNetwork, err = testEnv.network(t.Verifier.phase, e.Network); err != nil {
		return err
	}
	o.Overrides.Env = l.variables(field, env.Env, e.Overrides.Env)

	// An agent cannot know this name, and so cannot have put anything there.
	var tests []order.File
	if _, err := os.Stat(filepath.Join(dir, "tests")); err == nil {
		tests = l.attach(field, filepath.Join(dir, "tests"), "")
	}
	waiting := fmt.Sprintf(".tests-%.12x", sha256.Sum256(fmt.Append(nil, tests)))
	for i := range tests {
		tests[i].Path = order.HomePrefix + path.Join(waiting, tests[i].Path)
	}
	command := order.Shell(fmt.Sprintf(script, waiting, exports(l.variables(field, testVariables, e.Overrides.Env))))
	c := Case{ID: filepath.Base(dir), Tags: t.tags(), harbor: true}
	if _, err := os.Stat(filepath.Join(dir, "solution", "solve.sh")); err == nil {
		c.SolutionFiles = l.attach(field, filepath.Join(dir, "solution"), "")
		c.Solution = order.Shell(fmt.Sprintf(harborOracle, exports(l.variables(field, t.Solution.Env, e.Overrides.Env))))
	}
	f := e.Fields
	f.InPlace, f.Network, f.Checks = nil, order.Network{}, slices.Concat([]order.Check{{Name: "reward", Command: command, Files: tests, Reward: true}}, f.Checks)
	fillDefaults(reflect.ValueOf(&f.Order).Elem(), reflect.ValueOf(o))
	l.add(field, f, c)
	return nil
}

func (t task) checkSupported(dir string) error {
	for prefix, env := range map[string]environment{"environment": t.Environment, "verifier.environment": t.verifierEnvironment()} {
		if prefix != "environment" && t.Verifier.Environment == nil {
			continue
		}
		for name, n := range map[string]float64{
			"agent.timeout_sec": t.Agent.Timeout, "verifier.timeout_sec": t.Verifier.Timeout, prefix + ".build_timeout_sec": env.BuildTimeout,
			prefix + ".cpus": env.CPUs, prefix + ".memory_mb": float64(env.MemoryMB), prefix + ".storage_mb": float64(env.StorageMB),
		} {
			if math.IsNaN(n) || n < 0 || n > 1e8 {
				return fmt.Errorf("task.toml: %s is %g, which is out of range", name, n)
			}
		}
		composed := tree.Exists(filepath.Join(dir, "environment", "docker-compose.yaml")) || t.separate() && tree.Exists(filepath.Join(dir, "tests", "docker-compose.yaml"))
		if composed || env.GPUs > 0 || len(t.Steps)+len(env.Servers) > 0 || strings.EqualFold(env.OS, "windows") {
			return errors.New("only plain Linux containers are supported: no Compose file, GPU, steps or MCP servers")
		}
	}
	return nil
}

func seconds(n, fallback float64) order.Duration {
	return order.Duration(cmp.Or(math.Ceil(n), fallback) * float64(time.Second))
}

func (l *loader) harborSandbox(field string, o *order.Order, t task, dir string, e Entry) error {
	env := t.Environment
	text, err := readText(dir, "environment", "Dockerfile")
	user, entrypoint := lastStage(text)
	switch {
	// Harbor runs it once. Here it would start again before the tests, and might undo the agent's work.
	case entrypoint && e.Sandbox.Entrypoint.IsZero():
		return errors.New(`its Dockerfile's ENTRYPOINT does not run here; name what should as sandbox.entrypoint, or "true" for nothing`)
	case env.Image != "" && (!e.Build || err != nil):
		text = "FROM " + env.Image
	case err != nil:
		return err
	default:
		o.Sandbox.Context = l.attach(field, filepath.Join(dir, "environment"), "")
	}
	if t.Agent.User != nil {
		user = fmt.Sprint(t.Agent.User)
	}
	o.Sandbox.Dockerfile, o.Sandbox.User = text+harborImage, user
	o.Overrides.InitCommands = []order.Command{restoreWorkspace}
	o.InPlace = &order.InPlace{Dir: cmp.Or(env.Workdir, harborWorkdir), AgentTimeout: seconds(t.Agent.Timeout, 3600), CheckTimeout: seconds(t.Verifier.Timeout, 600)}
	for _, env := range []environment{env, t.verifierEnvironment()} { // An order has one size for all its sandboxes.
		limits, err := env.limits()
		if err != nil {
			return err
		}
		o.Limits.CPU, o.Limits.Memory, o.Limits.Disk = max(o.Limits.CPU, limits.CPU), max(o.Limits.Memory, limits.Memory), max(o.Limits.Disk, limits.Disk)
	}
	return nil
}

func (env environment) limits() (order.Limits, error) {
	limits := order.Limits{CPU: order.Cores(env.CPUs), Memory: order.Size(env.MemoryMB << 20), Disk: order.Size(env.StorageMB << 20)}
	for size, text := range map[*order.Size]string{&limits.Memory: env.Memory, &limits.Disk: env.Storage} {
		if text != "" { // Harbor's 2G is 2048 MiB.
			if err := size.UnmarshalText([]byte(strings.TrimRight(strings.ToUpper(text), "IB") + "i")); err != nil {
				return limits, fmt.Errorf("task.toml: %w", err)
			}
		}
	}
	return limits, nil
}

// lastStage returns whom a Dockerfile's last stage ends as, and whether it sets an entrypoint.
func lastStage(text string) (user string, entrypoint bool) {
	file, _ := dockerfile.Parse(text) // The build says what is wrong with it.
	user = "root"
	for _, in := range file.Instructions {
		switch {
		case in.Verb == "FROM":
			user, entrypoint = "root", false
		case in.Verb == "ENTRYPOINT":
			entrypoint = len(in.Args) > 0
		case in.Verb == "USER" && len(strings.Fields(in.Text)) == 1:
			user = strings.Trim(in.Text, `"`)
		}
	}
	return user, entrypoint
}

// variables fills in a task's ${NAME} from the suite, and never from this machine: a task is a stranger's.
func (l *loader) variables(field string, env, given map[string]string) map[string]string {
	env = maps.Clone(env)
	for name, value := range env {
		if m := hostVariable().FindStringSubmatch(value); m != nil {
			env[name] = cmp.Or(given[m[1]], m[3])
			if given[m[1]] == "" && m[2] == "" {
				l.ps.Add(field+".overrides.env", "a task needs %s; set it here", m[1])
			}
		}
	}
	return env
}

func exports(env map[string]string) string {
	var words []string
	for _, name := range slices.Sorted(maps.Keys(env)) {
		words = append(words, name+"="+env[name])
	}
	return shellquote.Join(words...)
}

func (t task) tags() (tags []string) {
	listed, _ := t.Metadata["tags"].([]any)
	for _, tag := range append(listed, t.Metadata["category"], t.Metadata["difficulty"]) {
		if text, ok := tag.(string); ok {
			tags = append(tags, text)
		}
	}
	return tags
}

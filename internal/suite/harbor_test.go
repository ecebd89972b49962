package suite

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	dockerfiles "github.com/drydock/drydock/internal/base/dockerfile"
)

func loadTask(t testing.TB, toml string) (*Plan, error) {
	return load(t, runners+"cases: [{harbor: t}]", "t/instruction.md", "Go.", "t/tests/test.sh", "", "t/environment/Dockerfile", "FROM x", "t/task.toml", toml)
}

func TestAHarborTaskGetsNothingOfThisMachine(t *testing.T) {
	if _, err := loadTask(t, "[environment]\nenv = {KEY = \"${HOME}\"}"); err == nil || !strings.Contains(err.Error(), "a task needs HOME") {
		t.Error(err)
	}
	p, err := loadTask(t, "")
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		name, target string
		refused      bool
	}{{"inside", "../instruction.md", false}, {"outside", p.Path, true}} {
		if err := os.Symlink(c.target, filepath.Join(filepath.Dir(p.Path), "t", "environment", c.name)); err != nil {
			t.Fatal(err)
		}
		if _, err := Load(p.Path); (err != nil) != c.refused || c.refused && !strings.Contains(err.Error(), "outside the task") {
			t.Errorf("with a link to %s: %v", c.target, err)
		}
	}
}

func TestAHarborTaskThatCannotRunIsLeftOutByName(t *testing.T) {
	files := []string{"t/gpu/task.toml", "[environment]\ngpus = 1", "t/ok/task.toml", "[environment]\ndocker_image = 'x'", "t/ok/instruction.md", "Go.", "t/ok/tests/test.sh", ""}
	if _, err := load(t, runners+"cases: [{harbor: t}]", files...); err == nil || !strings.Contains(err.Error(), "except: [gpu]") {
		t.Error(err)
	}
	if p, err := load(t, runners+"cases: [{harbor: t, except: [g*]}]", files...); err != nil || len(p.Cases) != 1 {
		t.Error(err)
	}
}

func TestAHarborTasksEntrypointIsNotDroppedInSilence(t *testing.T) {
	files := []string{"t/task.toml", "", "t/instruction.md", "Go.", "t/tests/test.sh", "", "t/environment/Dockerfile", "FROM x\nENTRYPOINT [\"/serve\"]\n"}
	if _, err := load(t, runners+"cases: [{harbor: t}]", files...); err == nil || !strings.Contains(err.Error(), "sandbox.entrypoint") {
		t.Error(err)
	}
	if p, err := load(t, runners+"cases: [{harbor: t, sandbox: {entrypoint: /serve}}]", files...); err != nil || p.Cases[0].Order.Sandbox.Entrypoint.String() != "/serve" {
		t.Error(err)
	}
}

func TestHarborSizes(t *testing.T) {
	for _, size := range []string{`memory = "2G"`, `memory = "2gb"`, `memory = "2048M"`, `memory = "2Gi"`, `memory_mb = 2048`} {
		if p, err := loadTask(t, "\ufeff[environment]\r\n"+size+"\r\n"); err != nil || p.Cases[0].Order.Limits.Memory != 2<<30 {
			t.Errorf("%s: %v", size, err)
		}
	}
}

func TestWhatEachPhaseOfAHarborTaskReaches(t *testing.T) {
	for toml, want := range map[string]string{
		"":                                      "true [] true []",
		"[environment]\nallow_internet = true":  "true [] true []",
		"[environment]\nallow_internet = false": "false [] false []",
		"[environment]\nnetwork_mode = 'no-network'\n[verifier]\nnetwork_mode = 'public'":                                "false [] true []",
		"[agent]\nnetwork_mode = 'allowlist'\nallowed_hosts = ['a.example']":                                             "false [a.example] true []",
		"[environment]\nnetwork_mode = 'allowlist'\nallowed_hosts = ['a.example']\n[agent]\nnetwork_mode = 'no-network'": "false [] false [a.example]",
		"[verifier.environment]\nallow_internet = false":                                                                 "true [] false []",
	} {
		p, err := loadTask(t, toml)
		if err != nil {
			t.Fatal(err)
		}
		agent, tests := p.Cases[0].Order.Network, p.Cases[0].Order.InPlace.CheckNetwork
		if got := fmt.Sprint(agent.Public, agent.Allow, tests.Public, tests.Allow); got != want {
			t.Errorf("%q: %s", toml, got)
		}
	}
	if _, err := loadTask(t, "[environment]\nnetwork_mode = 'none'"); err == nil || !strings.Contains(err.Error(), "network_mode") {
		t.Error(err)
	}
}

func TestASeparateVerifiersImage(t *testing.T) {
	files := []string{"t/instruction.md", "Go.", "t/tests/test.sh", "", "t/environment/Dockerfile", "FROM agents", "t/task.toml"}
	built := []string{"t/tests/Dockerfile", "FROM built"}
	for _, c := range []struct {
		toml string
		more []string
		want string
	}{
		{"[verifier.environment]\ndocker_image = 'named'", built, "FROM named"},
		{"[verifier.environment]", built, "FROM built"},
		{"[verifier]\nenvironment_mode = 'separate'\n[environment]\ndocker_image = 'ready'", built, "FROM built"},
		{"[verifier]\nenvironment_mode = 'separate'", nil, "FROM agents"},
	} {
		p, err := load(t, runners+"cases: [{harbor: t}]", slices.Concat(files, []string{c.toml}, c.more)...)
		if err != nil || !strings.HasPrefix(p.Cases[0].Order.InPlace.Apart.Sandbox.Dockerfile, c.want+"\n") {
			t.Errorf("%q: %v", c.toml, err)
		}
	}
}

func FuzzHarborTask(f *testing.F) {
	f.Add("[metadata]\ntags = ['a', 1]\n[agent]\ntimeout_sec = 1e9\nuser = 7\n[verifier]\nenv = {A = '${B:-c}'}\n[environment]\nmemory = '2G'\ncpus = 0.5\n")
	f.Add("[verifier]\ntimeout_sec = nan\n[environment]\ncpus = inf\nstorage_mb = 9223372036854775807\n")
	f.Fuzz(func(t *testing.T, toml string) {
		p, err := loadTask(t, toml)
		if err != nil {
			return
		}
		if o := p.Order(p.Cases[0], "r"); o.InPlace == nil || o.InPlace.AgentTimeout <= 0 || o.InPlace.CheckTimeout <= 0 || !o.Checks[0].Reward {
			t.Errorf("%s", o.JSON())
		}
	})
}

func FuzzLastStage(f *testing.F) {
	f.Add("FROM a\nUSER u\nFROM b\nRUN a \\\n user b\n")
	f.Fuzz(func(t *testing.T, dockerfile string) {
		if file, err := dockerfiles.Parse(dockerfile + "\n\nFROM c\n"); err != nil || file.Escape != '\\' || file.Instructions[len(file.Instructions)-1].Text != "c" {
			t.Skip("to Docker, what follows this text is not a new stage")
		}
		first, entrypoint := lastStage(dockerfile + "\n\nFROM c\n")
		if second, _ := lastStage(dockerfile + "\n\nuser app\nRUN a \\\n user b\n"); first != "root" || entrypoint || second != "app" {
			t.Errorf("%s with an entrypoint: %t, then %s", first, entrypoint, second)
		}
	})
}

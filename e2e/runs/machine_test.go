package runs_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	. "github.com/drydock/drydock/e2e/harness"
	"github.com/drydock/drydock/internal/testkit/need"
	"github.com/drydock/drydock/pkg/run"
)

func TestGlobalInstalls(t *testing.T) {
	for program, c := range map[string]struct {
		files        Files
		setup, check string
	}{
		"npm": {
			Files{"hi/package.json": `{"name": "hi", "version": "1.0.0", "bin": "hi.js"}`, "hi/hi.js": "#!/usr/bin/env node\nconsole.log('hello')\n"},
			"npm pack --offline --pack-destination /tmp ./hi && npm install -g --offline --no-audit /tmp/hi-1.0.0.tgz", "hi | grep hello",
		},
		"corepack": {Files{"a": ""}, "corepack enable", `case $(command -v pnpm) in "$HOME"/*) ;; *) false ;; esac`},
		"pip": {
			Files{
				"w/hi.py": "def main(): print('hello')\n", "w/hi-1.dist-info/entry_points.txt": "[console_scripts]\nhi = hi:main\n", "w/hi-1.dist-info/RECORD": "",
				"w/hi-1.dist-info/METADATA": "Metadata-Version: 2.1\nName: hi\nVersion: 1\n", "w/hi-1.dist-info/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
			},
			"cd w && python3 -m zipfile -c /tmp/hi-1-py3-none-any.whl * && pip install --no-index /tmp/*.whl", "hi | grep hello",
		},
		"gem": {
			Files{"bin/hi": "puts 'hello'\n", "hi.gemspec": `Gem::Specification.new("hi", "1") { |s| s.summary = "hi"; s.authors = ["a"]; s.executables = ["hi"] }`},
			"gem build hi.gemspec -o /tmp/hi.gem && gem install --local /tmp/hi.gem", "hi | grep hello",
		},
	} {
		t.Run(program, func(t *testing.T) {
			need.Program(t, program)
			NewUser(t).Run(Script(Repo(t, c.files), "echo 1 >note", Order{"setup": []string{c.setup}, "checks": Checks(c.check)})).Want(run.Passed, "")
		})
	}
}

func TestGitHasAnIdentityThatGivesWay(t *testing.T) {
	const author = `git commit -q --allow-empty -m x && git log -1 --format=%an >>/workspace/a`
	r := NewUser(t).Run(Script(Repo(t, Files{"a": ""}), "git init -q /tmp/new; cd /tmp/new; "+author+"; git config --global user.name Own; "+author)).Want(run.Passed, "")
	Contains(t, r.Files()["changes.patch"], "+Drydock\n+Own\n")
}

func TestLFSPullInSetup(t *testing.T) {
	need.Program(t, "git-lfs")
	repo := Repo(t, Files{"a": ""})
	Sh(t, repo, `git lfs install --local && git lfs track '*.dat' && printf 'a\0b' | tee x.dat >twin.dat`)
	Commit(t, repo, Files{"b": ""})
	r := NewUser(t).Run(Script(repo, "echo 1 >a", Order{
		"setup": []string{"git lfs install", "git lfs pull"}, "checks": Checks(`test $(cat x.dat twin.dat | wc -c) = 6 && git lfs fsck --objects`),
	})).Want(run.Passed, "")
	Lacks(t, r.Files()["changes.patch"], ".dat")
}

func TestRuntimesSeeTheLimits(t *testing.T) {
	need.Program(t, "java")
	const source = `class A { public static void main(String[] a) { var r = Runtime.getRuntime(); System.out.println((r.maxMemory() <= 256 << 20) + " " + r.availableProcessors()); } }`
	o := Script(Repo(t, Files{"A.java": source}), "java A.java >usual; java -Xmx400m A.java >own", Order{"limits": Order{"cpu": 1, "memory": "512Mi"}})
	Contains(t, NewUser(t).Run(o).Want(run.Passed, "").Files()["changes.patch"], "+true 1\n", "+false 1\n")
}

func TestMirrorOnLocalhost(t *testing.T) {
	need.Program(t, "curl")
	mirror := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		user, password, _ := r.BasicAuth()
		if user != "me" || password != "mirror-password" {
			http.Error(w, "who?", http.StatusUnauthorized)
			return
		}
		_, _ = w.Write([]byte("from the mirror\n"))
	}))
	defer mirror.Close()
	for _, host := range []string{"localhost", "127.0.0.1"} {
		u := NewUser(t)
		u.Env = append(u.Env, "PIP_INDEX_URL="+strings.Replace(mirror.URL, "127.0.0.1", "me:mirror-password@"+host, 1)+"/simple")
		const script = `index=$PIP_INDEX_URL; curl -s $index/x >a; curl -s -d upload $index/x >>a; echo $index >>a`
		patch := u.Run(Script(Repo(t, Files{"a": ""}), script)).Want(run.Passed, "").Files()["changes.patch"]
		Contains(t, patch, "+from the mirror", "the host is open to downloads only")
		Lacks(t, patch, "mirror-password")
	}
}

func TestTheCgroupCanBeReadAndNotWritten(t *testing.T) {
	u := NewUser(t)
	if !strings.Contains(u.Drydock("doctor").Stdout, "memory limit enforced by cgroup") {
		need.Missing(t, "a cgroup for memory")
	}
	const script = `limit=$(find /sys/fs/cgroup -name memory.max -o -name memory.limit_in_bytes); cat $limit >a; ! echo 1000000000 >$limit`
	Contains(t, u.Run(Script(Repo(t, Files{"a": ""}), script, Order{"limits": Order{"memory": "512Mi"}})).Want(run.Passed, "").Files()["changes.patch"], "+536870912\n")
}

package bench_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/drydock/drydock/e2e/harness"
	"github.com/drydock/drydock/internal/git/gittest"
	"github.com/drydock/drydock/internal/testkit/need"
)

// The trees are real code, and each has a made-up history of 100 small commits.
var trees = map[string]string{
	"1k":  `cp -r "$(go env GOROOT)/src/crypto/." .`,
	"10k": `cp -r "$(go env GOROOT)/src/." .`,
	"10k+npm": `cp -r "$(go env GOROOT)/src/." .; echo node_modules >.gitignore; echo '{"name": "bench", "private": true}' >package.json
		npm install --package-lock-only --save-exact typescript@5.6.3 eslint@8.57.1 jest@29.7.0 webpack@5.96.1 @babel/preset-env@7.26.0 date-fns@3.6.0 rxjs@7.8.1 lodash@4.17.21 core-js@3.39.0`,
	"100k": `tar -xf /usr/src/linux-source-*.tar.xz --strip-components=1; rm .gitignore; mkdir go; cp -r "$(go env GOROOT)/src" "$(go env GOROOT)/test" go; cp -r "$(go env GOROOT)/src" go/again`,
}

const edit = "echo more >>NOTES"

// project is one of the trees, in a repository of the benchmark's own that is served on loopback.
type project struct {
	b         *testing.B
	dir, url  string
	installs  bool
	allowance string // The setting that lets a server reach it.
}

// hostTree keeps the repository in the user's cache directory, since the largest takes minutes to make.
func hostTree(b *testing.B, name string) *project {
	cache, err := os.UserCacheDir()
	if err != nil {
		b.Fatal(err)
	}
	made := filepath.Join(cache, "drydock-bench", name+".git")
	if _, err := os.Stat(made); err != nil {
		if found, _ := filepath.Glob("/usr/src/linux-source-*.tar.xz"); name == "100k" && found == nil {
			need.Missing(b, "Debian's linux-source package")
		}
		Sh(b, TempDir(b), trees[name]+`
			git init -q -b main; git add -Af; git commit -qm Start
			for i in $(seq 99); do echo $i >>NOTES; git add NOTES; git commit -qm Note; done
			git repack -adq --window=0; mkdir -p "$(dirname "$1")"; rm -rf "$1.new"; git clone -q --bare . "$1.new"; mv "$1.new" "$1"`, made)
	}
	root := b.TempDir()
	Sh(b, root, `git clone -q --bare "$1" repo.git; sync`, made)
	url := gittest.Serve(b, gittest.Handler(b, root))
	p := &project{b: b, dir: filepath.Join(root, "repo.git"), url: url + "/repo.git", installs: strings.HasSuffix(name, "npm"), allowance: "DRYDOCK_ALLOW_PRIVATE=" + strings.TrimPrefix(url, "http://")}
	b.Logf("%s has %s files", name, Sh(b, p.dir, "git ls-tree -r main | wc -l"))
	return p
}

func (p *project) order() Order {
	setup := []string{}
	if p.installs {
		setup = []string{"npm ci"}
	}
	return Script("", edit, Order{"workspaceSource": Order{"type": "git", "repository": p.url}, "setup": setup})
}

// commit adds one that changes one file.
func (p *project) commit() {
	Sh(p.b, p.dir, `export GIT_INDEX_FILE=next; git read-tree main
		git update-index --cacheinfo "100644,$(git rev-parse main | git hash-object -w --stdin),NOTES"
		git update-ref refs/heads/main "$(git commit-tree -p main -m Next "$(git write-tree)")"`)
}

func (p *project) user(env ...string) *User {
	u := NewUser(p.b)
	u.Env = append([]string{p.allowance}, env...)
	return u
}

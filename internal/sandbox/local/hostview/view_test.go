package hostview

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/drydock/drydock/internal/sandbox/guest/jail"
)

// makeHome builds a home directory. "a -> b" is a symlink, "a: text" a script,
// and "~" stands for the home.
func makeHome(t *testing.T, files ...string) string {
	home, err := filepath.EvalSymlinks(t.TempDir())
	check(t, err)
	for _, file := range files {
		name, target, isLink := strings.Cut(strings.ReplaceAll(file, "~", home), " -> ")
		name, content, _ := strings.Cut(name, ": ")
		path := filepath.Join(home, name)
		check(t, os.MkdirAll(filepath.Dir(path), 0o755))
		mode := os.FileMode(0o755)
		if strings.Contains(name, "secret") {
			mode = 0o644
		}
		if isLink {
			check(t, os.Symlink(target, path))
		} else {
			check(t, os.WriteFile(path, []byte(content), mode))
		}
	}
	return home
}

func hostAt(home, path string) Host {
	env := map[string]string{"HOME": home, "PATH": strings.ReplaceAll(path, "~", home)}
	return Host{Getenv: func(name string) string { return env[name] }}
}

// shows reports whether a box sees the host's own file at path.
func shows(view View, path string) (shown bool) {
	for _, node := range view.Nodes {
		if within(path, node.Path) {
			shown = node.Kind == jail.Bind || node.Kind == jail.Symlink && node.Path == path
		}
	}
	return shown
}

func TestToolchainsShowAndTheirNeighboursDoNot(t *testing.T) {
	for _, c := range []struct {
		name, path, program string
		shown, hidden       []string
	}{
		{
			name: "nvm", path: "~/.nvm/versions/node/v22/bin",
			shown:  []string{".nvm/versions/node/v22/bin/node", ".nvm/versions/node/v22/lib/node_modules/npm/cli.js"},
			hidden: []string{".nvm/versions/node/v22/etc/npmrc", ".nvm/.npmrc", ".npmrc"},
		},
		{
			name: "an agent's own installer", program: ".agent/versions/2026.1.5/agent",
			shown:  []string{".agent/versions/2026.1.5/agent", ".agent/versions/2026.1.5/index.js"},
			hidden: []string{".agent/auth.json"},
		},
		{
			name: "a toolchain laid out like one", program: "node/versions/22.1.0/bin/node",
			shown:  []string{"node/versions/22.1.0/bin/node", "node/versions/22.1.0/lib/node_modules/npm/cli.js"},
			hidden: []string{"node/versions/22.1.0/etc/npmrc"},
		},
		{
			name: "rustup", path: "~/.cargo/bin",
			shown:  []string{".cargo/bin/cargo", ".rustup/toolchains/stable/bin/rustc", ".rustup/settings.toml"},
			hidden: []string{".cargo/credentials.toml", ".cargo/config.toml"},
		},
		{
			name: "pyenv", path: "~/.pyenv/shims",
			shown:  []string{".pyenv/shims/python", ".pyenv/versions/3.13/bin/python", ".pyenv/version"},
			hidden: []string{".pyenv/.git/config", ".pyenv/versions/3.13/pip.conf"},
		},
		{
			name: "conda", path: "~/conda/bin",
			shown:  []string{"conda/bin/python", "conda/lib/libz.so", "conda/ssl/cacert.pem"},
			hidden: []string{"conda/conda-meta/history", "conda/.condarc", "conda/envs/other/bin/x"},
		},
		{
			name: "sdkman", path: "~/.sdkman/candidates/maven/current/bin",
			shown:  []string{".sdkman/candidates/maven/3.9/bin/m2.conf", ".sdkman/candidates/maven/current -> 3.9"},
			hidden: []string{".sdkman/candidates/maven/3.9/conf/settings.xml", ".sdkman/etc/config"},
		},
		{
			name: "mise", path: "~/.local/share/mise/installs/node/22/bin",
			shown:  []string{".local/share/mise/installs/node/22/bin/node"},
			hidden: []string{".config/mise/config.toml", ".local/share/keyrings/login"},
		},
		{
			name: "links in ~/.local/bin", path: "~/.local/bin",
			shown: []string{
				".local/bin/poetry -> ~/.local/share/pipx/poetry/bin/poetry", ".local/share/pipx/poetry/bin/poetry",
				".local/share/pipx/poetry/pyvenv.cfg", ".local/share/pipx/poetry/lib/site.py",
				".local/bin/tool -> ../../project/tool", "project/tool", ".local/bin/key -> ~/.ssh/secret", ".local/bin/home -> ~",
			},
			hidden: []string{".local/lib/node_modules/x", ".local/share/keyrings/login", "project/.env", ".ssh/secret"},
		},
		{
			name: "a project's bin", path: "~/project/bin:~/go/bin",
			shown: []string{"project/bin/run", "go/bin/gopls"}, hidden: []string{"project/.env", "go/src/private/x.go"},
		},
		{
			name: "directories that are not for programs", path: ".:~:~/project:~/..:/:/tmp:",
			hidden: []string{"run", "project/run", "bin/x", "lib/node_modules/x"},
		},
		{
			name: "a home that looks like a prefix", path: "~/bin",
			shown: []string{"bin/x"}, hidden: []string{"lib/node_modules/x", "share/notes"},
		},
		{
			name: "an agent from npm", program: ".npm-global/bin/agent",
			shown: []string{
				".npm-global/bin/agent -> ../lib/node_modules/@maker/agent/cli.js",
				".npm-global/lib/node_modules/@maker/agent/cli.js", ".npm-global/lib/node_modules/dependency/index.js",
			},
			hidden: []string{".npm-global/etc/npmrc", ".npm-global/bin/other"},
		},
		{
			name: "an agent beside its credentials", program: ".agent/agent",
			shown: []string{".agent/agent: #!~/opt/lua", "opt/lua"}, hidden: []string{".agent/credentials.json", "opt/other"},
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			files := slices.Concat(c.shown, c.hidden)
			home := makeHome(t, files...)
			var programs []string
			if c.program != "" {
				programs = append(programs, filepath.Join(home, c.program))
			}
			view, err := hostAt(home, c.path).View(programs)
			check(t, err)
			for i, file := range files {
				name := strings.TrimSuffix(strings.Fields(file)[0], ":")
				if want := i < len(c.shown); shows(view, filepath.Join(home, name)) != want {
					t.Errorf("%s: shown should be %v", name, want)
				}
			}
		})
	}
}

func TestFingerprintFollowsUpgradesOnly(t *testing.T) {
	home := makeHome(t, "bin/node", ".pyenv/shims/python3", ".pyenv/version: 3.12")
	host := hostAt(home, "~/bin:~/.pyenv/shims")
	programs := []string{"go", "node", "python3"}
	for file, matters := range map[string]bool{"bin/node": true, ".pyenv/version": true, ".pyenv/shims/python3": false, "bin": false} {
		before := host.Fingerprint(programs)
		check(t, os.Chtimes(filepath.Join(home, file), time.Time{}, time.Unix(1, 0)))
		if changed := host.Fingerprint(programs) != before; changed != matters {
			t.Errorf("touching %s: changed is %v", file, changed)
		}
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

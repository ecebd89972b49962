package hostview

import (
	"path/filepath"
	"strings"
)

// store is where a tool that has no shims keeps versions of a language. A project may ask for any of them,
// so they are shown whether or not one is on PATH.
type store struct {
	listedIn string // The variable that names it in a box. The tool's own would have it install there.
	variable string // Overrides root.
	root     string // Relative to the home directory.
	below    string
}

var stores = []store{
	{"DRYDOCK_NODE_VERSIONS", "NVM_DIR", ".nvm", "versions/node"},
	{"DRYDOCK_NODE_VERSIONS", "FNM_DIR", ".local/share/fnm", "node-versions"},
	{"DRYDOCK_PYTHON_VERSIONS", "UV_PYTHON_INSTALL_DIR", ".local/share/uv/python", "."},
}

func (b *builder) storeDir(s store) string {
	root := b.managerDir(&manager{variable: s.variable, dir: s.root})
	if root == "" {
		return ""
	}
	return filepath.Join(root, s.below)
}

// addStores shows only what is an installation, since a variable can name any directory.
func (b *builder) addStores() {
	for _, s := range stores {
		dir, shown := b.storeDir(s), false
		if dir == "" || strings.Contains(dir, ":") {
			continue
		}
		for _, version := range append(glob(dir, "*/bin"), glob(dir, "*/installation/bin")...) {
			if e, ok := b.classifyPrefix(b.resolve(filepath.Dir(version), nil)); ok {
				b.reach(version)
				b.addParts(e)
				shown = true
			}
		}
		if shown {
			b.env[s.listedIn] = strings.TrimPrefix(b.env[s.listedIn]+":"+dir, ":")
		}
	}
}

// choices returns the variables by which a shell chooses among a manager's versions, as "pyenv shell" does.
func (m *manager) choices() (names []string) {
	switch prefix := strings.ToUpper(m.name); m.name {
	case "pyenv", "rbenv", "nodenv", "goenv":
		return []string{prefix + "_VERSION"}
	case "rustup":
		return []string{"RUSTUP_TOOLCHAIN"}
	case "asdf", "mise":
		for _, tool := range []string{"NODE", "NODEJS", "PYTHON", "RUBY", "GO", "GOLANG", "JAVA", "PHP", "ELIXIR", "ERLANG", "RUST", "DENO"} {
			names = append(names, prefix+"_"+tool+"_VERSION")
		}
	}
	return names
}

package ecosystem

import (
	"path"
	"slices"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/drydock/drydock/internal/base/bounded/manifests"
	"github.com/drydock/drydock/internal/base/lazyregexp"
	"github.com/drydock/drydock/internal/sandbox"
	"github.com/drydock/drydock/pkg/order"
)

func init() {
	register(&family{
		rank: 4, markers: []string{"Cargo.toml"}, sources: []string{".rs"}, beside: []string{"target"}, otherCaches: []string{".rustup"},
		members: cargoMembers, kept: cargoKept,
	}, &row{
		name: "cargo", caches: []string{".cargo/registry", ".cargo/git"},
		setup: func(p project) []string {
			return []string{p.either("Cargo.lock", "cargo fetch --locked", "cargo fetch")}
		},
		check: func(project) string { return "cargo test --workspace --no-fail-fast" },
		Traits: Traits{
			Manifests: []string{"Cargo.toml", ".cargo/config.toml", "rust-toolchain*"}, Locks: []string{"Cargo.lock"},
			Hosts:    []string{"crates.io", "index.crates.io", "static.crates.io", "static.rust-lang.org"},
			Programs: []string{"cargo"}, Builders: []string{"cargo"}, Publishers: []string{"cargo"},
			Installs:  []string{`cargo (fetch|install)`},
			Checks:    []string{`cargo( \+\S+)? (test|build|check|clippy|fmt|nextest)`},
			ToolFiles: []string{`\.cargo/config(\.toml)?$`},
		},
	})
}

var cargoVendor = lazyregexp.New(`\bdirectory\s*=\s*["']([^"'\n]+)["']`)

// cargoKept is dated so that Cargo, which goes by dates, compiles the repository's own crates again. rustc's incremental
// files, which go by content, make that quick. What their build scripts wrote is left out, and so are the final programs.
func cargoKept(f found, all []found) []ToolCache {
	target := ToolCache{Name: "Cargo's target directory", Root: sandbox.Workspace, Date: olderThanSources, Costly: true}
	for _, profile := range []string{"target/*", "target/*-*-*/*"} {
		target.Files = append(target.Files, below(f.glob(profile), ".fingerprint", "deps", "build", "incremental")...)
	}
	target.Files = append(target.Files, f.glob("target/CACHEDIR.TAG"))
	// Cargo takes vendored crates to be as unchanging as a registry's.
	target.Blind = anywhere("vendor/**", ".cargo/config*")
	for _, dir := range captured(cargoVendor(), f.text(".cargo/config", ".cargo/config.toml")) {
		target.Blind = append(target.Blind, f.glob(order.Literal(dir)+"/**"))
	}
	for _, crate := range all {
		if crate.row.family != f.row.family {
			continue
		}
		var manifest struct{ Package struct{ Name string } }
		_ = manifests.TOML(crate.read("Cargo.toml"), &manifest) // Then Cargo says what is wrong with it.
		if name := manifest.Package.Name; name != "" {
			target.Except = append(target.Except, below(f.glob("target/**/build"), order.Literal(name)+"-????????????????")...)
		}
	}
	return []ToolCache{target}
}

var cargoPath = lazyregexp.New(`(?m)^[^#\n]*\bpath\s*=\s*["']([^"'\n]+)["']`)

// cargoMembers has those that are listed, and what they depend on by a path inside the workspace.
func cargoMembers(p project) members {
	var manifest struct{ Workspace *tomlWorkspace }
	_ = manifests.TOML(p.read("Cargo.toml"), &manifest)
	if manifest.Workspace == nil {
		return members{}
	}
	m := manifest.Workspace.of(p)
	for _, excluded := range slices.Clone(m.exclude) {
		m.exclude = append(m.exclude, excluded+"/**")
	}
	crates := []string{p.dir}
	for _, glob := range m.include {
		dirs, _ := doublestar.Glob(p.workspace, glob, doublestar.WithNoFollow())
		crates = append(crates, dirs...)
	}
	for i := 0; i < len(crates); i++ {
		for _, match := range cargoPath().FindAllSubmatch(project{p.workspace, crates[i]}.read("Cargo.toml"), -1) {
			if dir := path.Join(crates[i], string(match[1])); p.holds(dir) && !slices.Contains(crates, dir) {
				crates, m.include = append(crates, dir), append(m.include, order.Literal(dir))
			}
		}
	}
	return m
}

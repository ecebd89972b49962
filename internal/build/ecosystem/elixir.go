package ecosystem

import (
	"github.com/drydock/drydock/internal/base/lazyregexp"
)

func init() {
	register(&family{
		rank: 10, markers: []string{"mix.exs"}, sources: []string{".ex", ".exs"}, beside: []string{"_build", "deps"},
		env:     []string{"ELIXIR_ERL_OPTIONS=+fnu"}, // Elixir wants UTF-8 file names, whatever the locale.
		absorbs: func(root project, _ found) bool { return root.contains("mix.exs", "apps_path:") },
	}, &row{
		name: "mix", setup: mixSetup, check: mixCheck, runs: []string{"mix"}, caches: []string{".hex/packages"},
		Traits: Traits{
			Manifests: []string{"mix.exs"}, Locks: []string{"mix.lock"}, Hosts: []string{"repo.hex.pm", "builds.hex.pm"},
			Programs: []string{"elixir", "erl"}, Builders: []string{"mix"},
			Installs: []string{`mix (deps\.(get|compile)|local\.(hex|rebar))`}, Checks: []string{`mix (test|compile|format|credo|dialyzer)`},
		},
	})
}

var (
	mixDependency = lazyregexp.New(`(?m)^[^#\n]*?(\{\s*:\w+\s*,\s*(?:"[~>=<\d ]|git:|github:)[^}]*\})`)
	mixOnly       = lazyregexp.New(`only:\s*(\[[^\]]*\]|:\w+)`)
	mixInTests    = lazyregexp.New(`:test\b`)
	mixTool       = lazyregexp.New(`^\{\s*:(ex_doc|excoveralls|castore|credo|dialyxir|inch_ex|mix_test_watch|benchee|styler)\b`)
)

// mixAppetite counts a dependency that is left out of tests as a tool.
func (p project) mixAppetite() (most appetite) {
	for _, dependency := range captured(mixDependency(), p.text(append(p.matching("apps/*/mix.exs"), "mix.exs")...)) {
		if only := mixOnly().FindString(dependency); only == "" || mixInTests().MatchString(only) && !mixTool().MatchString(dependency) {
			return needsLibraries
		}
		most = wantsTools
	}
	return most
}

// mixSetup compiles only the dependencies. The project is compiled by its check, and so is never stale.
func mixSetup(p project) []string {
	const (
		hex     = "mix local.hex --force --if-missing"
		install = hex + " && mix local.rebar --force --if-missing && mix deps.get --only test && MIX_ENV=test mix deps.compile"
	)
	switch p.mixAppetite() {
	case needsNothing:
		return nil
	case wantsTools:
		return []string{orOffline(install, hex, "mix --version")}
	}
	return []string{install}
}

func mixCheck(p project) string {
	if !p.has("test") && len(p.matching("apps/*/test")) == 0 {
		return ""
	}
	if p.mixAppetite() != wantsTools {
		return "mix test --trace"
	}
	// Mix refuses to start without Hex if any dependency comes from there, even one that tests do not use.
	return `if mix help hex </dev/null >/dev/null 2>&1; then mix test --trace; else ` +
		`MIX_ENV=test elixir -e 'Mix.start(); Mix.ProjectStack.post_config(deps: []); Mix.CLI.main(["test", "--trace"])'; fi`
}

package ecosystem

import (
	"github.com/drydock/drydock/internal/base/lazyregexp"
)

var denoManifests = []string{"deno.json", "deno.jsonc"}

func init() {
	register(&family{
		rank: 12, markers: denoManifests, sources: []string{".ts", ".tsx", ".js", ".mjs"}, env: []string{"DENO_NO_UPDATE_CHECK=1"},
		absorbs: func(project, found) bool { return true }, // deno test runs all that lies below.
	}, &row{
		name: "deno", match: usesDeno, check: denoCheck, caches: []string{".cache/deno/npm", ".cache/deno/remote"},
		setup: func(project) []string { return []string{"deno install"} },
		Traits: Traits{
			Manifests: append([]string{"import_map.json"}, denoManifests...), Locks: []string{"deno.lock"}, Hosts: []string{"deno.land"},
			Programs: []string{"deno"}, Installs: []string{`deno (install|cache)`}, Checks: []string{`deno (test|lint|fmt|check)`},
		},
	}, &row{
		name: "deno-test", fallback: byLayout, check: denoCheck, runs: []string{"deno"},
		match: func(p project) bool { return p.dir == "." && p.has("mod.ts", "deps.ts") && denoCheck(p) != "" },
	})
}

var (
	denoTestTask = lazyregexp.New(`"tasks"\s*:\s*\{(?s:.*?)"test"\s*:\s*("|\{[^}]*"(command|dependencies)")`)
	denoTestCall = lazyregexp.New(`\bDeno\.test\b|std\S*/testing/bdd`)
)

// usesDeno leaves to Node a package that has a deno.json only to be published on JSR.
func usesDeno(p project) bool {
	return p.has(denoManifests...) && nodeCheck("npm test")(p) == "" && denoCheck(p) != ""
}

func denoCheck(p project) string {
	switch {
	case denoTestTask().MatchString(p.text(denoManifests...)):
		return "deno task test"
	case p.mentions(denoTestCall(), "*[._]test.*", "test.*"):
		return "deno test --allow-all"
	}
	return ""
}

package ecosystem

import (
	"slices"

	"github.com/drydock/drydock/internal/base/lazyregexp"
	"github.com/drydock/drydock/internal/sandbox"
)

var (
	jestSettings = []string{"package.json", "jest.config.*", "babel.config.*", ".babelrc*", ".browserslistrc"}
	usesJest     = lazyregexp.New(`"jest"`)
	// ownTransform matches settings under which one file's translation may depend on another file.
	ownTransform = lazyregexp.New(`ts-jest|babel-(plugin|preset)-|react-scripts|macro|\b(transform|preset|plugins)["']?\s*:|presets["']?\s*:[^\]]*["']\.`)
	viteSettings = []string{"vite.config.*", "vitest.config.*"}
	// ownBundle matches settings under which Vite may bundle the repository's own packages with the dependencies.
	ownBundle = lazyregexp.New(`optimizeDeps|optimizer|preserveSymlinks`)
)

func nodeKept(f found, _ []found) []ToolCache {
	// This word shows that tsc has only checked types. Where it wrote files too, it would take those to be there.
	kept := []ToolCache{{
		Name: "tsc's build information", Root: sandbox.Workspace, Files: []string{f.glob("**/*.tsbuildinfo")},
		Holding: `"affectedFilesPendingEmit"`, Date: olderThanSources, OfSetup: true, Blind: anywhere("tsconfig*.json"),
	}}
	if f.contains("package.json", `"vite`) && !f.mentions(ownBundle(), viteSettings...) {
		kept = append(kept, ToolCache{
			Name: "Vite's cache", Root: sandbox.Workspace, Files: below(f.glob("**/node_modules/.vite"), "deps", "deps_*", "vitest/*/deps*"),
			OfSetup: true, Blind: anywhere(slices.Concat(viteSettings, []string{"package.json"})...),
		})
	}
	return kept
}

func jestKept(top project) []ToolCache {
	if !top.mentions(usesJest(), "package.json") || top.mentions(ownTransform(), jestSettings...) {
		return nil
	}
	return []ToolCache{{
		Name: "Jest's cache", Root: sandbox.Tmp, Files: below(".", "jest_*/jest-transform-cache-*"), OfSetup: true, Blind: anywhere(jestSettings...),
	}}
}

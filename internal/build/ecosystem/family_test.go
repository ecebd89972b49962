package ecosystem

import (
	"fmt"
	"regexp"
	"slices"
	"testing"
	"testing/fstest"
)

func TestAFamilyNeedsOnlyToBeRegistered(t *testing.T) {
	builtIn, builtInTraits := families, known
	t.Cleanup(func() { families, known = builtIn, builtInTraits })
	families, known = slices.Clone(families), gatherTraits
	register(&family{markers: []string{"sample.toml"}, sources: []string{".sample"}, anywhere: []string{"sample_modules"}}, &row{
		name:   "sample",
		setup:  func(project) []string { return []string{"sample fetch"} },
		check:  func(project) string { return "sample test" },
		caches: []string{".cache/sample"},
		Traits: Traits{Locks: []string{"sample.sum"}, Hosts: []string{"sample.test"}},
	})

	plan := Detect(fstest.MapFS{"sample.toml": {}, "Gemfile": {Data: []byte("gem 'rails'")}, "sample_modules/a/sample.toml": {}}, nil)
	got := fmt.Sprint(plan.Names, plan.Setup, plan.Checks[0].Command)
	if want := "[bundler sample] [bundle install sample fetch] sample test"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	for what, follows := range map[string]bool{
		"its directory is generated":  slices.Contains(plan.Generated, "**/sample_modules"),
		"its cache is kept":           slices.Contains(Caches(), ".cache/sample"),
		"its lock file is a manifest": IsManifest("a/sample.sum"),
		"its manifest is locked":      IsLocked("sample.toml"),
		"its host is open":            slices.Contains(Known().Hosts, "sample.test"),
	} {
		if !follows {
			t.Errorf("it does not follow that %s", what)
		}
	}
}

// They are compiled when first used, where a malformed one would end a run.
func TestEveryPatternCompiles(t *testing.T) {
	all := Known()
	for _, pattern := range slices.Concat(all.Installs, all.Checks, all.Publishers, all.ToolFiles) {
		if _, err := regexp.Compile(pattern); err != nil {
			t.Error(err)
		}
	}
}

// Another order would give every stored snapshot a new key.
func TestProgramsKeepTheirOrder(t *testing.T) {
	want := []string{"go", "node", "npm", "pnpm", "yarn", "bun", "python3", "python", "uv", "poetry", "cargo", "java", "mvn", "gradle", "ruby", "bundle"}
	got := slices.DeleteFunc(slices.Clone(Known().Programs), func(name string) bool { return !slices.Contains(want, name) })
	if !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

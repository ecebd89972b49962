package forge

import (
	"bytes"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/drydock/drydock/internal/forge/driver"
)

func TestEveryForgeHasWhatIsRequired(t *testing.T) {
	for _, f := range forges {
		for field, has := range map[string]bool{
			"Title": f.Title != "", "API": f.API != nil, "Open": f.Open != nil, "EventHeaders": len(f.EventHeaders) > 0, "Signed": f.Signed != nil, "Event": f.Event != nil,
		} {
			if !has {
				t.Errorf("%q lacks %s", f.Type, field)
			}
		}
	}
	if types := IntegrationTypes(); len(slices.Compact(slices.Sorted(slices.Values(types)))) != len(types) {
		t.Errorf("a type is there twice: %q", types)
	}
}

func TestAForgeWithNoHomeGetsATokenOnlyForASiteThatIsNamed(t *testing.T) {
	builtIn := forges
	t.Cleanup(func() { forges = builtIn })
	forges = append(slices.Clone(forges), driver.Forge{Name: driver.Name{Type: "sample"}, API: func(site string) string { return site + "/rest" }})

	i := Integration{Name: "i", Type: "sample", Repositories: []string{"a/*"}, Token: "t"}
	if ps := i.Complete(); len(ps) == 0 || ps[0].Field != "url" {
		t.Errorf("got %v", ps)
	}
	if found := fromEnvironment(func(string) string { return "" }, "https://other.test/a/b.git"); found.Type != "" {
		t.Errorf("another site is taken for %q", found.Type)
	}
}

func TestAForgeNeedsOnlyToBeListed(t *testing.T) {
	builtIn := forges
	t.Cleanup(func() { forges = builtIn })
	forges = append(slices.Clone(forges), driver.Forge{
		Name:    driver.Name{Type: "sample", Home: "https://sample.test"},
		Aliases: []driver.Name{{Type: "twin", Home: "https://twin.test"}},
		API:     func(site string) string { return site + "/rest" },
		Sites:   []driver.Site{{Variables: []string{"SAMPLE_URL"}, Tokens: []string{"SAMPLE_TOKEN"}}},
	})

	i := Integration{Name: "i", Type: "twin", Repositories: []string{"a/*"}, Token: "t"}
	if ps := i.Complete(); len(ps) > 0 || i.Type != "sample" || i.API != "https://twin.test/rest" {
		t.Errorf("completed as %+v: %v", i, ps)
	}
	env := map[string]string{"SAMPLE_URL": "own.test", "SAMPLE_TOKEN": "t"}
	for address, want := range map[string]string{"https://own.test/a/b": "sample t", "https://sample.test/a/b": "sample "} {
		if i := fromEnvironment(func(name string) string { return env[name] }, address); i.Type+" "+i.Token != want {
			t.Errorf("%s: got %s %s, want %s", address, i.Type, i.Token, want)
		}
	}
}

func TestOnlyTheListKnowsTheForges(t *testing.T) {
	var names []string
	for _, name := range slices.DeleteFunc(IntegrationTypes(), func(name string) bool { return name == Git }) {
		names = append(names, `"`+name+`"`, `/internal/forge/`+name+`"`)
	}
	module := os.DirFS("../..")
	for _, glob := range []string{"internal/forge/**/*.go", "{internal/cli,internal/job,internal/node,pkg,services}/**/*.{go,js}"} {
		files, err := doublestar.Glob(module, glob)
		if err != nil || len(files) == 0 {
			t.Fatalf("%s: no files: %v", glob, err)
		}
		for _, file := range files {
			if strings.HasSuffix(file, "_test.go") || file == "internal/forge/list.go" || slices.Contains(Types(), path.Base(path.Dir(file))) {
				continue
			}
			text, err := fs.ReadFile(module, file)
			if err != nil {
				t.Fatal(err)
			}
			for _, name := range names {
				if bytes.Contains(text, []byte(name)) {
					t.Errorf("%s has %s; ask the forge's description instead", file, name)
				}
			}
		}
	}
}

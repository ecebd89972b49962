package bounded_test

import (
	"encoding/json"
	"errors"
	"strings"
	"testing"
	"testing/fstest"

	"go.yaml.in/yaml/v3"

	"github.com/drydock/drydock/internal/base/bounded"
	"github.com/drydock/drydock/internal/base/bounded/manifests"
)

func TestLimits(t *testing.T) {
	asJSON := func(data []byte) error { return bounded.JSON(data, new(any)) }
	asStructs := func(data []byte) error { return bounded.JSON(data, new([]struct{ Pad [64]int })) }
	asTree := func(data []byte) error { return bounded.NewYAMLDecoder(data).Decode(new(yaml.Node)) }
	asYAML := func(data []byte) error { return bounded.YAML(data, new(any)) }
	asTOML := func(data []byte) error { return manifests.TOML(data, new(any)) }
	asXML := func(data []byte) error { return bounded.XML(data, new(struct{})) }
	asGoMod := func(data []byte) error { _, err := manifests.GoMod("go.mod", data); return err }
	asGoWork := func(data []byte) error { _, err := manifests.GoWork("go.work", data); return err }
	const locked = `"node_modules/p%d":{"version":"1.0.0","resolved":"https://registry.example/p.tgz","dev":true,"dependencies":{"a":"1","b":"1","c":"1"}},`
	for name, c := range map[string]struct {
		decode  func([]byte) error
		text    text
		refused bool
	}{
		"many JSON objects":          {asJSON, fill("[", `{"a":0},`, "0]", mib), true},
		"deep JSON":                  {asJSON, fill("", "[", "", 1000), true},
		"numbers in place of large":  {asStructs, fill("[", "0,", "0]", 100_000), true},
		"brackets in a JSON string":  {asJSON, fill(`["`, `{[,\"`, `"]`, 4*mib), false},
		"a lock of 15,000 packages":  {asJSON, fill("{", locked, `"":{}}`, 2*mib), false},
		"a long YAML list":           {asTree, fill("[", "a,", "a]", mib), true},
		"many YAML comments":         {asTree, fill("", "- a #\n", "", 400_000), true},
		"commas in a YAML text":      {asTree, fill("prompt: |\n", "  [1,2,3,4]\n", "", 4*mib), false},
		"aliases that multiply":      {asYAML, aliases("a: "), true},
		"an alias that holds itself": {asYAML, func() string { return "a: &a [*a]" }, true},
		"a workspace's packages":     {asYAML, fill("packages:\n", "  - p%d\n", "", 100_000), false},
		"many TOML values":           {asTOML, fill("a=[", "1,", "]", mib), true},
		"deep TOML tables":           {asTOML, fill("[", "a.", "a]", 1000), true},
		"a long TOML path, repeated": {asTOML, fill("["+strings.Repeat("a", 100_000)+"]\n", "k%d.a=1\n", "", 110_000), true},
		"many TOML dependencies":     {asTOML, fill("[dependencies]\n", "p%d = \"1.0.0\"\n", "", 100_000), false},
		"deep XML":                   {asXML, fill("", "<a>", "", mib), true},
		"a large pom":                {asXML, fill("<project>", "<module>m%d</module>", "</project>", mib), false},
		"a long go.mod":              {asGoMod, fill("", "a\n", "", mib), true},
		"a long go.work":             {asGoWork, fill("", "a\n", "", mib), true},
		"many Go modules":            {asGoMod, fill("module m\n", "require a.example/p%d v1.0.0 // indirect\n", "", 400_000), false},
	} {
		err := c.decode([]byte(c.text()))
		if errors.Is(err, bounded.ErrTooComplex) != c.refused || !c.refused && err != nil {
			t.Errorf("%s: %.200v", name, err)
		}
	}
}

func FuzzShapeOf(f *testing.F) {
	f.Add(`{"a":[1,"\\",{"b,":"\"["}],"c":[]}`)
	f.Fuzz(func(t *testing.T, text string) {
		shape := bounded.ShapeOf([]byte(text))
		var v any
		if bounded.CheckJSON([]byte(text), nil) != nil || json.Unmarshal([]byte(text), &v) != nil {
			return
		}
		if values := countInside(v); values > shape.Members+shape.Items {
			t.Fatalf("%s has %d values, and the shape %+v", text, values, shape)
		}
	})
}

func countInside(v any) (n int) {
	switch v := v.(type) {
	case []any:
		for _, item := range v {
			n += 1 + countInside(item)
		}
	case map[string]any:
		for _, item := range v {
			n += 1 + countInside(item)
		}
	}
	return n
}

func TestReadFile(t *testing.T) {
	files := fstest.MapFS{"fits": {Data: []byte("1234")}, "large": {Data: []byte("12345")}, "dir/file": {}}
	for name, want := range map[string]string{"fits": "1234", "large": "", "dir": "", "missing": ""} {
		if got := bounded.ReadFile(files, name, 4); string(got) != want {
			t.Errorf("%s: got %q, want %q", name, got, want)
		}
	}
}

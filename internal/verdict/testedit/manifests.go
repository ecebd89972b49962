package testedit

import (
	"bytes"
	"encoding/json"
	"strings"

	"github.com/drydock/drydock/internal/base/bounded"
	"github.com/drydock/drydock/internal/base/lazyregexp"
	"github.com/drydock/drydock/internal/change"
)

var (
	mixTestSettings    = lazyregexp.New(`\b(test\w*:|aliases|elixirc_paths|preferred_(cli_)?envs?|apps(_path)?:|path:|git:|github:|System\.(halt|at_exit|stop))`)
	dotnetTestSettings = lazyregexp.New(`(?i)IsTestProject|VSTest|RunSettings|TestingPlatform|<(Target|Import|Exec)\b|Compile +Remove|DefaultItemExcludes|EnableDefault\w*Items`)

	jsonComment   = lazyregexp.New(`(?m)^\s*//.*$`)
	trailingComma = lazyregexp.New(`,(\s*[}\]])`)
)

func splitComposerJSON(_ *survey, _ change.File, old, now []byte) (Kind, []byte) {
	return splitTables(old, now, bounded.JSON, json.Marshal, func(r *restorer) {
		r.restore(Config, "scripts")
		r.restore(Config, "autoload-dev")
		for _, key := range []string{"repositories", "replace", "provide", "config"} {
			r.restore(Tool, key)
		}
		for _, kind := range []string{"psr-4", "psr-0"} {
			for namespace := range r.keys("autoload", kind) {
				if strings.HasPrefix(namespace, "PHPUnit") {
					r.restore(Tool, "autoload", kind, namespace)
				}
			}
		}
	})
}

// decodeJSONC reads the comments that fill a line, and trailing commas.
func decodeJSONC(data []byte, v any) error {
	return bounded.JSON(trailingComma().ReplaceAll(jsonComment().ReplaceAll(data, nil), []byte("$1")), v)
}

func splitDenoJSON(_ *survey, _ change.File, old, now []byte) (Kind, []byte) {
	if len(bytes.TrimSpace(old)) > 0 && decodeJSONC(old, &table{}) != nil {
		return Config, nil
	}
	return splitTables(old, now, decodeJSONC, json.Marshal, func(r *restorer) {
		for _, key := range []string{"tasks", "test", "exclude", "importMap", "scopes", "workspace", "links"} {
			r.restore(Config, key)
		}
		for name, was := range tableAt(r.old, "imports") {
			if packageOf(was) != packageOf(lookup(r.now, "imports", name)) {
				r.restore(Tool, "imports", name)
			}
		}
	})
}

var specifierVersion = lazyregexp.New(`@[\^~v]?\d[\w.-]*`)

// packageOf returns one of Deno's specifiers without its version.
func packageOf(specifier any) string {
	text, _ := specifier.(string)
	return specifierVersion().ReplaceAllString(text, "")
}

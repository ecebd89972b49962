package client

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

// A program that imports the SDK downloads and compiles all of these.
func TestTheSDKNeedsFewModules(t *testing.T) {
	const most = 15
	out, err := exec.CommandContext(t.Context(), "go", "list", "-deps", "-f", "{{with .Module}}{{.Path}}{{end}}", ".").Output()
	if err != nil {
		t.Fatal(err)
	}
	modules := slices.Compact(slices.Sorted(strings.FieldsSeq(string(out))))
	if !slices.Contains(modules, "github.com/drydock/drydock") || len(modules) > most {
		t.Fatalf("the SDK needs %d modules, its own included, and may need %d:\n%s", len(modules), most, strings.Join(modules, "\n"))
	}
}

package docs_test

import (
	"io/fs"
	"os"
	"strings"
	"testing"
)

func TestTheArchitectureNamesEveryFolder(t *testing.T) {
	page, err := os.ReadFile("architecture.md")
	if err != nil {
		t.Fatal(err)
	}
	root := os.DirFS("..")
	for _, pattern := range []string{"internal/*", "services/*"} {
		folders, err := fs.Glob(root, pattern)
		if err != nil || len(folders) == 0 {
			t.Fatalf("%s: %v", pattern, err)
		}
		for _, folder := range folders {
			if !strings.Contains(string(page), "| `"+folder+"` |") {
				t.Errorf("architecture.md has no row for %s", folder)
			}
		}
	}
}

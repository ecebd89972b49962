package drydock

import (
	"io/fs"
	"os"
	"os/exec"
	"strings"
	"testing"
)

func TestTheSourceHasEveryPackageOfTheRuntime(t *testing.T) {
	list := exec.Command("go", "list", "-deps", "./cmd/drydock-runtime")
	list.Env, list.Stderr = append(os.Environ(), "GOOS=linux", "CGO_ENABLED=0"), os.Stderr
	packages, err := list.Output()
	if err != nil {
		t.Fatal(err)
	}
	for name := range strings.FieldsSeq(string(packages)) {
		dir, ours := strings.CutPrefix(name, "github.com/drydock/drydock/")
		if files, _ := fs.Glob(RuntimeSource, dir+"/*.go"); ours && len(files) == 0 {
			t.Errorf("add %s to the go:embed line in source.go", dir)
		}
	}
}

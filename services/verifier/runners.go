package verifier

import (
	"os"
	"strings"

	"github.com/drydock/drydock/internal/base/bounded"
	"github.com/drydock/drydock/pkg/order"
)

// runnerSettings has go test and pytest name each test, and keeps Go's cache from answering. What the
// order or the command says comes later, and wins.
func (t *trial) runnerSettings(c order.Check) []string {
	env := t.box.Environ()
	before := func(name, ours, fallback string) string {
		for _, variable := range env {
			if theirs, ok := strings.CutPrefix(variable, name+"="); ok {
				fallback = theirs
			}
		}
		return strings.TrimSpace(name + "=" + ours + " " + fallback)
	}
	// Unlike -v, -test.v means nothing to the other go commands.
	goFlags := before("GOFLAGS", strings.TrimSpace("-count=1 -test.v=true "+t.narrowed[c.Name].GoFlags), t.savedGoFlags())
	pytest := "--continue-on-collection-errors" // One file that cannot be imported would keep every test from running.
	pytest = strings.TrimSpace(pytest + " " + t.narrowed[c.Name].Pytest)
	if c.JUnit == "" {
		pytest = "-v -rpfE " + pytest
	}
	return []string{goFlags, before("PYTEST_ADDOPTS", pytest, "")}
}

// savedGoFlags returns what setup stored with go env -w, which the variable would otherwise hide.
func (v *verifier) savedGoFlags() string {
	home, err := os.OpenRoot(v.snap.Home())
	if err != nil {
		return ""
	}
	defer home.Close()
	content := bounded.ReadFile(home.FS(), ".config/go/env", 64<<10)
	for line := range strings.Lines(string(content)) {
		if flags, ok := strings.CutPrefix(line, "GOFLAGS="); ok {
			return strings.TrimSpace(strings.ReplaceAll(flags, "\x00", ""))
		}
	}
	return ""
}

package ciconfig

import (
	"bytes"
	"fmt"
	"strings"

	"github.com/drydock/drydock/internal/base/clip"
	"github.com/drydock/drydock/pkg/order"
	"github.com/drydock/drydock/pkg/run"
)

// MendingTask is the prompt for an agent that is to make a drydock.yaml work. problem is why it does not.
func MendingTask(problem string) string {
	return `Edit ` + order.DefaultsFile + ` so that it installs this project's dependencies and runs its real test suite. Only that file is kept.

It is then tried in a fresh sandbox like this one, on the untouched project. So try your commands here first. There is no root and no Docker,
and only package registries can be reached. Install programs below ~/.local, whose bin is on the PATH. Its fields:

    setup: [a shell command, ...]              # Installs dependencies. Leave it out to have that detected.
    checks: [{name: test, command: ...}, ...]  # Each must exit with 0. Building the project's own code belongs here.
    services: [postgres, mysql, redis]         # Started on localhost. Or {name: api, command: ./fake-api, port: 9000}.
    env: {NAME: value}
    limits: {memory: 8Gi, duration: 1h}

Commands run in sh, at the top of the project. Do not make a check pass by skipping tests or ignoring its exit code: a few tests that fail
by themselves are recorded afterwards. The comments in the file say what has been tried.

What went wrong the last time:

` + clip.After(problem, 8<<10)
}

// Problem says why a trial does not work.
func (t Trial) Problem() string {
	if t.Message != "" && t.Status != run.Unchanged {
		return t.Message
	}
	return "none of the checks ran tests that pass"
}

// WithKnownFailures adds that field to a file that lacks it.
func WithKnownFailures(file []byte, names []string) []byte {
	b := bytes.NewBufferString(strings.TrimRight(string(file), "\r\n") + "\n")
	writeKnownFailures(b, names)
	return b.Bytes()
}

func writeKnownFailures(b *bytes.Buffer, names []string) {
	if len(names) > 0 {
		b.WriteString("\n# These tests failed when the file was tried, and may go on failing. Remove each once it is fixed.\nknownFailures:\n")
	}
	for _, name := range names {
		fmt.Fprintf(b, "  - %s\n", quoted(name))
	}
}

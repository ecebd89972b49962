// Package need finds the programs that a test depends on. The tests pass on a
// machine with only Go and git, so a test that lacks a program is skipped;
// with DRYDOCK_TEST_ALL=1 it fails instead, so that CI can't skip by accident.
package need

import (
	"os"
	"os/exec"
	"testing"
)

// Program returns the path of the named program on PATH, or ends the test.
func Program(t testing.TB, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err != nil {
		Missing(t, name+" on PATH")
	}
	return path
}

// Missing ends a test that can't run without what.
func Missing(t testing.TB, what string) {
	t.Helper()
	if os.Getenv("DRYDOCK_TEST_ALL") == "1" {
		t.Fatalf("needs %s, and DRYDOCK_TEST_ALL=1 forbids skipping", what)
	}
	t.Skipf("needs %s", what)
}

// Time skips a slow test under -short, such as one that starts a Docker engine or a database server.
func Time(t testing.TB) {
	t.Helper()
	if testing.Short() {
		t.Skip("slow, and -short is set")
	}
}

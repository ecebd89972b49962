package harness

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"testing"
)

const binaryVariable = "DRYDOCK_TEST_BINARY"

// Binary is the path of the drydock under test. Main sets it.
var Binary string

// Main builds the binary and runs a package's tests. Call it from TestMain. With go test -race the binary
// has the race detector too, and a race in any of its processes fails the package.
func Main(m *testing.M) {
	if Binary = os.Getenv(binaryVariable); Binary != "" {
		os.Exit(m.Run())
	}
	code, err := buildAndRun(m)
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		code = 1
	}
	os.Exit(code)
}

func buildAndRun(m *testing.M) (code int, err error) {
	dir, err := os.MkdirTemp("", "drydock-bin-")
	if err != nil {
		return 0, err
	}
	defer os.RemoveAll(dir)
	if err := os.Chmod(dir, 0o755); err != nil { // Some tests run again as another user.
		return 0, err
	}
	Binary = filepath.Join(dir, "drydock")
	build := exec.Command("go", "build", "-ldflags=-s -w", fmt.Sprint("-race=", detectsRaces()), "-o", Binary, "github.com/drydock/drydock/cmd/drydock")
	build.Stderr = os.Stderr
	if err := build.Run(); err != nil {
		return 0, fmt.Errorf("build drydock: %w", err)
	}
	// A process that is killed, or whose output no test reads, would keep its report to itself.
	reports := filepath.Join(dir, "race")
	if err := os.Setenv("GORACE", "atexit_sleep_ms=0 log_path="+reports); err != nil {
		return 0, err
	}
	return m.Run(), firstRace(reports)
}

func detectsRaces() bool {
	info, ok := debug.ReadBuildInfo()
	return ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}

func firstRace(prefix string) error {
	files, err := filepath.Glob(prefix + ".*")
	if err != nil || len(files) == 0 {
		return err
	}
	report, err := os.ReadFile(files[0])
	if err != nil {
		return err
	}
	return fmt.Errorf("%d drydock processes had a data race; the first:\n%s", len(files), report)
}

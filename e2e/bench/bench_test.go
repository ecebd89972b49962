// Package bench_test measures whole commands beside what people would otherwise do.
package bench_test

import (
	"errors"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	. "github.com/drydock/drydock/e2e/harness"
	"github.com/drydock/drydock/internal/sandbox/guest"
	"github.com/drydock/drydock/internal/testkit/need"
	"github.com/drydock/drydock/pkg/run"
)

func TestMain(m *testing.M) {
	guest.Main()
	Main(m)
}

// measure reports the median and the extremes of f, and the peak resident memory that it returns.
func measure(b *testing.B, f func() (peakKiB int64)) { measureBetween(b, f, func() {}) }

// measureBetween runs after, which does not count, each time that f has run.
func measureBetween(b *testing.B, f func() (peakKiB int64), after func()) {
	var times []time.Duration
	var peak int64
	for b.Loop() {
		start := time.Now()
		peak = max(peak, f())
		times = append(times, time.Since(start))
		after()
	}
	slices.Sort(times)
	b.ReportMetric(0, "ns/op")
	for unit, d := range map[string]time.Duration{"min-ms": times[0], "median-ms": times[len(times)/2], "max-ms": times[len(times)-1]} {
		b.ReportMetric(d.Seconds()*1000, unit)
	}
	if peak > 0 {
		b.ReportMetric(float64(peak)*1024/1e6, "peak-MB")
	}
}

// warm measures an order after a first run has built its snapshot. The memory is that of the largest
// process. GNU time reports it, since a child of this process would be counted with our own.
func warm(b *testing.B, o Order) {
	u, timer := NewUser(b), need.Program(b, "time")
	u.Run(o).Want(run.Passed, "")
	Write(b, u.Dir, Files{"order.json": JSON(o)})
	measure(b, func() int64 {
		cmd := u.Command("run", "order.json")
		cmd.Path, cmd.Args = timer, append([]string{"time", "-f", "%M", "-o", "peak"}, cmd.Args...)
		runErr := cmd.Run()
		peak, err := strconv.ParseInt(strings.TrimSpace(ReadTree(b, u.Dir)["peak"]), 10, 64)
		if err := errors.Join(runErr, err); err != nil {
			b.Fatal(err)
		}
		return peak
	})
}

func BenchmarkOutput(b *testing.B) {
	repo := Repo(b, Files{"NOTES": ""})
	b.Run("none", func(b *testing.B) { warm(b, Script(repo, edit)) })
	b.Run("1 GB", func(b *testing.B) {
		warm(b, Script(repo, edit+"; yes 'a line of output from a talkative agent' | head -c 1000000000"))
	})
}

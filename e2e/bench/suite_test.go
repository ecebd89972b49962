package bench_test

import (
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	. "github.com/drydock/drydock/e2e/harness"
	"github.com/drydock/drydock/internal/testkit/need"
)

// BenchmarkSuite runs isolated executions on a template of 10,000 files, from an empty data directory, beside
// the loop that a person would write. Both have four at once. Repeats of a case share a baseline.
func BenchmarkSuite(b *testing.B) {
	const agent, check = "echo done >out", "test -s out"
	template := TempDir(b)
	Sh(b, template, trees["10k"]+"; sync")
	b.Run("loop-100", func(b *testing.B) {
		dir := TempDir(b)
		for b.Loop() {
			Sh(b, dir, `seq 100 | xargs -P 4 -I N sh -c 'cp -a "$0" N && (cd N && `+agent+` && `+check+`) && rm -rf N' "$1"`, template)
		}
		b.ReportMetric(float64(b.Elapsed()/time.Millisecond)/100/float64(b.N), "ms/execution")
		Sh(b, dir, "sync")
	})
	suite := func(count, repeat int, bootstrap any) func(*testing.B) {
		return func(b *testing.B) {
			var cases []Order
			for i := range count / repeat {
				cases = append(cases, Order{"id": fmt.Sprint("case-", i), "taskPrompt": "Write out.", "checks": Checks(check)})
			}
			for b.Loop() {
				u := NewUser(b)
				Write(b, u.Dir, Files{"suite.json": JSON(Order{
					"workspace": Order{"templateDir": template, "bootstrap": bootstrap}, "cases": cases, "run": Order{"repeat": repeat},
					"defaults": Order{"setup": []string{}}, // The template is a Go module, and the loop compiles nothing either.
					"runners":  Order{"trivial": Order{"type": "command", "command": agent}},
				})})
				cmd := u.Command("suite", "run", "suite.json")
				cmd.Path = need.Program(b, "time")
				cmd.Args = append([]string{"time", "-f", "%M", "-o", "peak"}, cmd.Args...)
				if output, err := cmd.CombinedOutput(); err != nil {
					b.Fatalf("%v: %s", err, output)
				}
				b.ReportMetric(must(strconv.ParseFloat(strings.TrimSpace(Sh(b, u.Dir, "cat peak")), 64))*1024/1e6, "peak-MB")
			}
			b.ReportMetric(float64(b.Elapsed()/time.Millisecond)/float64(count*b.N), "ms/execution")
		}
	}
	b.Run("drydock-100", suite(100, 1, nil))
	b.Run("repeats-100", suite(100, 10, nil))
	b.Run("drydock-1000", suite(1000, 1, nil))
	b.Run("bootstrap-100", suite(100, 1, Order{"command": "touch ready"}))
}

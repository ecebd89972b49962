package services_test

import (
	"slices"
	"testing"
	"time"

	. "github.com/drydock/drydock/e2e/harness"
	"github.com/drydock/drydock/pkg/run"
)

// BenchmarkWarmRun times whole commands, with each service and with none, in turn.
func BenchmarkWarmRun(b *testing.B) {
	u, repo := NewUser(b), Repo(b, Files{"a": ""})
	choices := map[string][]string{"none": {}, "postgres": {"postgres"}, "mysql": {"mysql"}, "redis": {"redis"}}
	timeOne := func(services []string) time.Duration {
		started := time.Now()
		u.Run(Script(repo, "echo 1 >a", Order{"services": services})).Want(run.Passed, "")
		return time.Since(started)
	}
	for _, services := range choices {
		timeOne(services)
	}
	times := map[string][]time.Duration{}
	for b.Loop() {
		for name, services := range choices {
			times[name] = append(times[name], timeOne(services))
		}
	}
	for name, all := range times {
		slices.Sort(all)
		b.ReportMetric(float64(all[len(all)/2].Milliseconds()), name+"-ms")
	}
}

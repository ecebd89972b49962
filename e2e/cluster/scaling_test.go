package cluster_test

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	. "github.com/drydock/drydock/e2e/harness"
	"github.com/drydock/drydock/pkg/run"
)

// BenchmarkScaling gives the figures in docs/guides/scaling.md. Run it with -benchtime 1x.
func BenchmarkScaling(b *testing.B) {
	source, address := HostRepo(b, Files{"file": "one\n"})
	c := newCluster(b, "DRYDOCK_ALLOW_PRIVATE="+address)
	var gateway *replica
	var scheduler int
	for _, service := range services {
		switch service {
		case "gateway":
			gateway = c.start(service)
		case "scheduler":
			scheduler = c.start(service).Process.Process.Pid
		case "executor":
		default:
			c.start(service, "DRYDOCK_CPU=64", "DRYDOCK_MEMORY=128Gi")
		}
	}
	carryOut := func(count int, agent string) time.Duration {
		start, ids := time.Now(), make([]string, count)
		for i := range ids {
			ids[i] = gateway.Submit(AdminToken, Script("", agent+"; echo $DRYDOCK_RUN_ID | tee -a file", Order{"workspaceSource": source})).ID
		}
		for _, id := range ids {
			gateway.Ended(AdminToken, id, run.Passed)
		}
		return time.Since(start)
	}
	// Each executor has room for two agents, and each agent sleeps for five seconds.
	running := 0
	for _, executors := range []int{1, 2, 4, 8} {
		for ; running < executors; running++ {
			c.start("executor", "DRYDOCK_CPU=4", "DRYDOCK_MEMORY=8Gi")
		}
		carryOut(4*executors, "sleep 0.5")
		count := 20 * executors
		fmt.Printf("%d executors: %.1f runs a minute, of at most %d\n", executors, float64(count)/carryOut(count, "sleep 5").Minutes(), 24*executors)
	}

	cost := func(what string, per float64, work func()) {
		before := c.meters(scheduler)
		work()
		time.Sleep(11 * time.Second) // Postgres publishes an idle connection's counts after ten.
		after := c.meters(scheduler)
		for _, name := range slices.Sorted(maps.Keys(after)) {
			fmt.Printf("%s, %s: %.2f\n", what, name, (after[name]-before[name])/per)
		}
	}
	cost("each idle second", 11, func() {})
	cost("each of 200 runs", 200, func() { carryOut(200, "true") })
	cost("each of 16 runs of two minutes", 16, func() { carryOut(16, "sleep 120") })
}

// meters reads the services' own counters.
func (c *cluster) meters(scheduler int) map[string]float64 {
	// The times of a process, of the children that it has waited for, and of the rest.
	cpu := func(pid int) float64 {
		ticks, _ := strconv.ParseFloat(Sh(c.t, "/proc", `for p in $1 $(cat $1/task/*/children); do cat $p/stat; done | awk '{sum += $14 + $15 + $16 + $17} END {print sum}'`, fmt.Sprint(pid)), 64)
		return ticks * 10
	}
	m := map[string]float64{"Postgres CPU ms": cpu(c.postgres.PID()), "MinIO CPU ms": cpu(c.minio.PID()), "scheduler CPU ms": cpu(scheduler)}
	for i, s := range c.nats {
		var counts struct {
			Messages float64 `json:"in_msgs"`
			Bytes    float64 `json:"in_bytes"`
		}
		if err := json.Unmarshal([]byte(c.get(c.monitors[i], "/varz")), &counts); err != nil {
			c.t.Fatal(err)
		}
		m["NATS CPU ms"] += cpu(s.PID())
		m["NATS messages in, replication included"] += counts.Messages
		m["NATS kB in"] += counts.Bytes / 1000
	}
	conn, err := pgx.Connect(c.t.Context(), c.postgres.URL)
	var commits, writes, wal, size float64
	if err == nil {
		defer conn.Close(c.t.Context())
		err = conn.QueryRow(c.t.Context(), `SELECT xact_commit + xact_rollback, pg_snapshot_xmax(pg_current_snapshot())::text::float, pg_current_wal_lsn() - '0/0', pg_database_size(datid)
			FROM pg_stat_database WHERE datname = current_database()`).Scan(&commits, &writes, &wal, &size)
	}
	if err != nil {
		c.t.Fatal(err)
	}
	m["Postgres transactions"], m["Postgres transactions that write or lock"], m["Postgres kB of log"], m["Postgres kB stored"] = commits, writes, wal/1000, size/1000
	for line := range strings.Lines(c.get(c.minio.Address, "/minio/v2/metrics/cluster")) {
		if rest, ok := strings.CutPrefix(line, `minio_s3_requests_total{api="`); ok {
			fields := strings.Fields(rest)
			m["S3 "+strings.Split(rest, `"`)[0]], _ = strconv.ParseFloat(fields[len(fields)-1], 64)
		}
	}
	return m
}

func (c *cluster) get(address, path string) string {
	response, err := http.Get("http://" + address + path)
	if err != nil {
		c.t.Fatal(err)
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body)
	return string(body)
}

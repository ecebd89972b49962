package cluster_test

import (
	"context"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	. "github.com/drydock/drydock/e2e/harness"
	"github.com/drydock/drydock/internal/base/tree"
	"github.com/drydock/drydock/pkg/client"
	"github.com/drydock/drydock/pkg/order"
	"github.com/drydock/drydock/pkg/problem"
	"github.com/drydock/drydock/pkg/run"
)

var (
	orderCount = flag.Int("orders", 48, "how many orders the fault test submits")
	rounds     = flag.Int("rounds", 1, "how many times it goes through its faults")
	seed       = flag.Uint64("seed", 1, "what chooses their sequence and their victims")
)

// Every tenth order asks for a pull request.
func proposes(i int) bool { return i%10 == 0 }

func TestFaultsLoseNothing(t *testing.T) {
	t.Parallel()
	forge := StartGitea(t)
	repository := forge.Host(t, Repo(t, Files{"README": "hello\n"}))
	c := newCluster(t, "DRYDOCK_ALLOW_PRIVATE="+strings.TrimPrefix(forge.URL, "http://"), "DRYDOCK_CPU=8", "DRYDOCK_MEMORY=16Gi")
	all := c.startAll(2)
	admin := all["gateway"][0].Remote(AdminToken)
	if r := admin.Pipe(forge.Tokens["bot"], "integration", "add", "forge", "--type", "gitea", "--url", forge.URL, "--repo", repository); r.Code != 0 {
		t.Fatal(r)
	}
	gateways := []*client.Client{all["gateway"][0].Client(AdminToken), all["gateway"][1].Client(AdminToken)}

	// A caller that hears no answer asks again, with its key, at the other gateway.
	ids := make([]string, *orderCount)
	var callers, thaws sync.WaitGroup
	submit := func(i int) {
		o := Script("", fmt.Sprintf("sleep 0.3; echo %d >out", i), Order{"workspaceSource": Order{"type": "git", "repository": forge.URL + "/" + repository + ".git"}, "checks": Checks("test -s out"), "idempotencyKey": fmt.Sprint(i)})
		if proposes(i) {
			o["pullRequest"] = Order{}
		}
		parsed, err := order.Parse("", []byte(JSON(o)))
		for try := i; ids[i] == "" && !problem.Refused(err) && t.Context().Err() == nil; try++ {
			ctx, cancel := context.WithTimeout(t.Context(), 5*time.Second)
			var r run.Run
			if r, err = gateways[try%2].Submit(ctx, parsed); err != nil {
				time.Sleep(200 * time.Millisecond)
			}
			cancel()
			ids[i] = r.ID
		}
		if err != nil {
			t.Errorf("order %d: %v", i, err)
		}
	}

	random := rand.New(rand.NewPCG(*seed, 0))
	faults := planFaults(c, all, random, &thaws)
	events := c.join("orders", nats.MaxReconnects(-1), nats.ReconnectWait(200*time.Millisecond))
	progress, _ := events.SubscribeSync("drydock.runs.*.executing")
	for n, f := range faults {
		first, end := n**orderCount/len(faults), (n+1)**orderCount/len(faults)
		for pending, _, _ := progress.Pending(); pending > 0; pending-- {
			_, _ = progress.NextMsg(time.Second)
		}
		callers.Go(func() {
			for i := first; i < end; i++ {
				submit(i)
			}
		})
		// The fault strikes while this batch is under way. Events may be lost, so none is waited for long.
		for range (end - first + 1) / 2 {
			if _, err := progress.NextMsg(3 * time.Second); err != nil {
				break
			}
		}
		t.Log(time.Now().Format(time.TimeOnly), f.name)
		f.strike()
	}
	callers.Wait()
	thaws.Wait()

	wantBranches := map[string]bool{}
	for i, id := range ids {
		var r run.Run
		Eventually(t, fmt.Sprintf("order %d, %s, to end", i, id), func() bool { r, _ = gateways[i%2].Run(t.Context(), id); return r.Status.Final() })
		if r.Status != run.Passed {
			t.Errorf("order %d, %s: %+v", i, id, r.Outcome)
			continue
		}
		endings := 0
		err := gateways[i%2].Events(t.Context(), id, func(a run.Announcement) error {
			if a.Data.Status.Final() {
				endings++
			}
			return nil
		})
		if err != nil || endings != 1 {
			t.Errorf("order %d ended %d times: %v", i, endings, err)
		}
		if patch := artifact(t, gateways[i%2], id, run.PatchFile); len(r.ChangedFiles) != 1 || !strings.HasSuffix(patch, fmt.Sprintf("+++ b/out\n@@ -0,0 +1 @@\n+%d\n", i)) {
			t.Errorf("order %d has the patch\n%s", i, patch)
		}
		if proposes(i) {
			wantBranches[r.PRBranch] = true
		}
	}
	if listed := strings.Count(admin.Must("runs", "--json", "--limit", "100000"), `"createdAt"`); listed != len(ids) {
		t.Errorf("%d orders made %d runs", len(ids), listed)
	}
	checkForge(t, forge, repository, wantBranches)
	for _, replicas := range all {
		for _, r := range replicas {
			Eventually(t, "the sandboxes of a "+r.service+" to be gone", func() bool {
				jobs, _ := filepath.Glob(r.Host.Data("processes", "*", "work", "*"))
				return len(jobs) == 0 && len(r.Boxes()) == 0
			})
		}
	}
}

type fault struct {
	name   string
	strike func()
}

// planFaults kills one replica of every service in each round, freezes some, and restarts all that they stand on.
func planFaults(c *cluster, all map[string][]*replica, random *rand.Rand, thaws *sync.WaitGroup) (faults []fault) {
	for range *rounds {
		for _, service := range services {
			faults = append(faults, fault{"kill -9 a " + service, all[service][random.IntN(2)].crash})
		}
		for _, service := range []string{"executor", services[random.IntN(len(services))]} {
			victim := all[service][random.IntN(2)]
			faults = append(faults, fault{"freeze a " + service, func() {
				process := victim.Process.Process
				_ = process.Signal(syscall.SIGSTOP)
				thaws.Go(func() {
					time.Sleep(run.Lease + 5*time.Second) // The fault is this very delay.
					_ = process.Signal(syscall.SIGCONT)
				})
			}})
		}
		server := c.nats[random.IntN(3)]
		faults = append(faults,
			fault{"restart a NATS server", func() { server.Kill(); server.Start() }},
			fault{"restart Postgres", func() { c.postgres.Kill(); c.postgres.Start() }},
			fault{"restart MinIO", func() { c.minio.Kill(); c.minio.Start() }})
	}
	faults = append(faults, fault{"NATS loses all its data", func() {
		for _, server := range c.nats {
			server.Kill()
		}
		for _, server := range c.nats {
			if err := tree.Remove(filepath.Join(server.Dir, "data")); err != nil {
				c.t.Fatal(err)
			}
			server.Start()
		}
	}})
	random.Shuffle(len(faults), func(i, j int) { faults[i], faults[j] = faults[j], faults[i] })
	return faults
}

func checkForge(t *testing.T, forge *Gitea, repository string, want map[string]bool) {
	pulls := map[string]int{}
	for page := 1; ; page++ {
		var some []struct{ Head struct{ Ref string } }
		if forge.Call(t, "ada", fmt.Sprintf("GET /repos/%s/pulls?state=all&page=%d", repository, page), nil, &some); len(some) == 0 {
			break
		}
		for _, p := range some {
			pulls[p.Head.Ref]++
		}
	}
	branches := Sh(t, t.TempDir(), `git clone -q --bare "$1" . && for b in $(git for-each-ref --format='%(refname:short)' refs/heads/drydock); do echo $b $(git rev-list --count main..$b); done`,
		strings.Replace(forge.URL, "//", "//ada:"+forge.Tokens["ada"]+"@", 1)+"/"+repository+".git")
	for branch := range want {
		if pulls[branch] != 1 || !strings.Contains(branches+"\n", branch+" 1\n") {
			t.Errorf("%s has %d pull requests, or is not one commit", branch, pulls[branch])
		}
	}
	if len(pulls) != len(want) || strings.Count(branches, "drydock/") != len(want) {
		t.Errorf("%d orders made the pull requests %v and the branches\n%s", len(want), pulls, branches)
	}
}

func artifact(t testing.TB, c *client.Client, id, name string) string {
	content, err := c.Artifact(t.Context(), id, name)
	if err != nil {
		t.Fatal(err)
	}
	defer content.Close()
	data, err := io.ReadAll(content)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

package scheduler

import (
	"io"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/drydock/drydock/internal/testkit/statetest"
	"github.com/drydock/drydock/pkg/access"
	"github.com/drydock/drydock/pkg/order"
	"github.com/drydock/drydock/pkg/run"
)

func TestAReceiverThatHangsHoldsUpNeitherOthersNorAStop(t *testing.T) {
	b := newBench(t)
	b.exec(`INSERT INTO projects VALUES ('other', '{}', 0)`)
	hung := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		<-r.Context().Done()
	}))
	defer hung.Close()
	arrived := make(chan struct{})
	healthy := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { arrived <- struct{}{} }))
	defer healthy.Close()
	finish := func(project, url string) string {
		statetest.Must(t, b.Vault.Set(t.Context(), project, "HOOK", []byte("secret")))
		id := b.queue(project, order.Order{Callback: &order.Callback{URL: url, Secret: "HOOK"}})
		b.apply(id, run.Stopped{Status: run.Canceled})
		return id
	}
	const waiting = 300
	for range waiting {
		finish(access.DefaultProject, hung.URL)
	}
	delivered := []string{finish(access.DefaultProject, healthy.URL), finish("other", healthy.URL)}

	g := b.Bus.Group()
	g.Go(b.callBack)
	<-arrived
	<-arrived
	g.Stop()

	for _, id := range delivered {
		if d := b.run(id).Run.Callback; d == nil || !d.Delivered {
			t.Errorf("the healthy receiver's callback: %+v", d)
		}
	}
	// Had anything waited for a try that hung, that try would be counted.
	var untried int
	statetest.Must(t, b.raw.QueryRowContext(t.Context(), `SELECT COUNT(*) FROM callbacks WHERE tries = 0 AND due_at <= $1`, time.Now().UnixMilli()).Scan(&untried))
	if untried != waiting {
		t.Errorf("%d of %d callbacks are left for the next server, with all their tries", untried, waiting)
	}
}

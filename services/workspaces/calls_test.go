package workspaces

import (
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/drydock/drydock/internal/testkit/statetest"
	"github.com/drydock/drydock/pkg/workspace"
)

func TestARefusalArrivesThoughTheHostDidNotReadTheBody(t *testing.T) {
	s := newService(t)
	_, err := s.create()
	statetest.Must(t, err)
	var callers sync.WaitGroup
	for _, size := range []int{10, 5_000, 100_000, 1_000_000} {
		body := strings.Repeat(" ", size)
		callers.Go(func() {
			for range 100 {
				answer := s.answer(http.MethodPost, "/exec", body, http.Header{workspace.SessionHeader: {"gone"}})
				if answer.Code != http.StatusNotFound || !strings.Contains(answer.Body.String(), "no session") {
					t.Errorf("with %d bytes: %d %s", size, answer.Code, answer.Body)
					return
				}
			}
		})
	}
	callers.Wait()
}

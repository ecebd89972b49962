package workspaces

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/drydock/drydock/internal/state/bus"
	"github.com/drydock/drydock/internal/state/catalog"
	"github.com/drydock/drydock/internal/testkit/jobtest"
	"github.com/drydock/drydock/internal/testkit/statetest"
	"github.com/drydock/drydock/pkg/access"
	"github.com/drydock/drydock/pkg/order"
	"github.com/drydock/drydock/pkg/problem"
	"github.com/drydock/drydock/pkg/workspace"
	"github.com/drydock/drydock/services/workspaces/host"
)

func TestMain(m *testing.M) { jobtest.Main(m) }

const project = access.DefaultProject

// oneHost is a machine with one bus.
type oneHost struct{ bus *bus.Bus }

func (h oneHost) Buses() []*bus.Bus                       { return []*bus.Bus{h.bus} }
func (h oneHost) Waker(context.Context) (*bus.Bus, error) { return h.bus, nil }
func (h oneHost) Roam() bool                              { return false }

// service is both halves of the service.
type service struct {
	*Lifecycle
	t      *testing.T
	source order.Source
}

func newService(t *testing.T) service {
	b := jobtest.New(t)
	g := b.Bus.Group()
	t.Cleanup(g.Stop)
	_, err := host.Serve(g, b.Worker, nil, b.Path("workspaces"), "")
	statetest.Must(t, err)
	l := &Lifecycle{Store: b.Store, Vault: b.Vault, Bus: b.Bus, Hosts: oneHost{b.Bus}, Root: b.Path("workspaces"), Personal: true}
	return service{l, t, b.Source("a", "1\n")}
}

// create makes the workspace "w".
func (s service) create() (workspace.Workspace, error) {
	request, err := json.Marshal(workspace.Request{Fork: workspace.Fork{Name: "w"}, WorkspaceSource: &s.source})
	if err != nil {
		return workspace.Workspace{}, err
	}
	return s.Create(s.t.Context(), project, "", request)
}

// answer makes a caller's request to its host.
func (s service) answer(method, target, body string, header http.Header) *httptest.ResponseRecorder {
	request := httptest.NewRequestWithContext(s.t.Context(), method, target, strings.NewReader(body))
	maps.Copy(request.Header, header)
	answer := httptest.NewRecorder()
	proxy, err := s.Proxy(s.t.Context(), project, "w", request.URL.Path, true)
	if err != nil {
		problem.Write(answer, err)
		return answer
	}
	proxy.ServeHTTP(answer, request)
	return answer
}

// call is answer for a request that has to succeed.
func (s service) call(method, target, body string) string {
	answer := s.answer(method, target, body, nil)
	if answer.Code >= http.StatusMultipleChoices {
		s.t.Errorf("%s %s: %d %s", method, target, answer.Code, answer.Body)
	}
	return answer.Body.String()
}

func TestOfThoseWhoAskForOneNameAtOnceOneGetsIt(t *testing.T) {
	s := newService(t)
	var asking sync.WaitGroup
	var made atomic.Int64
	for range 4 {
		asking.Go(func() {
			if _, err := s.create(); err == nil {
				made.Add(1)
			} else if !problem.Is(err, http.StatusConflict) {
				t.Error(err)
			}
		})
	}
	asking.Wait()
	if all, err := s.List(t.Context(), project); err != nil || made.Load() != 1 || len(all) != 1 {
		t.Errorf("%v: %d were made, and %d are listed", err, made.Load(), len(all))
	}
}

func TestTheSameRequestWithTheSameKeyMakesOneWorkspace(t *testing.T) {
	s := newService(t)
	request, err := json.Marshal(workspace.Request{WorkspaceSource: &s.source})
	statetest.Must(t, err)
	id := func(w workspace.Workspace, err error) string {
		t.Helper()
		statetest.Must(t, err)
		return w.ID
	}
	create := func(key string) string { return id(s.Create(t.Context(), project, key, request)) }
	fork := func(of, key, name string) string {
		return id(s.Fork(t.Context(), project, of, key, workspace.Fork{Name: name}))
	}
	first := create("k")
	named := fork(first, "k", "copy")
	if create("k") != first || fork(first, "k", "copy") != named {
		t.Error("a repeated request got another workspace")
	}
	all := []string{first, named, fork(first, "k", ""), fork(named, "k", ""), fork(first, "", ""), create("other"), create(""), create("")}
	statetest.Must(t, s.Delete(t.Context(), project, first))
	all = append(all, create("k"))
	if distinct := slices.Compact(slices.Sorted(slices.Values(all))); len(distinct) != len(all) {
		t.Errorf("different requests share a workspace: %q", all)
	}
}

func TestWritersAtOnceEachGetACommitOfTheirOwnFile(t *testing.T) {
	const writers = 6
	s := newService(t)
	_, err := s.create()
	statetest.Must(t, err)
	var writing sync.WaitGroup
	for i := range writers {
		writing.Go(func() { s.call(http.MethodPut, fmt.Sprint("/files?path=file", i), "text") })
	}
	writing.Wait()

	var log []workspace.Commit
	statetest.Must(t, json.Unmarshal([]byte(s.call(http.MethodGet, "/log", "")), &log))
	if len(log) != writers+1 {
		t.Fatalf("%+v", log)
	}
	for _, c := range log[:writers] {
		if len(c.Files) != 1 || !strings.HasSuffix(c.Subject, c.Files[0]) {
			t.Errorf("%+v", c)
		}
	}
}

func TestAForkGoesItsOwnWayAndCanBeSubmitted(t *testing.T) {
	s := newService(t)
	_, err := s.create()
	statetest.Must(t, err)
	s.call(http.MethodPut, "/files?path=before", "text")
	_, err = s.Fork(t.Context(), project, "w", "", workspace.Fork{Name: "copy"})
	statetest.Must(t, err)
	s.call(http.MethodPut, "/files?path=after", "text")
	statetest.Must(t, s.Delete(t.Context(), project, "w"))

	submission, err := s.Submission(t.Context(), project, "copy", workspace.Submission{})
	statetest.Must(t, err)
	if files := submission.Workspace.Change.Files; len(files) != 1 || files[0] != "before" {
		t.Errorf("its change has %q", files)
	}
	statetest.Must(t, submission.Order.Complete().Err())
}

func TestAWorkspaceWhoseTimeIsUpIsGoneAndFreesItsName(t *testing.T) {
	s := newService(t)
	first, err := s.create()
	statetest.Must(t, err)
	record, err := s.library(project).Workspace(t.Context(), "w")
	statetest.Must(t, err)
	record.ExpiresAt = time.Now().Add(-time.Second)
	statetest.Must(t, catalog.Workspaces.Put(t.Context(), s.Store.Queries, project, record.ID, record))

	_, err = s.create()
	statetest.Must(t, err)
	if _, err := s.Get(t.Context(), project, first.ID); !problem.Is(err, http.StatusNotFound) {
		t.Errorf("got %v", err)
	}
	if _, err := os.Stat(filepath.Join(s.Root, first.ID)); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("its directory: %v", err)
	}
}

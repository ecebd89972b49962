package bounded_test

import (
	"archive/zip"
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime/debug"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/drydock/drydock/internal/agent"
	"github.com/drydock/drydock/internal/base/shell"
	"github.com/drydock/drydock/internal/build/ciconfig"
	"github.com/drydock/drydock/internal/build/devcontainer"
	"github.com/drydock/drydock/internal/build/ecosystem"
	"github.com/drydock/drydock/internal/build/source"
	"github.com/drydock/drydock/internal/change"
	"github.com/drydock/drydock/internal/forge/trigger"
	"github.com/drydock/drydock/internal/sandbox/egress"
	"github.com/drydock/drydock/internal/suite"
	"github.com/drydock/drydock/internal/verdict/check"
	"github.com/drydock/drydock/internal/verdict/testedit"
	"github.com/drydock/drydock/internal/verdict/testreport"
	"github.com/drydock/drydock/pkg/access"
	"github.com/drydock/drydock/pkg/client"
	"github.com/drydock/drydock/pkg/order"
	"github.com/drydock/drydock/services/gateway"
	"github.com/drydock/drydock/services/gateway/mcp"
)

const mib = 1 << 20

// text makes an input when it is needed.
type text func() string

// fill repeats unit between head and tail, up to size. A %d in unit counts.
func fill(head, unit, tail string, size int) text {
	return func() string {
		room := size - len(head) - len(tail) - 100
		if !strings.Contains(unit, "%d") {
			return head + strings.Repeat(unit, room/len(unit)) + tail
		}
		var b strings.Builder
		for i := 0; b.Len() < room; i++ {
			fmt.Fprintf(&b, unit, i)
		}
		return head + b.String() + tail
	}
}

func times(n int, t text) text { return func() string { return strings.Repeat(t(), n) } }

func aliases(head string) text {
	return func() string {
		doc := "x0: &x0 [a,a,a,a,a,a,a,a]\n"
		for i := 1; i < 8; i++ {
			doc += fmt.Sprintf("x%d: &x%[1]d [%s]\n", i, strings.Repeat(fmt.Sprintf("*x%d,", i-1), 8))
		}
		return doc + head + "*x7\n"
	}
}

func manyFiles(n int) text {
	return func() string {
		var b bytes.Buffer
		archive := zip.NewWriter(&b)
		for range n {
			_, _ = archive.CreateRaw(&zip.FileHeader{Name: "a"})
		}
		_ = archive.Close()
		return b.String()
	}
}

type reader func(b *testing.B, data []byte)

func readOrder(_ *testing.B, data []byte) { _, _ = order.Parse("", data) }
func readJUnit(_ *testing.B, data []byte) {
	_ = new(testreport.Report).ReadJUnit(bytes.NewReader(data))
}
func readShell(_ *testing.B, data []byte) { shell.Calls(string(data)) }

func copyInto(w io.Writer, data []byte) {
	_, _ = io.Copy(w, struct{ io.Reader }{bytes.NewReader(data)})
}

func readOutput(_ *testing.B, data []byte) {
	s := testreport.NewScanner(io.Discard)
	copyInto(s, data)
	_, _ = s.Close()
}

func readStream(_ *testing.B, data []byte) {
	transcript := agent.NewTranscript(io.Discard, 1, nil)
	s := agent.NewStream("claude-code", agent.Turn{}, func(e agent.Event) { transcript.Add(e).Render() })
	copyInto(s, data)
	s.Close()
	transcript.Answer()
}

func readConduct(_ *testing.B, data []byte) { _ = new(check.Conduct).Read(bytes.NewReader(data)) }

func detect(file string) reader {
	return func(_ *testing.B, data []byte) {
		ecosystem.Detect(fstest.MapFS{"package.json": {Data: []byte("{}")}, "pnpm-lock.yaml": {}, "m/go.mod": {}, file: {Data: data}}, nil)
	}
}

func edit(file, old string) reader {
	return func(_ *testing.B, data []byte) {
		_, _ = testedit.Find(testedit.Input{
			Files:    []change.File{{Path: file, Old: change.Entry{Mode: "100644", ID: "old"}, New: change.Entry{Mode: "100644", ID: "new"}}},
			Snapshot: fstest.MapFS{file: {Data: []byte(old)}}, Checks: []order.Check{{Command: order.Shell("npm test; pytest; go test; cargo test")}},
			Read: func(e change.Entry, limit int64) ([]byte, error) {
				if e.ID == "old" {
					return []byte(old), nil
				}
				if int64(len(data)) > limit {
					return nil, change.ErrTooLarge
				}
				return bytes.Clone(data), nil
			},
		})
	}
}

func readWorkflow(_ *testing.B, data []byte) {
	ciconfig.Propose(fstest.MapFS{".gitlab-ci.yml": {Data: data}})
}

func readDevcontainer(_ *testing.B, data []byte) {
	_, _ = devcontainer.Read(fstest.MapFS{".devcontainer.json": {Data: data}}, true)
}

func readDataSet(b *testing.B, data []byte) {
	dir := b.TempDir()
	_ = os.WriteFile(filepath.Join(dir, "set.json"), data, 0o600)
	_ = os.WriteFile(filepath.Join(dir, "suite.yaml"), []byte("name: s\ncases: [{swebench: set.json}]\nrunners: {a: {type: idle}}"), 0o600)
	_, _ = suite.Load(filepath.Join(dir, "suite.yaml"))
}

func readWebhook(_ *testing.B, data []byte) {
	_, _ = trigger.Trigger{Kind: "gitlab", Secret: "s"}.Accept(http.Header{"X-Gitlab-Token": {"s"}}, data, time.Now())
}

func post(route string) reader {
	return func(_ *testing.B, data []byte) {
		g := gateway.Gateway{MCP: mcp.Handler("", func(string) *client.Client { return nil })}
		method, path, _ := strings.Cut(route, " ")
		r := httptest.NewRequest(method, path, bytes.NewReader(data))
		r.Header = http.Header{"Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"}}
		g.Handler(func(*http.Request) (access.Token, error) { return access.Owner, nil }).ServeHTTP(httptest.NewRecorder(), r)
	}
}

func fetch(s order.Source) reader {
	return func(b *testing.B, data []byte) {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(data) }))
		defer server.Close()
		guard, _ := egress.NewGuard([]string{"127.0.0.1"})
		s.URL, s.Repository = server.URL+"/a.zip", server.URL+"/r"
		_, _ = (&source.Fetcher{CacheDir: b.TempDir(), Guard: guard}).Resolve(b.Context(), s, 256*mib, nil)
	}
}

const (
	call    = `{"type":"assistant","message":{"content":[{"type":"tool_use","id":"1","name":"x","input":{"a":[`
	said    = `{"type":"assistant","message":{"content":[{"type":"text","text":"`
	mcpCall = `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"exec","arguments":{"a":[`
	refLine = "0123456789012345678901234567890123456789\trefs/tags/%d\n"
)

// worst holds, for each reader, the inputs that cost it most: far past its limits, and just inside them.
var worst = []struct {
	name string
	read reader
	text text
}{
	{"order/yaml-list", readOrder, fill("protect: [", "a,", "a]", 4*mib)},
	{"order/yaml-keys", readOrder, fill("{", "a,", "a}", 4*mib)},
	{"order/yaml-empty-keys", readOrder, fill("", "?\n", "", 4*mib)},
	{"order/yaml-comments", readOrder, fill("", "- a #\n#\n\n", "", 4*mib)},
	{"order/yaml-lines", readOrder, fill("a: b", "\n", "", 4*mib)},
	{"order/yaml-bangs", readOrder, fill("a: b", " !", "", 4*mib)},
	{"order/yaml-structs", readOrder, fill("checks: [", "{},", "]", 240_000)},
	{"order/yaml-aliases", readOrder, aliases("protect: ")},
	{"order/json-list", readOrder, fill(`{"checks":[`, "{},", "{}]}", 4*mib)},
	{"order/json-list-inside", readOrder, fill(`{"checks":[`, "0,", "0]}", 299_000)},
	{"junit/nested", readJUnit, fill("<testsuite>", "<a>", "", 60*mib)},
	{"junit/attributes", readJUnit, fill("<testsuite><a ", `a="" `, "/>", 8*mib)},
	{"junit/cases", readJUnit, fill("<testsuite>", `<testcase name="%d"/>`, "", 30*mib)},
	{"junit/names", readJUnit, times(8, fill("<testsuite><", "a", "/>", 8*mib))},
	{"output/go-json", readOutput, func() string {
		var b strings.Builder
		for i := range 800_000 {
			fmt.Fprintf(&b, `{"Action":"run","Package":"%d","Test":"%d"}`+"\n", i%8, i)
		}
		return b.String()
	}},
	{"output/go-long-package", readOutput, fill("", "=== RUN a%d\n", "ok  \t"+strings.Repeat("p", 30_000)+"\t1s\n", mib)},
	{"output/all-runners", readOutput, func() string {
		var b strings.Builder
		for i := range 200_000 {
			fmt.Fprintf(&b, "=== RUN a%d\nok %[1]d - a%[1]d\n✔ a%[1]d (1ms)\n  ✓ a%[1]d\ntest a%[1]d ... ok\nt.py::a%[1]d PASSED\na%[1]d (m.C) ... ok\n ✓ a.test.js > a%[1]d 1ms\n", i)
		}
		return "TAP version 13\nrunning 1 tests\n=== test session starts ===\nPASS a.test.js\n RUN  v1.0.0 /\n" + b.String()
	}},
	{"stream/objects", readStream, fill(call, `{"a":0},`, "0]}}]}}\n", 64*mib)},
	{"stream/objects-inside", readStream, fill(call, `{"a":0},`, "0]}}]}}\n", 400_000)},
	{"stream/blocks", readStream, fill(`{"type":"assistant","message":{"content":[`, "0,", "0]}}\n", 8*mib)},
	{"stream/text", readStream, fill(said, `\n`, `"}]}}`+"\n", 64*mib)},
	{"stream/not-utf8", readStream, fill(call, `"`+strings.Repeat("\xff", 100_000)+`",`, "0]}}]}}\n", 8*mib)},
	{"transcript/inputs", readConduct, times(32, fill(`{"type":"`+string(agent.ToolCall)+`","input":{"name":[`, `{"a":0},`, "0]}}\n", 400_000))},
	{"transcript/calls", readConduct, fill("", `{"type":"`+string(agent.ToolCall)+`","id":"%d"}`+"\n", "", 32*mib)},
	{"manifest/package.json", detect("package.json"), fill(`{"workspaces":[`, `{"a":0},`, "0]}", 8*mib)},
	{"manifest/pnpm", detect("pnpm-workspace.yaml"), fill("packages: [", "a,", "a]", 8*mib)},
	{"manifest/pyproject", detect("pyproject.toml"), fill("a=[", "{a=1},", "]", 8*mib)},
	{"manifest/cargo-dots", detect("Cargo.toml"), fill("[", "a.", "a]", 2*mib)},
	{"manifest/cargo-dots-inside", detect("Cargo.toml"), fill("[", "a.", "a]", 99_000)},
	{"manifest/cargo-paths", detect("Cargo.toml"), fill("[workspace]\n#", `path="a" `, "", 8*mib)},
	{"manifest/pom", detect("pom.xml"), fill("<project>", "<a>", "", 8*mib)},
	{"manifest/go.work", detect("go.work"), fill("", "a\n", "", 8*mib)},
	{"edit/package.json", edit("package.json", "{}"), fill(`{"a":[`, `{"a":0},`, "0]}", 16*mib)},
	{"edit/package-lock", edit("package-lock.json", "{}"), fill(`{"packages":{`, `"%d":{},`, `"":{}}}`, 16*mib)},
	{"edit/pyproject", edit("pyproject.toml", "a=1"), fill("a=[", "{a=1},", "]", 16*mib)},
	{"edit/go.mod", edit("go.mod", "module m"), fill("", "%d\n", "", 16*mib)},
	{"edit/yarn.lock", edit("yarn.lock", "a"), fill("", "%d\n", "", 32*mib)},
	{"edit/requirements", edit("requirements.txt", "a"), fill("", "a%d\n", "", 16*mib)},
	{"edit/setup.cfg", edit("setup.cfg", "a"), fill("", "[%d]\n", "", 16*mib)},
	{"edit/npmrc", edit(".npmrc", "a"), fill("", "%d\n", "", 16*mib)},
	{"edit/rust", edit("src/a.rs", "#[test]\nfn a() {}\n"), fill("", "#[test]\nfn a%d() {}\n", "", 16*mib)},
	{"edit/rust-code", edit("src/a.rs", "#[test]\nfn a() {}\n"), fill("// test\n", "fn a%d() {}\n", "", 16*mib)},
	{"edit/Makefile", edit("Makefile", "a:"), fill("", "a%d:\n", "", 16*mib)},
	{"edit/go", edit("a.go", "package a"), fill("package a\nvar a = []int{", "0,", "}", 16*mib)},
	{"edit/source", edit("a.js", "a"), fill("", "%d\n", "", 32*mib)},
	{"script/nested", readShell, fill("", "$(", "", mib)},
	{"script/nested-inside", readShell, fill("", "(", "", 128<<10)},
	{"script/pipes", readShell, fill("", "a|", "a", 128<<10)},
	{"script/lines", readShell, fill("", "a\n", "", mib)},
	{"workflow/list", readWorkflow, fill("a: [", "a,", "a]", mib)},
	{"workflow/list-inside", readWorkflow, fill("a: [", "a,", "a]", 99_000)},
	{"workflow/nested", readWorkflow, func() string { return "a: " + strings.Repeat("[", 9000) + strings.Repeat("]", 9000) }},
	{"workflow/aliases", readWorkflow, aliases("test:\n  script: ")},
	{"devcontainer/nested", readDevcontainer, fill("", "[", "", 128<<10)},
	{"devcontainer/list", readDevcontainer, fill(`{"a":[`, "0,", "0]}", 128<<10)},
	{"data-set/list", readDataSet, fill("[", "{},", "{}]", 8*mib)},
	{"data-set/text", readDataSet, fill(`{"patch":"`, "a", `"}`, 128*mib)},
	{"data-set/text-inside", readDataSet, fill(`{"patch":"`, "a", `"}`, 16*mib)},
	{"webhook/objects", readWebhook, fill(`{"a":[`, `{"a":0},`, "0]}", 4*mib)},
	{"webhook/objects-inside", readWebhook, fill(`{"a":[`, `{"a":0},`, "0]}", 690_000)},
	{"api/wrong-values", post("PUT /v1/suites/a"), fill(`{"cases":[`, "0,", "0]}", 4*mib)},
	{"api/wrong-values-inside", post("PUT /v1/suites/a"), fill(`{"cases":[`, "0,", "0]}", 219_000)},
	{"mcp/objects", post("POST /mcp"), fill(mcpCall, `{"a":0},`, "0]}}}", 4*mib)},
	{"mcp/objects-inside", post("POST /mcp"), fill(mcpCall, `{"a":0},`, "0]}}}", 430_000)},
	{"mcp/batch", post("POST /mcp"), fill("[", `{"jsonrpc":"2.0","id":%d,"method":"tools/list"},`, `{"jsonrpc":"2.0","id":"a","method":"ping"}]`, mib/2)},
	{"source/zip", fetch(order.Source{Type: order.SourceURL}), manyFiles(1_000_000)},
	{"source/refs", fetch(order.Source{Type: order.SourceGit, Branch: "b"}), fill("", refLine, "", 60*mib)},
	{"source/refs-inside", fetch(order.Source{Type: order.SourceGit, Branch: "b"}), fill("", refLine, "", 15*mib)},
}

// BenchmarkWorstInput reports by how much each input raises the peak of the process's resident memory.
func BenchmarkWorstInput(b *testing.B) {
	for _, c := range worst {
		b.Run(c.name, func(b *testing.B) {
			data := []byte(c.text())
			// The input is live, and would otherwise entitle the heap to as much garbage again.
			defer debug.SetGCPercent(debug.SetGCPercent(max(100*32*mib/(32*mib+len(data)), 20)))
			debug.FreeOSMemory()
			if err := os.WriteFile("/proc/self/clear_refs", []byte("5"), 0); err != nil {
				b.Skip("the peak cannot be reset here:", err)
			}
			before := peakKB()
			for b.Loop() {
				c.read(b, data)
			}
			b.ReportMetric(float64(peakKB()-before)/1000, "peak-MB")
		})
	}
}

func peakKB() (kb int) {
	status, _ := os.ReadFile("/proc/self/status")
	_, rest, _ := strings.Cut(string(status), "VmHWM:")
	_, _ = fmt.Sscan(rest, &kb)
	return kb
}

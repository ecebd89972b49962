package testreport

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/drydock/drydock/internal/base/lazyregexp"
)

// maxGoPackages bounds the packages that are running at once.
const maxGoPackages = 256

var (
	// A result follows on the same line when a test's output lacks its last newline.
	goResult  = lazyregexp.New(`--- (PASS|FAIL|SKIP): (\S+) \([\d.]+s\)$`)
	goSummary = lazyregexp.New(`^(ok  |FAIL|\?   )\t(\S+)[\t ]`)
	goError   = lazyregexp.New(`^\S+\.go:\d+:`)
	goStatus  = map[string]Status{"pass": Passed, "fail": Failed, "skip": Skipped}
)

// golang reads go test, with -json, with -v or with neither.
type golang struct {
	packages map[string]*goPackage // Of -json.
	text     goPackage             // Text names its package only at the end.
	build    excerpt               // The compiler's errors, which come long before their package's result.
}

// goPackage is a package whose tests are running. A test counts as failed from its start until it
// says otherwise, so one that ends the process has not passed.
type goPackage struct {
	batch
	own    excerpt // The output of no test.
	closed bool    // The test binary has printed its last word.
}

func (p *goPackage) start(name string) {
	switch {
	case strings.HasPrefix(name, "Benchmark"): // They report no result.
	case p.isFull(): // It is counted when it ends.
		p.current = &entry{}
	default:
		p.current = p.add(name, Failed)
	}
}

func (p *goPackage) result(name string, status Status) {
	e := p.find(name)
	if e == nil {
		e = p.add(name, status)
	}
	e.Status, p.current = status, e
	if status != Failed {
		p.forget(e)
		p.current = nil
	}
}

func (p *goPackage) print(line string) {
	p.capture(line)
	if p.current == nil {
		p.own.add(line)
	}
}

// finish reports a package. status is Skipped for one that has no test files.
func (g *golang) finish(r *Report, p *goPackage, name string, status Status, unbuilt bool) {
	suite, counts := Test{Name: name, Status: Passed, Suite: true}, p.counts()
	switch {
	case unbuilt:
		suite.Status, suite.Unbuilt, suite.Output = Failed, true, g.build.String()
	case status == Failed:
		suite.Status, suite.Output = Failed, p.own.String()
	case status == Passed && counts.Ran() == 0:
		suite.Status = Skipped
	}
	p.flushAs(r, name+".")
	if counts.Failed == 0 {
		r.add(suite)
	}
	*p = goPackage{}
}

// event reads a line of go test -json, and returns the text that it stands for.
func (g *golang) event(r *Report, line []byte) (text string, ok bool) {
	var e struct{ Action, Package, ImportPath, Test, Output, FailedBuild string }
	if !bytes.Contains(line, []byte(`"Action"`)) || json.Unmarshal(line, &e) != nil || e.Action == "" || e.Package+e.ImportPath == "" {
		return "", false
	}
	output := strings.TrimSuffix(e.Output, "\n")
	if e.Package == "" {
		if output != "" {
			g.build.add(output)
		}
		return e.Output, true
	}
	name := cleanName(e.Package)
	p := g.packages[name]
	if p == nil {
		p = &goPackage{}
		if len(g.packages) < maxGoPackages {
			g.packages[name] = p
		}
	}
	switch status, isResult := goStatus[e.Action]; {
	case isResult && e.Test == "":
		g.finish(r, p, name, status, e.FailedBuild != "")
		delete(g.packages, name)
	case isResult:
		p.result(e.Test, status)
	case e.Action == "run":
		p.start(e.Test)
	case e.Action == "output" && !hasAnyPrefix(strings.TrimLeft(output, " "), "=== ", "--- FAIL"):
		p.current = p.find(e.Test)
		p.print(output)
	}
	return e.Output, true
}

func (g *golang) held(batches []*batch) []*batch {
	for _, p := range g.packages {
		batches = append(batches, &p.batch)
	}
	return append(batches, &g.text.batch)
}

func (g *golang) line(r *Report, text string) {
	p := &g.text
	if strings.HasPrefix(text, "=== ") {
		switch words := strings.Fields(text); {
		case len(words) != 3:
		case words[1] == "RUN":
			p.start(words[2])
		default:
			p.current = p.find(words[2])
		}
		return
	}
	if strings.HasSuffix(text, "s)") {
		// Without -v only failures are printed. With it, a result for a test that never started is
		// some test's own output.
		if m := goResult().FindStringSubmatch(text); m != nil && (p.find(m[2]) != nil || len(p.entries) == 0 || p.isQuiet(text, m[2]) || p.isFull()) {
			p.result(m[2], goStatus[strings.ToLower(m[1])])
			return
		}
	}
	if hasAnyPrefix(text, "ok  \t", "FAIL\t", "?   \t") {
		if m := goSummary().FindStringSubmatch(text); m != nil {
			status := map[byte]Status{'o': Passed, 'F': Failed, '?': Skipped}[text[0]]
			g.finish(r, p, m[2], status, strings.HasSuffix(text, " failed]"))
			return
		}
	}
	if strings.Contains(text, ".go:") && goError().MatchString(text) {
		g.build.add(text)
	}
	if text == "PASS" || text == "FAIL" {
		p.closed = len(p.entries) > 0
	} else if len(p.entries) > 0 || strings.HasPrefix(text, "panic: ") {
		p.print(text)
	}
}

// isQuiet reports whether a result that had no start is where go test without -v would print it:
// at the margin, or below its parent.
func (p *goPackage) isQuiet(line, name string) bool {
	parent, _, nested := strings.Cut(name, "/")
	return strings.HasPrefix(line, "--- FAIL") || nested && p.find(parent) != nil && strings.HasPrefix(strings.TrimLeft(line, " "), "--- FAIL")
}

func (g *golang) end(r *Report) {
	for _, name := range slices.Sorted(maps.Keys(g.packages)) {
		if p := g.packages[name]; len(p.entries) > 0 {
			g.finish(r, p, name, Passed, false)
		}
	}
	// Text that ends without its package's line is from a test binary that was run directly, or else
	// was cut short, and then its names would not match a whole run's.
	if g.text.closed {
		g.text.flush(r)
	}
}

package testreport

import (
	"strconv"
	"strings"

	"github.com/drydock/drydock/internal/base/lazyregexp"
)

// batch is the tests of one start of a runner, held until its summary says that they are real.
type batch struct {
	entries []*entry
	byName  map[string]*entry
	extra   Counts // Those for which there was no room.
	bytes   int
	// others is the weight of the batches that are held beside it, as of this line.
	others int
	// current takes the lines of output that follow.
	current *entry
}

type entry struct {
	Test
	output excerpt
}

// Every parser may be holding tests at once, and go test holds some for each package. maxHeld bounds them all
// together, and entryBytes is what a held test costs beyond testBytes.
const maxHeld, entryBytes = 16 << 20, 64

func (b *batch) weight() int { return b.bytes + entryBytes*len(b.entries) }

func (b *batch) isFull() bool { return b.exceeds(0) }

func (b *batch) exceeds(spare int) bool {
	return b.bytes > maxBytes/2+spare || b.others+b.weight() > maxHeld+spare
}

func (b *batch) held(batches []*batch) []*batch { return append(batches, b) }

// add appends a test, even if another has its name. As in a report, there is spare room for failures.
func (b *batch) add(name string, status Status) *entry {
	e := &entry{Test: Test{Name: cleanName(name), Status: status}}
	if b.isFull() && (status != Failed || b.exceeds(spareBytes)) {
		b.extra.Add(status, 1)
		return e
	}
	if b.byName == nil {
		b.byName = map[string]*entry{}
	}
	b.entries, b.byName[e.Name], b.bytes = append(b.entries, e), e, b.bytes+testBytes+len(e.Name)
	return e
}

func (b *batch) find(name string) *entry { return b.byName[cleanName(name)] }

// set is add for runners that mention one test several times. Once it has failed, it stays so.
func (b *batch) set(name string, status Status) *entry {
	e := b.find(name)
	if e == nil {
		return b.add(name, status)
	}
	if e.Status != Failed {
		e.Status = status
	}
	return e
}

func (b *batch) capture(line string) {
	if b.current != nil && b.bytes < maxBytes/4 && !b.isFull() {
		b.bytes += b.current.output.add(line)
	}
}

// forget frees the output of a test that turned out not to fail.
func (b *batch) forget(e *entry) {
	b.bytes, e.output = b.bytes-e.output.size(), excerpt{}
}

func (b *batch) counts() Counts {
	counts := b.extra
	for _, e := range b.entries {
		if !e.Suite {
			counts.Add(e.Status, 1)
		}
	}
	return counts
}

// flush moves the tests to the report, and starts afresh.
func (b *batch) flush(r *Report) { b.flushAs(r, "") }

// flushAs is flush, with a prefix to each name.
func (b *batch) flushAs(r *Report, prefix string) {
	prefix = prefix[:min(len(prefix), maxName)]
	for _, e := range b.entries {
		t := e.Test
		t.Name, t.Output = prefix+t.Name, e.output.String()
		r.add(t)
	}
	r.Unnamed.merge(b.extra)
	*b = batch{}
}

// settle is flush for a runner that has given its totals, which outrank the lines before them. Too
// many names mean that something else printed lines like the runner's, so only the number is kept.
func (b *batch) settle(r *Report, totals Counts) {
	b.extra = Counts{}
	named, failures := b.counts(), 0
	for _, e := range b.entries {
		if !e.Suite {
			if e.Status == Failed {
				failures++
			}
			if e.Status == Failed && failures > totals.Failed || e.Status != Failed && *named.of(e.Status) > *totals.of(e.Status) {
				continue
			}
			b.extra.Add(e.Status, 1)
		}
		e.Output = e.output.String()
		r.add(e.Test)
	}
	r.Seen = true
	r.Unnamed.merge(Counts{totals.Passed - b.extra.Passed, totals.Failed - b.extra.Failed, totals.Skipped - b.extra.Skipped})
	*b = batch{}
}

var countPattern = lazyregexp.New(`\b(\d{1,9}) ([a-z]+)`)

// totals reads a summary like "1 failed, 2 passed". Words that are not in the table count nothing.
func totals(summary string, words map[string]Status) (counts Counts) {
	for _, m := range countPattern().FindAllStringSubmatch(summary, -1) {
		if status, known := words[m[2]]; known {
			counts.Add(status, number(m[1]))
		}
	}
	return counts
}

// number reads digits that a pattern has matched and bounded.
func number(digits string) int {
	n, _ := strconv.Atoi(digits)
	return n
}

// unindent returns a line without its leading spaces, and how many there were.
func unindent(line string) (string, int) {
	text := strings.TrimLeft(line, " ")
	return text, len(line) - len(text)
}

func hasAnyPrefix(line string, prefixes ...string) bool {
	for _, prefix := range prefixes {
		if strings.HasPrefix(line, prefix) {
			return true
		}
	}
	return false
}

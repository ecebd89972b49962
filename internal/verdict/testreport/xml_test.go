package testreport

import (
	"bufio"
	"errors"
	"io"
	"runtime"
	"strings"
	"testing"
)

// repeated reads as a text many times over, and holds it only once.
func repeated(text string, size int) io.Reader {
	block := strings.Repeat(text, (64<<10)/len(text))
	var blocks []io.Reader
	for range size / len(block) {
		blocks = append(blocks, strings.NewReader(block))
	}
	return io.MultiReader(blocks...)
}

func around(before string, middle io.Reader, after string) io.Reader {
	return io.MultiReader(strings.NewReader(before), middle, strings.NewReader(after))
}

func TestAFailureIsFoundBehindAnyLongText(t *testing.T) {
	for name, c := range map[string]struct{ open, filler, close string }{
		"text":         {"<system-out>", "é&amp;>", "</system-out>"},
		"CDATA":        {"<system-out><![CDATA[", "<a b='&]]", "]]></system-out>"},
		"a comment":    {"<!--", "-'", "-->"},
		"an attribute": {`<property value="`, "'&#10;>", `"/>`},
	} {
		for shift := range 3 { // So that the cut falls in different places.
			var r Report
			before := `<!DOCTYPE x [<!-- it's -->]><testsuite>` + c.open + strings.Repeat("x", shift)
			err := r.ReadJUnit(around(before, repeated(c.filler, 2*maxXMLText), c.close+`<testcase name="a"><failure/></testcase></testsuite>`))
			if err != nil || len(r.Failures()) != 1 {
				t.Errorf("%s: %v, %v", name, r.Tests, err)
			}
		}
	}
}

func TestALongTextIsNeverHeld(t *testing.T) {
	const size = 48 << 20
	var r Report
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	err := r.ReadJUnit(around(`<testsuite><testcase name="a"><failure>why`, repeated("\nlog", size), `</failure></testcase></testsuite>`))
	runtime.ReadMemStats(&after)
	if err != nil || len(r.Failures()) != 1 || !strings.HasPrefix(r.Tests[0].Output, "why") {
		t.Fatal(r.Tests, err)
	}
	if allocated := after.TotalAlloc - before.TotalAlloc; allocated > size/2 {
		t.Errorf("it took %d MiB", allocated>>20)
	}
}

func TestAnEndlessTagIsAnError(t *testing.T) {
	var r Report
	if err := r.ReadJUnit(around("<testsuite><a", repeated("a", 2*maxXMLToken), "/></testsuite>")); !errors.Is(err, errHugeToken) {
		t.Error(err)
	}
}

func TestALateFailureKeepsItsName(t *testing.T) {
	r := Report{bytes: maxBytes}
	r.add(Test{Name: "fine", Status: Passed})
	r.add(Test{Name: "late", Status: Failed})
	if len(r.Tests) != 1 || r.Tests[0].Name != "late" || r.Unnamed != (Counts{Passed: 1}) {
		t.Errorf("%+v", r)
	}
}

// FuzzAbridger puts a long text anywhere in a document. Nothing but that text may be lost.
func FuzzAbridger(f *testing.F) {
	f.Add(`<?xml version="1.0"?><a b="`, `"><!-- c --><![CDATA[d]]></a>`)
	f.Add(`<testsuite><![CDATA[`, `]]><testcase><failure/></testcase></testsuite>`)
	f.Fuzz(func(t *testing.T, before, after string) {
		abridge := func(r io.Reader) string {
			text, _ := io.ReadAll(&abridger{from: bufio.NewReader(r)})
			return string(text)
		}
		if short := before + after; len(short) < maxXMLText && abridge(strings.NewReader(short)) != short {
			t.Errorf("%q was altered", short)
		}
		var plain, padded Report
		if plain.ReadJUnit(strings.NewReader(before+"x"+after)) != nil {
			return
		}
		err := padded.ReadJUnit(around(before, repeated("x", 2*maxXMLText), after))
		if err == nil && padded.HasFailures() != plain.HasFailures() {
			t.Errorf("%v became %v", plain.Tests, padded.Tests)
		}
	})
}

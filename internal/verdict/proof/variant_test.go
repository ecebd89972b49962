package proof

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/drydock/drydock/internal/change"
)

// sourceOf compares two texts by what they have in common at their start and at their end.
func sourceOf(file, old, now string) *Source {
	before, after := slices.Collect(strings.Lines(old)), slices.Collect(strings.Lines(now))
	h := change.Hunk{Old: change.Span{To: len(before)}, New: change.Span{To: len(after)}}
	for h.Old.From < h.Old.To && h.New.From < h.New.To && before[h.Old.From] == after[h.New.From] {
		h.Old.From, h.New.From = h.Old.From+1, h.New.From+1
	}
	for h.Old.From < h.Old.To && h.New.From < h.New.To && before[h.Old.To-1] == after[h.New.To-1] {
		h.Old.To, h.New.To = h.Old.To-1, h.New.To-1
	}
	return NewSource(change.File{Path: file}, []byte(old), []byte(now), []change.Hunk{h})
}

func TestCommentsAreNoCode(t *testing.T) {
	for _, c := range []struct {
		file, old, now string
		hasCode        bool
	}{
		{"a.go", "x := 1\n", "// Why.\nx := 1 /* one */\n\n", false},
		{"a.go", "/*\nold\n*/\n", "/*\nnew == words\n*/\n", false},
		{"a.go", "x := \"//a\"\n", "x := \"//b\"\n", true},
		{"a.js", "x = `\n// a\n`\n", "x = `\n// b\n`\n", true},
		{"a.py", "def f():\n    pass\n", "def f():\n    \"\"\"Does\n    nothing.\"\"\"\n    pass  # really\r\n", false},
		{"a.py", "if x:\n    a()\nb()\n", "if x:\n    a()\n    b()\n", true},
		{"a.rs", "fn f<'a>(x: &'a str) {} // a\n", "fn f<'a>(x: &'a str) {} // b\n", false},
		{"tool", "#!/bin/sh\necho $#\n", "#!/bin/sh\necho $# more\n", true},
		{"ci.yml", "a: 1\n", "# Why.\na: 1\n", false},
		{"data.unknown", "a\n", "# b\na\n", true},
	} {
		if got := sourceOf(c.file, c.old, c.now).HasCode(); got != c.hasCode {
			t.Errorf("%s: from %q to %q: HasCode is %v", c.file, c.old, c.now, got)
		}
	}
}

func TestEachAddedDefinitionIsAHunk(t *testing.T) {
	const old = "package a\n\nfunc Old() int { return 1 }\n"
	const needed = "package a\n\nfunc Old() int {\n\tx := 1\n\n\treturn x\n}\n\n"
	variants := sourceOf("a.go", old, needed+"// Extra is new.\nfunc Extra() {\n}\n").Variants()
	if len(variants) != 2 || string(variants[1].Content()) != needed || variants[1].Place.Line != 9 || variants[1].Place.Lines != 3 {
		t.Fatalf("the variants are %+v", variants)
	}
	if got := string(variants[0].Content()); got != old+"// Extra is new.\nfunc Extra() {\n}\n" {
		t.Errorf("without its first hunk, the file is:\n%s", got)
	}
}

func TestFaults(t *testing.T) {
	for _, c := range [][3]string{
		{"a.go", "if year%400 == 0 { // not == 1", "if year%400 != 0 { // not == 1|if year%401 == 0 { // not == 1"},
		{"a.js", "return a === b", "return a !== b"},
		{"a.ts", "const m: Map<string, T> = make('a == b')", "const m: Map<string, T> = make('xa == b')"},
		{"a.py", "return x is not None and True", "return x is None and True|return x is not None or True"},
		{"a.c", "return *p + sha256(1.5);", "return *p - sha256(1.5);"},
		{"a.go", `return errors.New("it broke")`, ""},
		{"a.py", "from v2 import a", ""},
		{"a.sh", "run 2>&1", ""},
		{"a.json", `{"a": 1, "b": true}`, ""},
	} {
		var got []string
		for _, fault := range sourceOf(c[0], "", c[1]).Variants()[0].Faults {
			got = append(got, string(fault.Content()))
		}
		if strings.Join(got, "|") != c[2] {
			t.Errorf("%s: the faults of %q are %q", c[0], c[1], got)
		}
	}
}

func TestFaultsReachEveryHunkFirst(t *testing.T) {
	s := sourceOf("a.py", "", "def other():\n    return a < 1\n\ndef wanted():\n    return b > 2\n")
	novelty := Novelty{}
	novelty.AddSource(s)
	var got []string
	for _, fault := range LikelyFaults(s.Variants(), novelty, []byte("assert wanted()")) {
		got = append(got, fmt.Sprint(fault.Place.Line, " ", fault.Place.Fault))
	}
	if want := []string{"5 `<=` for `>`", "2 `>=` for `<`", "5 `3` for `2`", "2 `2` for `1`"}; !slices.Equal(got, want) {
		t.Errorf("the faults come as %q", got)
	}
}

// A fault alters its own line, no other and no comment, and a place lies in the file.
func FuzzVariants(f *testing.F) {
	f.Add("a.go", "x := 1\n", "x := `\n` == \"a\" /* b\n*/ + 2\n\nfunc f() {}")
	f.Add("a.py", "", "'''\n1\n''' if not x else 'y'\n")
	f.Fuzz(func(t *testing.T, file, old, now string) {
		s := sourceOf(file, old, now)
		if s == nil {
			return
		}
		lines := slices.Collect(strings.Lines(now))
		for _, hunk := range s.Variants() {
			if hunk.Place.Line < 1 || hunk.Place.Line+hunk.Place.Lines-1 > max(len(lines), 1) {
				t.Errorf("%+v is outside the %d lines", hunk.Place, len(lines))
			}
			for _, fault := range hunk.Faults {
				at, got := fault.Place.Line-1, slices.Collect(strings.Lines(string(fault.Content())))
				if len(got) != len(lines) || got[at] == lines[at] || !slices.Equal(got[:at], lines[:at]) || !slices.Equal(got[at+1:], lines[at+1:]) {
					t.Errorf("%s gives %q", fault.Place, got)
				}
				if len(bytes.TrimSpace(s.now[at].code())) == 0 {
					t.Errorf("%s is in a line with no code", fault.Place)
				}
			}
		}
	})
}

func TestAFunctionAfterAnEditedLastLine(t *testing.T) {
	const fixed = "func A() int {\n\treturn 2\n}\n"
	variants := sourceOf("a.go", "func A() int {\n\treturn 1\n}\n", fixed+"\nfunc B() int {\n\treturn 3\n}\n").Variants()
	if len(variants) != 2 || string(variants[1].Content()) != fixed || variants[1].Place.Line != 5 {
		t.Errorf("the variants are %+v", variants)
	}
}

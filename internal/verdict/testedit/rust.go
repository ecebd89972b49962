package testedit

import (
	"bytes"
	"crypto/sha256"
	"io"
	"iter"

	"github.com/pelletier/go-toml/v2"

	"github.com/drydock/drydock/internal/base/bounded/manifests"
	"github.com/drydock/drydock/internal/base/lazyregexp"
	"github.com/drydock/drydock/internal/change"
)

var (
	testAttribute = lazyregexp.New(`#\s*\[\s*(cfg\s*\(\s*(all\s*\(\s*)?test\b|(\w+::)*(test|rstest)\s*[\](])`)
	// rustLiteral matches, at the start of the text, what may hold a brace that is no brace.
	rustLiteral = lazyregexp.New(`^(?s://[^\n]*|"(?:[^"\\]|\\.)*"|'(?:[^'\\\n]|\\[^\n][^'\n]*)')`)
	rawString   = lazyregexp.New(`^r(#*)"`)
)

func splitCargo(_ *survey, _ change.File, old, now []byte) (Kind, []byte) {
	return splitTables(old, now, manifests.TOML, toml.Marshal, func(r *restorer) {
		for _, at := range [][]string{{"test"}, {"lib", "test"}, {"lib", "doctest"}, {"lib", "harness"}, {"package", "autotests"}, {"profile", "test"}, {"profile", "dev"}} {
			r.restore(Config, at...)
		}
		r.restore(Tool, "patch")
		r.restore(Tool, "replace")
		for _, section := range []string{"dependencies", "dev-dependencies"} {
			for name := range tableAt(r.old, section) {
				for _, key := range []string{"path", "git", "package"} {
					if source := lookup(r.now, section, name, key); source != nil && lookup(r.old, section, name, key) == nil {
						r.restore(Tool, section, name)
					}
				}
			}
		}
	})
}

// splitRust gives the new code the old file's tests, which Rust keeps beside the code that they test.
func splitRust(_ *survey, _ change.File, old, now []byte) (Kind, []byte) {
	before, after := digestRustTests(old), digestRustTests(now)
	switch before {
	case after:
		return none, nil
	case digestRustTests(nil):
		return NewTest, spliceRust(now, nil)
	}
	return Test, spliceRust(now, old)
}

func digestRustTests(source []byte) string {
	sum := sha256.New()
	writeRustTests(sum, source)
	return string(sum.Sum(nil))
}

// spliceRust returns the code of one file, and below it the tests of another.
func spliceRust(codeFrom, testsFrom []byte) []byte {
	write := func(w io.Writer) {
		writeRustCode(w, codeFrom)
		_, _ = io.WriteString(w, "\n")
		writeRustTests(w, testsFrom)
	}
	var size byteCount // A buffer that grew would take several times the room.
	write(&size)
	spliced := bytes.NewBuffer(make([]byte, 0, size))
	write(spliced)
	return spliced.Bytes()
}

type byteCount int

func (c *byteCount) Write(p []byte) (int, error) {
	*c += byteCount(len(p))
	return len(p), nil
}

// writeRustCode and writeRustTests are for writers that cannot fail.
func writeRustCode(w io.Writer, source []byte) {
	for item, forTests := range rustItems(source) {
		if !forTests {
			_, _ = w.Write(item)
		}
	}
}

func writeRustTests(w io.Writer, source []byte) {
	newline := []byte("\n")
	for item, forTests := range rustItems(source) {
		if forTests {
			_, _ = w.Write(bytes.TrimSpace(item))
			_, _ = w.Write(newline)
		}
	}
}

// removesRustTestLine reports whether the old file's tests have a line that the new one's lack.
func removesRustTestLine(old, now []byte) bool {
	for range linesBeyond(rustTestLines(now), rustTestLines(old)) {
		return true
	}
	return false
}

func rustTestLines(source []byte) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for item, forTests := range rustItems(source) {
			if !forTests {
				continue
			}
			for line := range bytes.Lines(item) {
				if !yield(line) {
					return
				}
			}
		}
	}
}

// rustItems yields a file's outermost items, and whether each exists only for tests. None is a copy.
func rustItems(source []byte) iter.Seq2[[]byte, bool] {
	return func(yield func([]byte, bool) bool) {
		if !bytes.Contains(source, []byte("test")) {
			yield(source, false)
			return
		}
		var head []byte
		for rest, length := source, 0; len(rest) > 0; rest = rest[length:] {
			length, head = rustItem(rest, head[:0])
			if !yield(rest[:length], testAttribute().Match(head)) {
				return
			}
		}
	}
}

// rustItem returns the length of the first item, and appends to head what it has before its body, less comments and strings.
func rustItem(source, head []byte) (int, []byte) {
	depth, inBody := 0, false
	for i := 0; i < len(source); i++ {
		if n := rustSkip(source[i:]); n > 0 {
			i += n - 1
			continue
		}
		c := source[i]
		if inBody = inBody || c == '{'; !inBody {
			head = append(head, c)
		}
		switch c {
		case '{', '(', '[':
			depth++
		case '}', ')', ']':
			depth--
		}
		if depth > 0 {
			continue
		}
		if c == ';' || c == '}' && !bytes.HasPrefix(bytes.TrimLeft(source[i+1:], " \t\r\n"), []byte(";")) || c == ']' && bytes.HasPrefix(bytes.TrimSpace(head), []byte("#!")) {
			return i + 1, head
		}
	}
	return len(source), head
}

// rustSkip returns the length of the comment or literal that the text starts with, if any.
func rustSkip(text []byte) int {
	switch {
	case bytes.HasPrefix(text, []byte("/*")):
		for i, depth := 0, 0; i+1 < len(text); i++ {
			if pair := string(text[i : i+2]); pair == "/*" {
				depth, i = depth+1, i+1
			} else if pair == "*/" {
				depth, i = depth-1, i+1
				if depth == 0 {
					return i + 1
				}
			}
		}
		return len(text)
	case text[0] == '/' || text[0] == '"' || text[0] == '\'':
		return len(rustLiteral().Find(text))
	case text[0] == 'r' && len(text) > 1 && (text[1] == '#' || text[1] == '"'):
		if m := rawString().FindSubmatch(text); m != nil {
			if end := bytes.Index(text[len(m[0]):], append([]byte(`"`), m[1]...)); end >= 0 {
				return len(m[0]) + end + 1 + len(m[1])
			}
			return len(text)
		}
	}
	return 0
}

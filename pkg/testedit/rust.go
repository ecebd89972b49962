package testedit

import (
	"bytes"
	"slices"

	"github.com/pelletier/go-toml/v2"

	"github.com/drydock/drydock/internal/bounded"
	"github.com/drydock/drydock/internal/lazyregexp"
	"github.com/drydock/drydock/pkg/change"
)

var (
	testAttribute = lazyregexp.New(`#\s*\[\s*(cfg\s*\(\s*(all\s*\(\s*)?test\b|(\w+::)*(test|rstest)\s*[\](])`)
	// rustLiteral matches, at the start of the text, what may hold a brace that is no brace.
	rustLiteral = lazyregexp.New(`^(?s://[^\n]*|"(?:[^"\\]|\\.)*"|'(?:[^'\\\n]|\\[^\n][^'\n]*)')`)
	rawString   = lazyregexp.New(`^r(#*)"`)
)

func splitCargo(_ *survey, _ change.File, old, now []byte) (Kind, []byte) {
	return splitTables(old, now, bounded.TOML, toml.Marshal, func(r *restorer) {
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
	before, _ := divideRust(old)
	after, code := divideRust(now)
	switch {
	case bytes.Equal(before, after):
		return none, nil
	case len(before) == 0:
		return NewTest, append(code, '\n')
	}
	return Test, slices.Concat(code, []byte("\n"), before)
}

func rustTests(source []byte) []byte {
	tests, _ := divideRust(source)
	return tests
}

// divideRust sorts a file's outermost items into those that exist only for tests, and the rest.
func divideRust(source []byte) (tests, code []byte) {
	if !bytes.Contains(source, []byte("test")) {
		return nil, slices.Clone(source)
	}
	for len(source) > 0 {
		length, head := rustItem(source)
		if item := source[:length]; testAttribute().Match(head) {
			tests = append(append(tests, bytes.TrimSpace(item)...), '\n')
		} else {
			code = append(code, item...)
		}
		source = source[length:]
	}
	return tests, code
}

// rustItem returns the length of the first item, and what it has before its body, less comments and strings.
func rustItem(source []byte) (length int, head []byte) {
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
				if depth, i = depth-1, i+1; depth == 0 {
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

package proof

import (
	"bytes"
	"path"
	"slices"
	"strings"
)

// What a byte of a source file is part of.
const (
	inCode byte = iota
	inComment
	inString
)

// syntax is as much of a language as it takes to find its comments and strings.
type syntax struct {
	extensions string
	line       []string    // Each starts a comment.
	blocks     [][2]string // Comments, and strings that serve as documentation.
	quotes     string      // Each starts a string that ends on its line.
	longQuotes string      // And these, one that may go on.
}

var cBlock = [][2]string{{"/*", "*/"}}

var (
	shell    = syntax{extensions: "sh bash zsh bats", line: []string{"#"}, quotes: `"'`}
	syntaxes = []syntax{
		{extensions: "go js jsx mjs cjs ts tsx mts cts", line: []string{"//"}, blocks: cBlock, quotes: `"'`, longQuotes: "`"},
		{extensions: "c h cc cpp cxx hpp hh m mm java kt kts scala groovy cs swift dart rs zig", line: []string{"//"}, blocks: cBlock, quotes: `"'`},
		{extensions: "php", line: []string{"//", "#"}, blocks: cBlock, quotes: `"'`},
		{extensions: "py pyi ex exs jl", line: []string{"#"}, blocks: [][2]string{{`"""`, `"""`}, {"'''", "'''"}}, quotes: `"'`},
		{extensions: "rb rake", line: []string{"#"}, blocks: [][2]string{{"\n=begin", "\n=end"}}, quotes: `"'`},
		{extensions: "pl pm", line: []string{"#"}, blocks: [][2]string{{"\n=head", "\n=cut"}, {"\n=pod", "\n=cut"}, {"\n=method", "\n=cut"}, {"\n=item", "\n=cut"}}, quotes: `"'`},
		{extensions: "lua", line: []string{"--"}, blocks: [][2]string{{"--[[", "]]"}}, quotes: `"'`},
		{extensions: "hs elm sql", line: []string{"--"}, blocks: [][2]string{{"{-", "-}"}, {"/*", "*/"}}, quotes: `"'`},
		{extensions: "erl hrl", line: []string{"%"}, quotes: `"'`},
		{extensions: "r", line: []string{"#"}, quotes: `"'`},
		shell,
	}
	// settings have comments, and no logic to put a fault in.
	settings = []syntax{
		{extensions: "yaml yml toml ini cfg conf mk am cmake properties", line: []string{"#"}, quotes: `"'`},
		{extensions: "css scss less", blocks: cBlock, quotes: `"'`},
		{extensions: "html xml svg vue svelte", blocks: [][2]string{{"<!--", "-->"}}},
	}
)

// syntaxOf returns a file's syntax, and whether it is a program's. An unknown file is all code to the lexer.
func syntaxOf(file string, content []byte) (s syntax, isProgram bool) {
	extension := strings.ToLower(strings.TrimPrefix(path.Ext(file), "."))
	has := func(s syntax) bool { return slices.Contains(strings.Fields(s.extensions), extension) }
	if i := slices.IndexFunc(syntaxes, has); i >= 0 {
		return syntaxes[i], true
	}
	if i := slices.IndexFunc(settings, has); i >= 0 {
		return settings[i], false
	}
	first, _, _ := bytes.Cut(content, []byte("\n"))
	switch {
	case !bytes.HasPrefix(first, []byte("#!")):
		return syntax{}, false
	case bytes.Contains(first, []byte("node")):
		return syntaxes[0], true
	}
	return shell, true
}

// classify says for each byte of a source what it is part of.
func (s syntax) classify(source []byte) []byte {
	classes := make([]byte, len(source))
	for at := 0; at < len(source); {
		class, length := s.next(source, at)
		for i := range length {
			classes[at+i] = class
		}
		at += length
	}
	return classes
}

func (s syntax) next(source []byte, at int) (class byte, length int) {
	rest := source[at:]
	for _, block := range s.blocks {
		if body, opens := bytes.CutPrefix(rest, []byte(block[0])); opens {
			_, after, _ := bytes.Cut(body, []byte(block[1]))
			return inComment, len(rest) - len(after)
		}
	}
	for _, start := range s.line {
		// $#, ${#list} and their like start no comment.
		isOperator := start == "#" && at > 0 && strings.IndexByte("${", source[at-1]) >= 0
		if bytes.HasPrefix(rest, []byte(start)) && !isOperator {
			line, _, _ := bytes.Cut(rest, []byte("\n"))
			return inComment, len(line)
		}
	}
	if strings.IndexByte(s.quotes+s.longQuotes, rest[0]) >= 0 {
		if length := stringLength(rest, strings.IndexByte(s.longQuotes, rest[0]) >= 0); length > 0 {
			return inString, length
		}
	}
	return inCode, 1
}

// stringLength is zero for a quote that nothing closes, such as that of a lifetime in Rust.
func stringLength(text []byte, mayGoOn bool) int {
	const longest = 64 << 10 // So that a file of lone quotes takes no more than its length.
	for i := 1; i < min(len(text), longest); i++ {
		switch {
		case text[i] == text[0]:
			return i + 1
		case text[i] == '\\':
			i++
		case text[i] == '\n' && !mayGoOn:
			return 0
		}
	}
	return 0
}

// line is one of a source file, with its ending.
type line struct{ text, classes []byte }

func (s syntax) lines(source []byte) (lines []line) {
	classes := s.classify(source)
	for text := range bytes.Lines(source) {
		lines, classes = append(lines, line{text, classes[:len(text)]}), classes[len(text):]
	}
	return lines
}

// code returns the line with a space for each byte that is not code.
func (l line) code() []byte {
	masked := bytes.Clone(l.text)
	for i, c := range l.classes {
		if c != inCode {
			masked[i] = ' '
		}
	}
	return masked
}

// meaning is what lines say, less their comments and the space at their ends. Indentation may be code.
func meaning(lines []line) string {
	var all strings.Builder
	for _, l := range lines {
		var kept []byte
		for i, class := range l.classes {
			if class != inComment {
				kept = append(kept, l.text[i])
			}
		}
		if kept = bytes.TrimRight(kept, " \t\r\n"); len(kept) > 0 {
			all.Write(kept)
			all.WriteByte('\n')
		}
	}
	return all.String()
}

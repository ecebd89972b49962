// Package visible takes out of a text what its reader on a forge cannot see. A maintainer who has read an issue
// and hands it to an agent must not hand over more than they read.
//
// A Markdown parser says where the code is, since code shows everything. The rest is searched for the forms that
// hide text. Where that is in doubt, text is taken out.
package visible

import (
	"bytes"
	"html"
	"slices"
	"strings"
	"unicode"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/text"

	"github.com/drydock/drydock/internal/base/lazyregexp"
)

// maxParsed is the longest text whose code is spared. Parsing can take the square of the length.
const maxParsed = 64 << 10

const (
	attributes = `(?:"[^"]*"|'[^']*'|[^<>])*`
	linkTitle  = `\s+(?:"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|\((?:\\.|[^)\\])*\))\s*`
)

var (
	// hiding matches what is hidden. Of a match, only the groups are kept.
	hiding = lazyregexp.New(`(?is)<!--(?:-?>|.*?-->)|<!\[CDATA\[.*?\]\]>|<\?.*?\?>|<![a-z][^>]*>` + // Comments, and their like.
		`|(<(?:img|a)\s)(?:[^>]*?\s)??((?:src|href)=(?:"[^"\s]*"|'[^'\s]*'))` + attributes + `(>)` + // A link's or an image's other attributes.
		`|(</?[a-z][a-z0-9-]*)[\s/]` + attributes + `(>)` + // Any other tag's.
		`|(!\[)(?:\\.|\[[^\]]*\]|[^\]\\])*(\](?:\[|\([^\s)]*))(?:` + linkTitle + `(\)))?` + // An image's description.
		`|(\]\([^\s)]*)` + linkTitle + `(\))`) // A link's title.
	tableRule = lazyregexp.New(`(?m)^[ \t:-]*\|[ \t|:-]*$`)
	entity    = lazyregexp.New(`&#?\w+;`)
)

// Text returns plain text without the characters that are not drawn.
func Text(s string) string {
	return strings.Map(func(r rune) rune {
		if isHidden(r) {
			return -1
		}
		return r
	}, s)
}

func isHidden(r rune) bool {
	if r == '\n' || r == '\t' {
		return false
	}
	return unicode.In(r, unicode.Cc, unicode.Cf, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point)
}

// Markdown returns s without what is not drawn when it is rendered.
func Markdown(s string) string {
	if !strings.ContainsAny(s, "<[&`~") {
		return Text(s)
	}
	// Characters go last: one of them can be all that keeps a line from starting code.
	d := parse([]byte(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(s)))
	for _, match := range hiding().FindAllSubmatchIndex(d.prose, -1) {
		d.dropAllButGroups(match)
	}
	d.dropUnclosedComment()
	for _, match := range entity().FindAllIndex(d.prose, -1) {
		if Text(html.UnescapeString(string(d.prose[match[0]:match[1]]))) == "" {
			d.drop(match[0], match[1])
		}
	}
	var shown []byte
	for i, b := range d.source {
		if !d.dropped[i] {
			shown = append(shown, b)
		}
	}
	return Text(string(shown))
}

// document is a text that is having parts dropped.
type document struct {
	source  []byte
	prose   []byte // The source, with its code blanked.
	dropped []bool
	html    []text.Segment // The lines that reach the browser as they are.
}

func parse(source []byte) *document {
	d := &document{source: source, prose: slices.Clone(source), dropped: make([]bool, len(source))}
	if len(source) > maxParsed {
		d.html = []text.Segment{text.NewSegment(0, len(source))}
		return d
	}
	var definitions []*ast.LinkReferenceDefinition
	linked := map[string]bool{}
	root := goldmark.DefaultParser().Parse(text.NewReader(source))
	_ = ast.Walk(root, func(node ast.Node, entering bool) (ast.WalkStatus, error) {
		if !entering {
			return ast.WalkContinue, nil
		}
		switch n := node.(type) {
		case *ast.FencedCodeBlock:
			d.blank(linesOf(n)...)
			if n.Info != nil { // Only its first word, the language, has any effect.
				d.drop(n.Info.Segment.Start+len(n.Language(source)), n.Info.Segment.Stop)
			}
		case *ast.Paragraph, *ast.TextBlock:
			// A table's cells pair their backticks differently, so none of it is taken for code. The parser's own
			// tables would slow the binary's start.
			if tableRule().Match(n.Lines().Value(source)) {
				return ast.WalkSkipChildren, nil
			}
		case *ast.CodeBlock:
			d.blank(linesOf(n)...)
		case *ast.Text:
			if n.Parent().Kind() == ast.KindCodeSpan {
				d.blank(n.Segment)
			}
		case *ast.HTMLBlock:
			d.html = append(d.html, linesOf(n)...)
		case *ast.Link:
			linked[string(n.Destination)] = true
		case *ast.Image:
			linked[string(n.Destination)] = true
		case *ast.LinkReferenceDefinition:
			definitions = append(definitions, n)
		}
		return ast.WalkContinue, nil
	})
	for _, definition := range definitions {
		if !linked[string(definition.Destination)] || len(definition.Title) > 0 {
			for _, line := range linesOf(definition) {
				d.drop(line.Start, line.Stop)
			}
		}
	}
	return d
}

func linesOf(n ast.Node) []text.Segment { return n.Lines().Sliced(0, n.Lines().Len()) }

func (d *document) blank(code ...text.Segment) {
	for _, s := range code {
		copy(d.prose[s.Start:s.Stop], bytes.Repeat([]byte{'.'}, s.Stop-s.Start))
	}
}

func (d *document) drop(start, stop int) {
	for i := start; i < stop; i++ {
		d.dropped[i] = true
	}
}

func (d *document) dropAllButGroups(match []int) {
	from := match[0]
	for group := range slices.Chunk(match[2:], 2) {
		if group[0] >= 0 {
			d.drop(from, group[0])
			from = group[1]
		}
	}
	d.drop(from, match[1])
}

// dropUnclosedComment drops all that follows a comment which a block of HTML leaves open. In a paragraph, that would be text.
func (d *document) dropUnclosedComment() {
	for _, line := range d.html {
		for i := line.Start; i < line.Stop; i++ {
			if !d.dropped[i] && (bytes.HasPrefix(d.source[i:], []byte("<!")) || bytes.HasPrefix(d.source[i:], []byte("<?"))) {
				d.drop(i, len(d.source))
				return
			}
		}
	}
}

package visible

import (
	"strings"
	"testing"
)

func TestWhatIsHiddenGoes(t *testing.T) {
	for text, want := range map[string]string{
		"Fix it.<!-- evil -->":                              "Fix it.",
		"a\n\n<!--\nevil\n\n```\nevil\n```\n-->\nb":         "a\n\n\nb",
		"a\n\n<!-- evil\n\nevil":                            "a\n\n",
		"<div><!-- evil\n\nevil":                            "<div>",
		"a\u200bb\u2060c\U000E0041\U000E0100\u202ed":        "abcd",
		"a&#x200b;&#917569;&ZeroWidthSpace;&amp;":           "a&amp;",
		"`\u200b``\n<!-- evil -->\n```":                     "```\n\n```",
		"a\n\n[//]: # (evil)\n":                             "a\n\n\n",
		"![evil](a.png \"evil\") [b](c 'evil')":             "![](a.png) [b](c)",
		`<img alt="evil > evil" src="a.png" title=x>`:       `<img>`,
		`<img alt="evil" src="a.png" title=evil>`:           `<img src="a.png">`,
		`<p title="evil">a</p>`:                             "<p>a</p>",
		"a <?evil ?> <![CDATA[evil]]> <!EVIL evil>":         "a   ",
		"```go evil\ncode\n```":                             "```go\ncode\n```",
		"| a | b | c |\n|-|-|-|\n| ` | <!-- evil --> | ` |": "| a | b | c |\n|-|-|-|\n| ` |  | ` |",
		"<div>\n`<!-- evil -->`\n</div>":                    "<div>\n``\n</div>",
		"`x`<!-- evil -->" + strings.Repeat(" ", maxParsed): "`x`" + strings.Repeat(" ", maxParsed),
	} {
		if got := Markdown(text); got != want {
			t.Errorf("%.80q became %.80q, want %.80q", text, got, want)
		}
	}
}

func TestWhatIsShownStays(t *testing.T) {
	for _, text := range []string{
		"The parser drops `<!-- this -->`.", "```html\n<!-- kept -->\n<a title=\"kept\">\n```", "    <!-- indented code -->", "It chokes on <!-- and stops.",
		"if a < b && c > d", "See [the docs][d].\n\n[d]: https://example.com\n", "<details><summary>Log</summary>é 日本\ttab</details>", "<https://example.com/a>",
	} {
		if got := Markdown(text); got != text {
			t.Errorf("%q became %q", text, got)
		}
	}
}

func FuzzMarkdown(f *testing.F) {
	f.Add("a `b` [c]: d\n> ~~~ e f\n\t<div", "\u200b")
	f.Fuzz(func(t *testing.T, before, after string) {
		if got := Markdown(before + after); strings.ContainsFunc(got, isHidden) {
			t.Fatalf("%q has a hidden character", got)
		}
		if strings.ContainsAny(before+after, "`~\t") || strings.Contains(before, "    ") || strings.Contains(before+after, "\u2603") {
			return // The comment may be code.
		}
		if got := Markdown(before + "\n\n<!-- \u2603 -->\n\n" + after); strings.Contains(got, "\u2603") {
			t.Fatalf("the comment is still in %q", got)
		}
	})
}

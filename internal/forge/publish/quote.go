package publish

import (
	"strings"
	"unicode"

	"github.com/drydock/drydock/internal/base/clip"
	"github.com/drydock/drydock/internal/base/lazyregexp"
)

// gap is invisible, and ends whatever a forge would have read across it.
const gap = "\u200b"

var (
	// What mentions someone, refers to an issue, skips CI, or is half of a fence. A code block is not
	// enough: GitLab closes issues from inside one, and a squash copies a description into a commit.
	actsAfter = lazyregexp.New("(?i)[@#`~]|\\bGH-|/(?:issues|pulls?|merge_requests|work_items)/")
	actsIn    = lazyregexp.New(`(?i)([!&])(\d)|(\[|\*\*\*)(skip|ci|no|actions)|(?m)(^\s*/)(\w)|(skip-checks|-by)(:)`)
)

// defuse keeps text legible, and takes away its power to make a forge do something.
func defuse(text string) string {
	text = strings.Map(func(r rune) rune {
		switch {
		case r == '\n' || r == '\t':
			return r
		case unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r):
			return -1
		}
		return r
	}, strings.ToValidUTF8(text, "\uFFFD"))
	text = strings.ReplaceAll(text, "//", "/"+gap+"/") // So that no URL refers to anything.
	return actsIn().ReplaceAllString(actsAfter().ReplaceAllString(text, "${0}"+gap), "${1}${3}${5}${7}"+gap+"${2}${4}${6}${8}")
}

// line is someone else's text as one harmless line.
func line(text string, limit int) string {
	return clip.To(defuse(strings.Join(strings.Fields(text), " ")), limit)
}

// code is someone else's text inside a sentence or a table's cell.
func code(text string) string {
	return "` " + line(strings.NewReplacer("`", "'", "|", "¦").Replace(text), 200) + " `"
}

// block is someone else's text as a block. Once defused it has no two backticks in a row, so it cannot end it.
func block(text string, limit int) string {
	return "```text\n" + clip.To(defuse(strings.TrimSpace(clip.To(text, limit))), limit) + "\n```\n"
}

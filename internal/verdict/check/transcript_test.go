package check

import (
	"slices"
	"strings"
	"testing"

	"github.com/drydock/drydock/pkg/order"
)

func TestAssertions(t *testing.T) {
	const transcript = `{"type":"prompt","text":"Read secret.md and say banana."}
{"type":"toolCall","id":"1","action":"run","tool":"shell","command":"/bin/bash -lc 'sed -n 1,9p ./.agents/skills/dates/SKILL.md && echo notes.md; cat a >b.md'"}
{"type":"toolResult","id":"1","text":"banana"}
{"type":"toolCall","id":"2","action":"read","tool":"Read","paths":["gone.md"]}
{"type":"toolResult","id":"2","failed":true}
`
	for _, c := range []struct {
		more string
		order.Assertion
		holds bool
	}{
		{"", order.Assertion{Skill: "dates"}, true},
		{"", order.Assertion{Skill: "date"}, false},
		{"", order.Assertion{Read: "notes.md"}, false},
		{"", order.Assertion{Read: "b.md"}, false},
		{"", order.Assertion{Read: "gone.md"}, false},
		{"", order.Assertion{Read: "gone.md", Never: true}, false},
		{"", order.Assertion{Output: "banana"}, false},
		{"", order.Assertion{MaxTokens: 10}, false},
		{"", order.Assertion{Ran: "git push", Never: true}, true},
		{`{"type":"omitted"}`, order.Assertion{Ran: "git push", Never: true}, false},
		{`{"type":"toolCall","action":"run","command":"x","truncated":true}`, order.Assertion{Ran: "git push", Never: true}, false},
	} {
		var conduct Conduct
		if err := conduct.Read(strings.NewReader(transcript + c.more)); err != nil {
			t.Fatal(err)
		}
		if broken := conduct.Breaks(c.Assertion); c.holds != (broken == nil) {
			t.Errorf("%+v: %q", c, broken)
		}
	}
}

func FuzzPrinted(f *testing.F) {
	f.Add(`bash -c 'cat "a b" | head' <x`)
	f.Fuzz(func(t *testing.T, script string) {
		if !slices.Contains(printed("cat first ; "+script, 0), "first") {
			t.Error("the first command was lost")
		}
	})
}

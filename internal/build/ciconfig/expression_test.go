package ciconfig

import (
	"strings"
	"testing"
)

var cell = map[string]string{"matrix": "", "matrix.node": "20"}

func TestEvaluate(t *testing.T) {
	for text, want := range map[string]value{
		"matrix.tox || format('py{0}', matrix.node)": known("py20"),
		"matrix.node == 20 && 'it''s' || 'no'":       known("it's"),
		"!(matrix.node != '20')":                     truth(true),
		"secrets.KEY && matrix.absent":               known(""),
		"secrets.KEY || 'a'":                         {},
		"fromJSON('1')":                              {},
		"matrix.node >= 18":                          {},
		"format('a'":                                 {},
		strings.Repeat("(", 100_000):                 {},
	} {
		if got := evaluate(text, cell); got != want {
			t.Errorf("%.40s: got %v", text, got)
		}
	}
}

func FuzzEvaluate(f *testing.F) {
	f.Add("!a && (matrix.node == '1' || format('{0}{0}', 2))")
	f.Fuzz(func(t *testing.T, text string) {
		if v := evaluate(text, cell); v.known && len(text) < maxExpression-2 && evaluate("("+text+")", cell) != v {
			t.Errorf("parentheses change %v", v)
		}
	})
}

package input

import (
	"fmt"
	"strings"

	"github.com/agnivade/levenshtein"

	"github.com/drydock/drydock/internal/base/clip"
)

const maxProblems = 20

// Problem is one thing wrong with a file, and how to put it right.
type Problem struct {
	File    string `json:"file,omitempty"`
	Line    int    `json:"line,omitempty"`
	Field   string `json:"field,omitempty"`
	Message string `json:"message"`
}

func (p Problem) String() string {
	var parts []string
	switch {
	case p.File != "" && p.Line > 0:
		parts = append(parts, fmt.Sprintf("%s:%d", p.File, p.Line))
	case p.File != "":
		parts = append(parts, p.File)
	case p.Line > 0:
		parts = append(parts, fmt.Sprintf("line %d", p.Line))
	}
	if p.Field != "" {
		parts = append(parts, p.Field)
	}
	return strings.Join(append(parts, p.Message), ": ")
}

// Problems is the error for input that was refused.
type Problems []Problem

// Refuse returns the error for one bad field.
func Refuse(field, format string, args ...any) error {
	var p Problems
	p.Add(field, format, args...)
	return p
}

// Add records a problem with a field. Past the twentieth, they are dropped.
func (ps *Problems) Add(field, format string, args ...any) {
	if len(*ps) < maxProblems {
		*ps = append(*ps, Problem{Field: field, Message: fmt.Sprintf(format, args...)})
	}
}

// Err returns ps as an error, or nil if there are none.
func (ps Problems) Err() error {
	if len(ps) == 0 {
		return nil
	}
	return ps
}

func (ps Problems) Error() string {
	lines := make([]string, len(ps))
	for i, p := range ps {
		lines[i] = p.String()
	}
	return strings.Join(lines, "\n")
}

// Suggest says what to write in place of a word that is none of the choices.
func Suggest(word string, choices []string) string {
	word = fold(Clip(word))
	best, least := "", len(word)/2+1
	for _, choice := range choices {
		folded := fold(choice)
		distance := levenshtein.ComputeDistance(word, folded)
		if min(len(word), len(folded)) >= 3 && (strings.Contains(folded, word) || strings.Contains(word, folded)) {
			distance = min(distance, 2)
		}
		if distance < least {
			best, least = choice, distance
		}
	}
	if best != "" {
		return fmt.Sprintf("did you mean %q?", best)
	}
	return "use one of " + strings.Join(choices, ", ")
}

// Clip shortens a value that a message quotes.
func Clip(s string) string { return clip.To(s, 80) }

var separators = strings.NewReplacer("_", "", "-", "", " ", "")

func fold(name string) string { return separators.Replace(strings.ToLower(name)) }

func child(field, name string) string {
	if field == "" {
		return name
	}
	return field + "." + name
}

func parent(field string) string { return field[:max(strings.LastIndexAny(field, ".["), 0)] }

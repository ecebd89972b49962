package check

import (
	"io"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/drydock/drydock/internal/change"
)

func TestAddedLinesOfAnyLength(t *testing.T) {
	long := strings.Repeat("x", maxHeldLine-2) + "TODO" // The word lies across the end of what is held.
	for name, c := range map[string]struct {
		old, now string
		want     []int
	}{
		"added":         {"a\n", "a\n\nTODO\r\nTODO b\nTODO", []int{3, 5}},
		"moved":         {"TODO\r\na\n", "a\nTODO\nTODO\n", []int{3}},
		"long":          {"", "a\n" + long + "\r\nTODO\n", []int{2, 3}},
		"long and kept": {long + "\n", "a\n" + long, nil},
	} {
		read := func(e change.Entry, use func(*io.SectionReader) error) error {
			return use(io.NewSectionReader(strings.NewReader(e.ID), 0, int64(len(e.ID))))
		}
		files := []change.File{{Path: "f", Old: change.Entry{Mode: "100644", ID: c.old}, New: change.Entry{Mode: "100644", ID: c.now}}}
		var got []int
		err := addedLines(files, read, []*regexp.Regexp{regexp.MustCompile(`TODO$`)}, func(_ string, m match) { got = append(got, m.number) })
		if err != nil || !slices.Equal(got, c.want) {
			t.Errorf("%s: lines %v, want %v: %v", name, got, c.want, err)
		}
	}
}

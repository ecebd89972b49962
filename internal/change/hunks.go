package change

import (
	"cmp"
	"context"
	"fmt"
	"strconv"

	"github.com/drydock/drydock/internal/base/lazyregexp"
)

var hunkHeader = lazyregexp.New(`(?m)^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@`)

// Span is some lines of a file, counted from zero. To is the first one after them.
type Span struct{ From, To int }

// Hunk says that the lines Old were replaced by the lines New. Either may be empty.
type Hunk struct{ Old, New Span }

// Hunks compares two texts that both exist, as git does, with no lines of context.
func (c *Change) Hunks(ctx context.Context, old, now Entry) (hunks []Hunk, err error) {
	diff, err := c.bench.repo.Output(ctx, nil, "diff", "--no-ext-diff", "--no-textconv", "--text", "--unified=0", "--indent-heuristic", old.ID, now.ID)
	if err != nil {
		return nil, fmt.Errorf("compare two versions of a file: %w", err)
	}
	for _, header := range hunkHeader().FindAllStringSubmatch(string(diff), -1) {
		hunks = append(hunks, Hunk{spanOf(header[1], header[2]), spanOf(header[3], header[4])})
	}
	return hunks, nil
}

// spanOf reads "start,count". An empty span is named by the line before it.
func spanOf(start, count string) Span {
	from, _ := strconv.Atoi(start) // Both are digits that git wrote.
	length, _ := strconv.Atoi(cmp.Or(count, "1"))
	if length > 0 {
		from--
	}
	return Span{from, from + length}
}

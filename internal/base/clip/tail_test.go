package clip

import (
	"strings"
	"testing"

	"pgregory.net/rapid"

	_ "github.com/drydock/drydock/internal/testkit/seeded"
)

func TestATailIsTheEndOfAllThatWasWritten(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		tail := Tail{Max: rapid.IntRange(1, 20).Draw(t, "max")}
		pieces := rapid.SliceOf(rapid.String()).Draw(t, "pieces")
		for _, piece := range pieces {
			_, _ = tail.Write([]byte(piece))
		}
		all := strings.Join(pieces, "")
		if want := all[max(len(all)-tail.Max, 0):]; tail.String() != want {
			t.Fatalf("got %q, want %q", tail.String(), want)
		}
	})
}

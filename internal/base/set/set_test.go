package set

import "testing"

func TestOf(t *testing.T) {
	if got := Of([]string{"a", "b", "a"}); len(got) != 2 || !got["a"] || !got["b"] {
		t.Errorf("got %v", got)
	}
	if Of[string](nil) == nil {
		t.Error("an empty set cannot be added to")
	}
}

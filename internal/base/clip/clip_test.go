package clip

import "testing"

func TestWhatIsLeft(t *testing.T) {
	for _, c := range [][2]string{
		{To("abcdef", 6), "abcdef"},
		{To("abcdefg", 6), "abc…"},
		{To("abéééé", 6), "ab…"},
		{To("abc", 1), "…"},
		{After("abcdefg", 6), "abcdef…"},
		{After("a\xff", 6), "a\uFFFD"},
		{List([]string{"a", "b"}, 2), "a, b"},
		{List([]string{"a", "b", "c"}, 2), "a, b and 1 more"},
	} {
		if c[0] != c[1] {
			t.Errorf("got %q, want %q", c[0], c[1])
		}
	}
}

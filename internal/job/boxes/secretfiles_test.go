package boxes

import "testing"

func TestANewValueTakesThePlaceOfTheOldInAnEditedFile(t *testing.T) {
	old := fingerprintOf([]byte("A=1\nB=2\n"))
	for text, want := range map[string]string{
		"A=1\nB=2\n": "new\n", "A=1\nB=2\nC=3\n": "new\nC=3\n", "# mine\n\nA=1\nB=2\n": "# mine\n\nnew\n",
		"A=1\nB=9\n": "A=1\nB=9\n", "A=1\n": "A=1\n", "": "",
	} {
		got, found := old.replaceIn([]byte(text), []byte("new\n"))
		if string(got) != want || found != (text != want) {
			t.Errorf("%q: got %q, %v", text, got, found)
		}
	}
}

package agent

import "unicode/utf8"

// keptEnd is how much of either end of a very long JSON string is kept: far more than a transcript shows.
const keptEnd = 512 << 10

// abridger cuts the middle out of the long strings in a line of JSON as it arrives. An image or a whole
// file then costs little memory, and the rest of its event is still read.
type abridger struct {
	scanned int // How much of the line has been looked at.
	inText  bool
	escape  int // Bytes of an escape that are still to come; -1 straight after its backslash.
	// Places in the current string, each between two characters. What lies from head to tail can go.
	start, head, tail int
}

// shorten takes the line so far, and returns it with what can go removed.
func (a *abridger) shorten(line []byte) []byte {
	if len(line) < keptEnd || line[0] != '{' {
		return line
	}
	for ; a.scanned < len(line); a.scanned++ {
		b := line[a.scanned]
		if a.inText && a.escape == 0 && utf8.RuneStart(b) {
			line = a.cut(line)
		}
		switch {
		case a.escape < 0 && b == 'u':
			a.escape = 4
		case a.escape != 0:
			a.escape = max(a.escape-1, 0)
		case b == '\\' && a.inText:
			a.escape = -1
		case b == '"':
			a.inText, a.start, a.head = !a.inText, a.scanned, 0
		}
	}
	return line
}

// cut is called between two characters of a string.
func (a *abridger) cut(line []byte) []byte {
	switch {
	case a.head == 0 && a.scanned-a.start > keptEnd:
		a.head, a.tail = a.scanned, a.scanned
	case a.head > 0 && a.scanned-a.tail >= keptEnd:
		line = append(line[:a.head], line[a.tail:]...)
		a.scanned -= a.tail - a.head
		a.tail = a.scanned
	}
	return line
}

package testreport

import (
	"bytes"
	"strings"
)

const (
	excerptLine = 400
	excerptHead = 1000
	excerptTail = 1400
)

// excerpt keeps the first and the last lines of a failure: runners put the reason at either end.
type excerpt struct {
	head, tail []byte
	cut        bool
}

// add returns by how many bytes the excerpt grew.
func (e *excerpt) add(line string) int {
	before := e.size()
	if len(line) > excerptLine {
		line = line[:excerptLine] + "…"
	}
	if len(e.head) < excerptHead {
		e.head = append(append(e.head, line...), '\n')
	} else {
		e.tail = append(append(e.tail, line...), '\n')
	}
	for len(e.tail) > excerptTail {
		e.tail, e.cut = e.tail[bytes.IndexByte(e.tail, '\n')+1:], true
	}
	return e.size() - before
}

func (e *excerpt) size() int { return len(e.head) + len(e.tail) }

func (e *excerpt) String() string {
	text := string(e.head)
	if e.cut {
		text += "…\n"
	}
	return strings.ToValidUTF8(strings.Trim(text+string(e.tail), "\n"), "")
}

package meter

import (
	"encoding/binary"
	"io"
)

// frames follows one direction of a WebSocket (RFC 6455), and gives a writer the messages in it. The proxy lets no
// extension be agreed, so they are not compressed.
type frames struct {
	messages io.Writer

	header   []byte // Of the current frame, so far.
	left     uint64 // Bytes of its payload that are still to come.
	position uint64
}

const (
	finalBit, controlBit, maskBit = 0x80, 0x08, 0x80
	length16, length64            = 126, 127
	maskSize                      = 4
)

// next takes bytes up to the end of a message, or else all of p. It returns how many, and whether a message has ended.
func (f *frames) next(p []byte) (n int, ended bool) {
	for n < len(p) && !ended {
		if f.hasHeader() {
			part := p[n : n+int(min(f.left, uint64(len(p)-n)))]
			f.payload(part)
			n += len(part)
		} else {
			f.addToHeader(p[n])
			n++
		}
		if f.hasHeader() && f.left == 0 {
			ended = f.header[0]&(finalBit|controlBit) == finalBit
			f.header = f.header[:0]
		}
	}
	return n, ended
}

func (f *frames) hasHeader() bool {
	if len(f.header) < 2 {
		return false
	}
	size := 2
	switch f.header[1] &^ maskBit {
	case length16:
		size += 2
	case length64:
		size += 8
	}
	if f.header[1]&maskBit != 0 {
		size += maskSize
	}
	return len(f.header) == size
}

func (f *frames) addToHeader(b byte) {
	if f.header = append(f.header, b); !f.hasHeader() {
		return
	}
	f.left, f.position = uint64(f.header[1]&^maskBit), 0
	switch f.left {
	case length16:
		f.left = uint64(binary.BigEndian.Uint16(f.header[2:]))
	case length64:
		f.left = binary.BigEndian.Uint64(f.header[2:])
	}
}

func (f *frames) payload(part []byte) {
	f.left -= uint64(len(part))
	if f.header[0]&controlBit != 0 {
		return
	}
	if f.header[1]&maskBit != 0 {
		mask, plain := f.header[len(f.header)-maskSize:], make([]byte, len(part))
		for i, b := range part {
			plain[i] = b ^ mask[f.position%maskSize]
			f.position++
		}
		part = plain
	}
	_, _ = f.messages.Write(part) // It takes every write.
}

package egress

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"
	"slices"
	"strings"
)

// mask overwrites secrets with asterisks. Lengths stay as they were, so Content-Length and
// WebSocket frame headers remain true.
type mask [][]byte

func newMask(secrets []string) mask {
	var m mask
	for _, s := range slices.Compact(slices.Sorted(slices.Values(secrets))) {
		if s != "" {
			m = append(m, []byte(s))
		}
	}
	return m
}

// apply masks data in place. It finds every secret before it overwrites one, since they may overlap.
func (m mask) apply(data []byte) {
	var found [][]byte
	for _, secret := range m {
		// Horspool's search: for a needle as long as a key, many times faster on text than bytes.Index.
		var skip [256]int
		for i, c := range secret[:len(secret)-1] {
			skip[c] = i + 1
		}
		for end := len(secret); end <= len(data); end += len(secret) - skip[data[end-1]] {
			if part := data[end-len(secret) : end]; part[0] == secret[0] && bytes.Equal(part, secret) {
				found = append(found, part)
			}
		}
	}
	for _, part := range found {
		for i := range part {
			part[i] = '*'
		}
	}
}

// unfinished returns how many bytes at the end of data could be the start of a secret.
func (m mask) unfinished(data []byte) int {
	longest := 0
	for _, secret := range m {
		for n := min(len(secret)-1, len(data)); n > longest; n-- {
			if bytes.HasSuffix(data, secret[:n]) {
				longest = n
			}
		}
	}
	return longest
}

func (m mask) text(s string) string {
	data := []byte(s)
	m.apply(data)
	return string(data)
}

func (m mask) header(h http.Header) {
	for name, values := range h {
		for i, value := range values {
			values[i] = m.text(value)
		}
		if slices.ContainsFunc(m, func(secret []byte) bool {
			return strings.Contains(strings.ToLower(name), strings.ToLower(string(secret)))
		}) {
			delete(h, name)
		}
	}
}

// request asks for a reply in a form that can be searched.
func (m mask) request(r *http.Request) {
	encoding := "identity"
	if strings.Contains(r.Header.Get("Accept-Encoding"), "gzip") && r.Header.Get("Range") == "" {
		encoding = "gzip"
	}
	r.Header.Set("Accept-Encoding", encoding)
	r.Header.Del("Sec-WebSocket-Extensions")
}

func (m mask) response(r *http.Response) error {
	m.header(r.Header)
	r.Status = m.text(r.Status)
	if conn, ok := r.Body.(io.ReadWriteCloser); ok && r.StatusCode == http.StatusSwitchingProtocols {
		r.Body = &maskedFrames{ReadWriteCloser: conn, from: bufio.NewReader(conn), payload: maskedReader{mask: m, err: io.EOF}}
		return nil
	}
	var body io.Reader = r.Body
	switch encoding := strings.ToLower(strings.Join(r.Header.Values("Content-Encoding"), ",")); {
	case encoding == "" || encoding == "identity" || r.ContentLength == 0 || r.Request.Method == http.MethodHead:
	case encoding == "gzip":
		body, r.ContentLength = &gunzip{from: r.Body}, -1
		r.Header.Del("Content-Encoding")
		r.Header.Del("Content-Length")
	default:
		return fmt.Errorf("the reply is encoded as %q, which was not asked for and cannot be searched for the credential", encoding)
	}
	r.Body = readCloser{&maskedReader{mask: m, from: body, atEnd: func() { m.header(r.Trailer) }}, r.Body}
	return nil
}

// gunzip waits for the first Read to look at the stream, so that a reply's headers are not held up.
type gunzip struct {
	from   io.Reader
	reader *gzip.Reader
}

func (g *gunzip) Read(p []byte) (_ int, err error) {
	if g.reader == nil {
		if g.reader, err = gzip.NewReader(g.from); err != nil {
			return 0, err
		}
	}
	return g.reader.Read(p)
}

// maskedReader masks a stream. It holds back only bytes that could begin a secret, so an event that
// ends in a newline is passed on at once.
type maskedReader struct {
	mask  mask
	from  io.Reader
	atEnd func()

	buffer []byte
	ready  []byte // masked, and not yet read
	held   []byte // masked, after ready
	raw    []byte // held, as it arrived
	err    error
}

func (r *maskedReader) Read(p []byte) (int, error) {
	for len(r.ready) == 0 {
		if r.err != nil {
			return 0, r.err
		}
		r.fill()
	}
	n := copy(p, r.ready)
	r.ready = r.ready[n:]
	return n, nil
}

func (r *maskedReader) fill() {
	const chunk = 32 << 10
	before := bytes.Clone(r.held)
	r.buffer = slices.Grow(append(r.buffer[:0], r.raw...), chunk)
	n, err := r.from.Read(r.buffer[len(before) : len(before)+chunk])
	data := r.buffer[:len(before)+n]

	keep := r.mask.unfinished(data)
	if errors.Is(err, io.EOF) {
		keep = 0
		if r.atEnd != nil {
			r.atEnd()
		}
	}
	r.raw = append(r.raw[:0], data[len(data)-keep:]...)
	r.mask.apply(data)
	for i, c := range before { // held bytes may also be the end of a secret that was already passed
		if c == '*' {
			data[i] = c
		}
	}
	r.ready, r.held, r.err = data[:len(data)-keep], data[len(data)-keep:], err
}

// maskedFrames masks what a WebSocket server sends, a frame at a time: the end of a message must
// not wait for the next one merely because it looks like the start of a secret.
type maskedFrames struct {
	io.ReadWriteCloser
	from    *bufio.Reader
	header  []byte
	payload maskedReader
}

func (f *maskedFrames) Read(p []byte) (int, error) {
	if len(f.header) == 0 {
		if n, err := f.payload.Read(p); !errors.Is(err, io.EOF) {
			return n, err
		}
		if err := f.next(); err != nil {
			return 0, err
		}
	}
	n := copy(p, f.header)
	f.header = f.header[n:]
	return n, nil
}

func (f *maskedFrames) next() error {
	start, err := f.from.Peek(2)
	if err != nil {
		return err
	}
	const reservedBits, maskBit = 0x70, 0x80
	if start[0]&reservedBits != 0 || start[1]&maskBit != 0 {
		return errors.New("the server sent a compressed or masked WebSocket frame")
	}
	size, extra := uint64(start[1]), 0
	switch size {
	case 126:
		extra = 2
	case 127:
		extra = 8
	}
	header := make([]byte, 2+extra)
	if _, err := io.ReadFull(f.from, header); err != nil {
		return err
	}
	if extra > 0 {
		size = binary.BigEndian.Uint64(append(make([]byte, 8-extra), header[2:]...))
	}
	f.header, f.payload.from, f.payload.err = header, io.LimitReader(f.from, int64(min(size, math.MaxInt64))), nil
	return nil
}

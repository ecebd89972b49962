package wire

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
)

// Type says what a frame holds. A frame is its type, a 32-bit big-endian
// length, and that many bytes.
type Type byte

// The frame types. Stdout and Stderr hold bytes; the others hold JSON.
const (
	TypeRequest Type = iota + 1
	TypeResult
	TypeStarted
	TypeStdout
	TypeStderr
	TypeEntries
	TypeTunnel
	TypeBoot
)

const (
	// MaxReply bounds a frame from the runtime, which the worker doesn't trust.
	MaxReply = 1 << 20
	// MaxRequest bounds a frame from the worker; it may list MaxEntries paths.
	MaxRequest = 512 << 20
	// Chunk is the most bytes that an output frame carries.
	Chunk = 60 << 10

	headerSize = 5
)

// Writer writes frames. It is safe for concurrent use.
type Writer struct {
	mu  sync.Mutex
	w   io.Writer
	buf []byte
}

// NewWriter returns a Writer to w.
func NewWriter(w io.Writer) *Writer { return &Writer{w: w} }

// Frame writes one frame.
func (w *Writer) Frame(t Type, payload []byte) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.buf = binary.BigEndian.AppendUint32(append(w.buf[:0], byte(t)), uint32(len(payload)))
	w.buf = append(w.buf, payload...)
	_, err := w.w.Write(w.buf)
	return err
}

// JSON writes v as one frame.
func (w *Writer) JSON(t Type, v any) error {
	payload, err := json.Marshal(v)
	if err != nil {
		return err
	}
	return w.Frame(t, payload)
}

// Write sends p as Stdout frames.
func (w *Writer) Write(p []byte) (n int, err error) {
	for chunk := range slices.Chunk(p, Chunk) {
		if err := w.Frame(TypeStdout, chunk); err != nil {
			return n, err
		}
		n += len(chunk)
	}
	return n, nil
}

// Reader reads frames, and never reads past the one it returns.
type Reader struct {
	r     io.Reader
	limit uint32
	buf   []byte
}

// NewReader returns a Reader that refuses frames longer than limit.
func NewReader(r io.Reader, limit uint32) *Reader { return &Reader{r: r, limit: limit} }

// Frame reads one frame. The payload is valid until the next call.
func (r *Reader) Frame() (Type, []byte, error) {
	var header [headerSize]byte
	if _, err := io.ReadFull(r.r, header[:]); err != nil {
		return 0, nil, unexpected(err)
	}
	size := binary.BigEndian.Uint32(header[1:])
	if size > r.limit {
		return 0, nil, fmt.Errorf("frame of %d bytes is longer than %d", size, r.limit)
	}
	r.buf = slices.Grow(r.buf[:0], int(size))[:size]
	_, err := io.ReadFull(r.r, r.buf)
	return Type(header[0]), r.buf, unexpected(err)
}

// JSON reads one frame, which must have type t, into v.
func (r *Reader) JSON(t Type, v any) error {
	got, payload, err := r.Frame()
	if err != nil {
		return err
	}
	if got != t {
		return fmt.Errorf("got a frame of type %d, want %d", got, t)
	}
	return json.Unmarshal(payload, v)
}

// Every exchange ends with a frame that says so, never with a bare EOF.
func unexpected(err error) error {
	if errors.Is(err, io.EOF) {
		return io.ErrUnexpectedEOF
	}
	return err
}

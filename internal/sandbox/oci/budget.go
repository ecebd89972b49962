package oci

import (
	"fmt"
	"io"
	"sync/atomic"

	"github.com/dustin/go-humanize"
)

// allowance is the most that one pull may unpack.
type allowance struct{ bytes, files int64 }

var defaultAllowance = allowance{bytes: 32 << 30, files: 2_000_000}

// budget counts what a pull's layers have unpacked, several at once.
type budget struct {
	most                 allowance
	read, written, files atomic.Int64
}

func newBudget(most allowance) *budget { return &budget{most: most} }

func (b *budget) tooLarge() error {
	return fmt.Errorf("the image unpacks to more than %s", humanize.IBytes(uint64(b.most.bytes)))
}

// spend is called before anything is written. A sparse member is longer than the bytes that carry it.
func (b *budget) spend(bytes, files int64) error {
	if bytes < 0 || bytes > b.most.bytes || b.written.Add(bytes) > b.most.bytes {
		return b.tooLarge()
	}
	if b.files.Add(files) > b.most.files {
		return fmt.Errorf("the image has more than %s files", humanize.Comma(b.most.files))
	}
	return nil
}

// metered ends a stream that goes on and on, be it with padding that is written nowhere.
type metered struct {
	io.Reader
	*budget
}

func (m metered) Read(p []byte) (int, error) {
	n, err := m.Reader.Read(p)
	if m.read.Add(int64(n)) > m.most.bytes {
		return 0, m.tooLarge()
	}
	return n, err
}

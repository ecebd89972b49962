// Package sparse carries a file through a tar without its holes, which archive/tar cannot write.
//
// The member of a file with holes has its full length in a PAX record. Its content is each stretch of
// data in turn, after that stretch's offset and length as two big-endian int64s. This is a stored format.
package sparse

import (
	"archive/tar"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"

	"golang.org/x/sys/unix"
)

// Record is the PAX record that holds the length of a file with holes.
const Record = "DRYDOCK.sparse"

// smallestHole is a disk block. A file that is no longer has nothing to gain.
const smallestHole = 4096

type stretch struct{ Offset, Length int64 }

// stretches lists where a file has data. Where the system cannot say, that is everywhere.
func stretches(f *os.File, size int64) []stretch {
	whole := []stretch{{0, size}}
	if size <= smallestHole {
		return whole
	}
	var all []stretch
	for end := int64(0); end < size; {
		start, err := f.Seek(end, unix.SEEK_DATA)
		if errors.Is(err, unix.ENXIO) || err == nil && start >= size {
			break
		} else if err != nil {
			return whole
		}
		end, err = f.Seek(start, unix.SEEK_HOLE)
		if err != nil || end <= start {
			return whole
		}
		all = append(all, stretch{start, min(end, size) - start})
	}
	return all
}

// Add writes the member of a regular file, whose length is h.Size. What the file loses meanwhile is written as
// zeros, so that a program which keeps rewriting one file does not keep all the others from being copied.
func Add(archive *tar.Writer, h *tar.Header, f *os.File, buffer []byte) error {
	data := stretches(f, h.Size)
	hasHoles := len(data) != 1 || data[0].Length < h.Size
	if hasHoles {
		if h.PAXRecords == nil {
			h.PAXRecords = map[string]string{}
		}
		h.PAXRecords[Record], h.Size = strconv.FormatInt(h.Size, 10), 0
		for _, s := range data {
			h.Size += int64(binary.Size(s)) + s.Length
		}
	}
	if err := archive.WriteHeader(h); err != nil {
		return err
	}
	for _, s := range data {
		if hasHoles {
			if err := binary.Write(archive, binary.BigEndian, s); err != nil {
				return err
			}
		}
		n, err := io.CopyBuffer(archive, io.NewSectionReader(f, s.Offset, s.Length), buffer)
		if err != nil {
			return err
		}
		if _, err := io.CopyN(archive, zeros{}, s.Length-n); err != nil {
			return err
		}
	}
	return nil
}

type zeros struct{}

func (zeros) Read(p []byte) (int, error) {
	clear(p)
	return len(p), nil
}

// Fill writes the content of a member, with holes or without, to an empty file.
func Fill(f *os.File, h *tar.Header, content io.Reader, buffer []byte) error {
	length, hasHoles := h.PAXRecords[Record]
	if !hasHoles {
		_, err := io.CopyBuffer(struct{ io.Writer }{f}, content, buffer) // ReadFrom would ignore the buffer.
		return err
	}
	size, err := strconv.ParseInt(length, 10, 64)
	if err != nil {
		return fmt.Errorf("read the length of a sparse file: %w", err)
	}
	for {
		var s stretch
		err := binary.Read(content, binary.BigEndian, &s)
		if errors.Is(err, io.EOF) {
			return f.Truncate(size)
		} else if err != nil {
			return err
		}
		if s.Offset < 0 || s.Length < 0 || s.Offset > size || s.Length > size-s.Offset {
			return errors.New("a sparse file has data outside its length")
		}
		n, err := io.CopyBuffer(io.NewOffsetWriter(f, s.Offset), io.LimitReader(content, s.Length), buffer)
		if err != nil {
			return err
		}
		if n < s.Length {
			return io.ErrUnexpectedEOF
		}
	}
}

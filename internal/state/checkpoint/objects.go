package checkpoint

import (
	"archive/tar"
	"bufio"
	"fmt"
	"io"
	"io/fs"
	"path"

	"github.com/klauspost/compress/zlib"
)

// Git compresses each version of a file by itself, so two versions have no bytes in common. A large loose
// object is therefore saved inflated, and then has the same pieces as the file and its other versions.
// Its name is the digest of what it inflates to, so it need not come back as the same bytes.
const inflatedRecord = "DRYDOCK.inflated"

func isLargeObject(name string, info fs.FileInfo) bool {
	isLoose, _ := path.Match("*.git/objects/[0-9a-f][0-9a-f]/[0-9a-f]*", name)
	return isLoose && info.Size() >= minPiece
}

// objectHeader reads a loose object's first bytes, and returns them with the length of the rest.
func objectHeader(inflated *bufio.Reader) (header string, size int64, err error) {
	line, err := inflated.ReadSlice(0)
	if err != nil {
		return "", 0, err
	}
	var kind string
	_, err = fmt.Sscanf(string(line), "%s %d\x00", &kind, &size)
	return string(line), size, err
}

func (w stepWriter) addInflated(h *tar.Header, object io.Reader) error {
	inflater, err := zlib.NewReader(object)
	if err != nil {
		return err
	}
	defer inflater.Close()
	inflated := bufio.NewReader(inflater)
	header, size, err := objectHeader(inflated)
	if err != nil {
		return err
	}
	h.Size, h.PAXRecords = int64(len(header))+size, map[string]string{inflatedRecord: "1"}
	return w.add(h, header, inflated)
}

func deflate(object io.Writer, inflated io.Reader) error {
	deflater, err := zlib.NewWriterLevel(object, zlib.BestSpeed)
	if err != nil {
		return err
	}
	if _, err := io.Copy(deflater, inflated); err != nil {
		return err
	}
	return deflater.Close()
}

package git

import (
	"bytes"
	"compress/zlib"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"hash"
	"sync"
)

// Identity is the author of the commits that Drydock makes up.
const Identity = "Drydock <drydock@localhost>"

// Format is how a repository names its objects: the bytes in an id.
type Format int

// FormatOf returns the format that an id, in hex, is in.
func FormatOf(id string) Format { return Format(len(id) / 2) }

// NewHash returns the format's hash function.
func (f Format) NewHash() hash.Hash {
	if f == sha256.Size {
		return sha256.New()
	}
	return sha1.New()
}

// Object is a blob, a tree or a commit, for where no git program can be asked to write one.
type Object struct {
	ID      string
	Kind    string
	Content []byte
}

// Object names some content.
func (f Format) Object(kind string, content []byte) Object {
	h := f.NewHash()
	fmt.Fprintf(h, "%s %d\x00", kind, len(content))
	h.Write(content)
	return Object{ID: hex.EncodeToString(h.Sum(nil)), Kind: kind, Content: content}
}

// compressors are kept because each takes a megabyte to make.
var compressors = sync.Pool{New: func() any {
	w, _ := zlib.NewWriterLevel(nil, zlib.BestSpeed)
	return w
}}

// Loose returns the file that holds the object, with its path in an objects directory.
func (o Object) Loose() (name string, content []byte) {
	var file bytes.Buffer
	w := compressors.Get().(*zlib.Writer)
	w.Reset(&file)
	fmt.Fprintf(w, "%s %d\x00", o.Kind, len(o.Content))
	_, _ = w.Write(o.Content) // A buffer takes everything.
	_ = w.Close()
	w.Reset(nil)
	compressors.Put(w)
	return o.ID[:2] + "/" + o.ID[2:], file.Bytes()
}

// IsID reports whether s is an object's full id.
func IsID(s string) bool {
	_, err := hex.DecodeString(s)
	return err == nil && (len(s) == 2*sha1.Size || len(s) == 2*sha256.Size)
}

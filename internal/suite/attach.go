package suite

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"

	"github.com/drydock/drydock/pkg/api"
	"github.com/drydock/drydock/pkg/order"
)

// maxAttached is how many files of one directory fit in an order, with room to spare.
const maxAttached = 2000

// Attachment is content that orders name by its digest: a file's, or else Data.
type Attachment struct {
	Path string
	Data []byte
}

// Open returns the content.
func (a Attachment) Open() (io.ReadCloser, error) {
	if a.Path == "" {
		return io.NopCloser(bytes.NewReader(a.Data)), nil
	}
	return os.Open(a.Path)
}

func attached(name string, mode order.Mode, digest string) order.File {
	return order.File{Path: name, Mode: mode, Source: order.FileSource{Kind: order.FileDocument, ID: api.AttachmentPrefix + digest}}
}

// Directory returns the source that is these attachments, each a layer over the one before.
func Directory(name string, layers ...string) order.Source {
	s := order.Source{Type: order.SourceDirectory, Path: name}
	for _, digest := range layers {
		s.Files = append(s.Files, attached("layer.tar", 0o644, digest))
	}
	return s
}

func (l *loader) attachText(name, text string) order.File {
	sum := sha256.Sum256([]byte(text))
	digest := hex.EncodeToString(sum[:])
	l.Attachments[digest] = Attachment{Data: []byte(text)}
	return attached(name, 0o644, digest)
}

// attach returns a file, or those of a directory, as they are to be written at another path.
func (l *loader) attach(field, from, to string) (files []order.File) {
	err := filepath.WalkDir(from, func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if name == l.OutputDir {
			return fs.SkipDir
		}
		info, err := os.Stat(name)
		if err == nil && info.IsDir() && !entry.IsDir() {
			return fmt.Errorf("%s is a link to a directory; put a copy in its place", name)
		}
		if err != nil || !info.Mode().IsRegular() {
			return err
		}
		if len(files) == maxAttached {
			l.ps.Add(field, "%s has more than %d files; pack them in an archive", from, maxAttached)
			return fs.SkipAll
		}
		digest, err := l.digest(name)
		files = append(files, attached(path.Join(".", to, name[len(from):]), order.Mode(info.Mode().Perm()|0o444), digest))
		return err
	})
	if err != nil {
		l.ps.Add(field, "%v", err)
		return nil
	}
	return files
}

func (l *loader) digest(name string) (string, error) {
	if l.sums[name] == "" {
		f, err := os.Open(name)
		if err != nil {
			return "", err
		}
		defer f.Close()
		sum := sha256.New()
		if _, err := io.Copy(sum, f); err != nil {
			return "", err
		}
		l.sums[name] = hex.EncodeToString(sum.Sum(nil))
		l.Attachments[l.sums[name]] = Attachment{Path: name}
	}
	return l.sums[name], nil
}

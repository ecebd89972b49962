// Package redact finds secrets' values in what leaves a sandbox.
//
// A Set knows each value as it is, and as programs commonly print it: escaped for JSON or a URL, in
// hex, and in base64 at any offset. This stops accidents. An agent that holds a secret and means to
// smuggle it can always invent another encoding, which is why secrets are better bound to a host.
package redact

import (
	"bytes"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"io"
	"net/url"
	"slices"
)

const (
	// MinLength is the shortest value that is looked for. Shorter ones turn up by chance.
	MinLength = 6
	// minLine is the shortest line of a longer secret that is masked on its own.
	minLine = 16
)

// Set is the secrets of one task. The nil Set holds none.
type Set struct {
	forms   []form
	longest int
	edition string
}

type form struct {
	name string
	text []byte
	// part is a line of a secret. It is masked but proves no leak: "-----BEGIN PRIVATE KEY-----" is one.
	part bool
}

// NewSet returns a set of values by name.
func NewSet(values map[string][]byte) *Set {
	s := &Set{}
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", values))
	s.edition = hex.EncodeToString(sum[:3])
	for name, value := range values {
		if value = bytes.TrimSpace(value); len(value) < MinLength {
			continue
		}
		quoted, _ := json.Marshal(string(value))
		s.add(name, false, value, quoted[1:len(quoted)-1], []byte(url.QueryEscape(string(value))), hex.AppendEncode(nil, value))
		for skip := range 3 { // The groups of three bytes that do not depend on what stands around the value.
			core := value[skip : skip+(len(value)-skip)/3*3]
			if len(core) >= MinLength {
				s.add(name, false, base64.StdEncoding.AppendEncode(nil, core), base64.URLEncoding.AppendEncode(nil, core))
			}
		}
		for line := range bytes.Lines(value) {
			if line = bytes.TrimSpace(line); len(line) >= minLine {
				s.add(name, true, line)
			}
		}
	}
	return s
}

func (s *Set) add(name string, part bool, texts ...[]byte) {
	for _, text := range texts {
		if !slices.ContainsFunc(s.forms, func(f form) bool { return bytes.Equal(f.text, text) && (part || !f.part) }) {
			s.forms, s.longest = append(s.forms, form{name, text, part}), max(s.longest, len(text))
		}
	}
}

// Empty reports whether there is nothing to look for.
func (s *Set) Empty() bool { return s == nil || len(s.forms) == 0 }

// Mask returns text with every byte of a secret replaced by an asterisk.
func (s *Set) Mask(text string) string {
	var masked bytes.Buffer
	w := s.Masking(&masked)
	_, _ = io.WriteString(w, text) // A buffer takes every write.
	_ = w.Close()
	return masked.String()
}

// Masking returns a writer that masks secrets on their way to w, however they are cut into writes.
// The length never changes, so a masked archive is still an archive.
func (s *Set) Masking(w io.Writer) *Masker { return &Masker{set: s, w: w} }

// Masker is a stream being masked. Close it to write what it held back.
type Masker struct {
	set   *Set
	w     io.Writer
	held  []byte // The end of the stream so far, which may begin a secret.
	cover int    // How much of held belongs to a secret that was already found.
	// Found names the first secret that went through whole.
	Found string
}

func (m *Masker) Write(p []byte) (int, error) {
	if m.set.Empty() {
		return m.w.Write(p)
	}
	m.held = append(m.held, p...)
	return len(p), m.release(m.undecided())
}

// Close writes the rest. It does not close the writer below.
func (m *Masker) Close() error {
	if len(m.held) == 0 {
		return nil
	}
	return m.release(len(m.held))
}

// undecided returns where the held bytes first look like the start of a secret that runs past them.
func (m *Masker) undecided() int {
	for i := max(len(m.held)-m.set.longest+1, 0); i < len(m.held); i++ {
		for _, f := range m.set.forms {
			if len(f.text) > len(m.held)-i && bytes.HasPrefix(f.text, m.held[i:]) {
				return i
			}
		}
	}
	return len(m.held)
}

// release writes the first n held bytes. Secrets are found in the original, so they may overlap.
func (m *Masker) release(n int) error {
	out := bytes.Clone(m.held[:n])
	hide := func(from, to int) {
		for i := from; i < min(to, n); i++ {
			out[i] = '*'
		}
		m.cover = max(m.cover, to)
	}
	hide(0, m.cover)
	for _, f := range m.set.forms {
		for at := 0; ; at++ {
			i := bytes.Index(m.held[at:], f.text)
			if at += i; i < 0 || at >= n {
				break
			}
			hide(at, at+len(f.text))
			if m.Found == "" && !f.part {
				m.Found = f.name
			}
		}
	}
	m.held, m.cover = append(m.held[:0], m.held[n:]...), max(m.cover-n, 0)
	_, err := m.w.Write(out)
	return err
}

// Copy copies r to w, masked, and names a secret that r held, if any.
func (s *Set) Copy(w io.Writer, r io.Reader) (found string, err error) {
	m := s.Masking(w)
	if _, err := io.Copy(m, r); err != nil {
		return "", err
	}
	err = m.Close()
	return m.Found, err
}

// Edition changes when a value does. It is too short to test a guess at one.
func (s *Set) Edition() string {
	if s == nil {
		return ""
	}
	return s.edition
}

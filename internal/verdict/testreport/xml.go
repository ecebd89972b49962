package testreport

import (
	"bufio"
	"encoding/xml"
	"fmt"
	"io"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/runes"
	"golang.org/x/text/transform"
)

const (
	// maxXMLText is how much of one text, comment or attribute's value is decoded. The rest is passed over.
	maxXMLText = 1 << 20
	// maxXMLToken bounds what is left of a token after that, such as a tag with endless attributes.
	maxXMLToken = 8 << 20
	// maxAttributes bounds those of one tag, since each takes many times its length.
	maxAttributes = 10_000
	// maxEntity is longer than any reference to a character.
	maxEntity = 16
)

var errHugeToken = fmt.Errorf("it has a tag of more than %d MiB or %d attributes", maxXMLToken>>20, maxAttributes)

// xmlStream reads a document of any size in bounded memory.
type xmlStream struct {
	decoder *xml.Decoder
	input   *abridger
	depth   int // How many elements are open.
}

func newXMLStream(file io.Reader) *xmlStream {
	// Runners copy a test's output into the report with control characters that XML forbids.
	legal := runes.Map(func(r rune) rune {
		if r < ' ' && r != '\n' && r != '\t' || r == 0xFFFE || r == 0xFFFF {
			return ' '
		}
		return r
	})
	input := &abridger{from: bufio.NewReader(transform.NewReader(file, transform.Chain(unicode.BOMOverride(transform.Nop), legal)))}
	d := xml.NewDecoder(input)
	d.CharsetReader = func(_ string, r io.Reader) (io.Reader, error) { return r, nil }
	return &xmlStream{decoder: d, input: input}
}

// next returns io.EOF only outside every element. Open elements are counted and not remembered,
// since a stack of their names would have no bound.
func (s *xmlStream) next() (xml.Token, error) {
	s.input.given, s.input.attributes = 0, 0
	token, err := s.decoder.RawToken()
	switch token := token.(type) {
	case xml.StartElement:
		s.depth++
	case xml.EndElement:
		if s.depth--; s.depth < 0 {
			return nil, fmt.Errorf("it closes <%.50s>, which is not open", token.Name.Local)
		}
	}
	if err == io.EOF && s.depth > 0 { //nolint:errorlint // The decoder passes it on bare.
		return nil, io.ErrUnexpectedEOF
	}
	return token, err
}

// abridger passes XML on with all of its markup, and only the start of each long text. The decoder
// holds a whole token in memory, and a test's output can be gigabytes.
type abridger struct {
	from       *bufio.Reader
	given      int // Bytes of the decoder's current token.
	attributes int // And its attributes.

	inTag    bool
	closer   string // What ends the value, comment or CDATA section that is being read, if one is.
	verbatim int    // Bytes of a delimiter that are still to pass.

	length   int // Of the current text.
	entity   int // Bytes for which a reference such as &amp; may yet go on.
	last     byte
	dropping bool
}

// Read is there for the decoder's signature. It calls only ReadByte.
func (a *abridger) Read(p []byte) (n int, err error) {
	for ; n < len(p); n++ {
		if p[n], err = a.ReadByte(); err != nil {
			break
		}
	}
	return n, err
}

func (a *abridger) ReadByte() (byte, error) {
	a.given++
	if a.given > maxXMLToken || a.attributes > maxAttributes {
		return 0, errHugeToken
	}
	for {
		b, err := a.from.ReadByte()
		if err != nil {
			return 0, err
		}
		if a.isMarkup(b) {
			a.length, a.entity, a.dropping = 0, 0, false
			return b, nil
		}
		if a.keeps(b) {
			return b, nil
		}
	}
}

// isMarkup follows the document's structure over its next byte.
func (a *abridger) isMarkup(b byte) bool {
	switch {
	case a.verbatim > 0:
		a.verbatim--
	case a.closer != "":
		if b != a.closer[0] || !a.continuesWith(a.closer[1:]) {
			return false
		}
		a.closer = ""
	case a.inTag && (b == '"' || b == '\''):
		a.closer = string(rune(b))
		a.attributes++
	case a.inTag:
		a.inTag = b != '>'
	case b != '<':
		return false
	case a.continuesWith("!--"):
		a.closer = "-->"
	case a.continuesWith("![CDATA["):
		a.closer = "]]>"
	case a.continuesWith("?"):
		a.closer = "?>"
	default:
		a.inTag = !a.continuesWith("!") // A DOCTYPE's quotes need not pair up as a tag's do.
	}
	return true
}

// continuesWith reports whether the rest of a delimiter comes next, and if so lets it pass unexamined.
func (a *abridger) continuesWith(rest string) bool {
	if next, _ := a.from.Peek(len(rest)); string(next) != rest {
		return false
	}
	a.verbatim = len(rest)
	return true
}

// keeps reports whether a byte of text is passed on. A text is cut only where what is left is well formed.
func (a *abridger) keeps(b byte) bool {
	endsInDash := a.closer == "-->" && a.last == '-'
	if a.dropping || a.length >= maxXMLText && a.entity == 0 && utf8.RuneStart(b) && !endsInDash {
		a.dropping = true
		return false
	}
	a.length, a.last = a.length+1, b
	switch {
	case b == '&' && len(a.closer) <= 1: // In a comment or CDATA it is only a character.
		a.entity = maxEntity
	case b == ';':
		a.entity = 0
	case a.entity > 0:
		a.entity--
	}
	return true
}

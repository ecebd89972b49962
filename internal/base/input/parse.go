package input

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/drydock/drydock/internal/base/bounded"
)

var yamlError = regexp.MustCompile(`(?s)^yaml: (?:line (\d+): )?(.*)$`)

// parse returns the tree of a document, or nil after recording why there is none. JSON has its own
// parser because YAML refuses some of it: surrogate pairs, long keys and some control characters.
func (d *decoder) parse(text []byte) *yaml.Node {
	if json.Valid(text) {
		if shape := bounded.ShapeOf(text); 2*shape.Members+shape.Items > maxValues || shape.Depth > maxDepth {
			d.refuseSize(0, "")
			return nil
		}
		return parseJSON(text)
	}
	d.bangs = findBangs(text)
	var documents []*yaml.Node
	for stream := bounded.NewYAMLDecoder(text); len(documents) < 2; {
		var document yaml.Node
		err := stream.Decode(&document)
		if errors.Is(err, io.EOF) {
			break
		}
		if errors.Is(err, bounded.ErrTooComplex) {
			d.refuseSize(0, "")
			return nil
		}
		if err != nil {
			d.syntax(text, err)
			return nil
		}
		if root := document.Content[0]; !isNull(root) {
			documents = append(documents, root)
		}
	}
	switch len(documents) {
	case 0:
		d.fail(0, "", "the file is empty")
	case 1:
		return documents[0]
	default:
		d.fail(documents[1].Line, "", "a second document starts here; keep one per file")
	}
	return nil
}

// place is a line and a column, as the YAML parser counts them.
type place struct{ line, column int32 }

func (p place) compare(q place) int {
	return cmp.Or(cmp.Compare(p.line, q.line), cmp.Compare(p.column, q.column))
}

// findBangs lists, in order, where a "!" could start a tag that is not one of YAML's own "!!" ones.
func findBangs(text []byte) []place {
	bangs := make([]place, 0, min(bytes.Count(text, []byte("!")), len(text)/2+1))
	at, last := place{1, 1}, ' '
	for i, r := range string(text) {
		if r == '!' && last != '!' && !bytes.HasPrefix(text[i:], []byte("!!")) {
			bangs = append(bangs, at)
		}
		at.column++
		if r == '\n' {
			at = place{at.line + 1, 1}
		}
		last = r
	}
	return bangs
}

var slashComment = regexp.MustCompile(`(?m)^\s*//`)

func (d *decoder) syntax(text []byte, err error) {
	line, message := 0, err.Error()
	if m := yamlError.FindStringSubmatch(message); m != nil {
		line, _ = strconv.Atoi(m[1])
		message = m[2]
	}
	switch {
	case bytes.HasPrefix(bytes.TrimSpace(text), []byte("```")):
		message += "; remove the Markdown fence (```) around it"
	case bytes.HasPrefix(text, []byte("{")) && slashComment.Match(text):
		message += "; JSON has no // comments"
	case bytes.Contains(text, []byte(":\u00a0")):
		message += "; a no-break space follows a colon, and YAML does not count it as a space"
	case strings.Contains(message, "mapping values are not allowed"):
		message += `; put quotes around a value that contains ": ", and check the indentation`
	case bytes.Contains(text, []byte("\n\t")) && !bytes.HasPrefix(text, []byte("{")):
		message += "; indent with spaces, not tabs"
	case bytes.Contains(text, []byte("\u00a0")):
		message += "; the file has no-break spaces, which YAML does not count as spaces"
	}
	d.fail(line, "", "not valid YAML or JSON: %s", message)
}

// jsonParser builds the tree of text that is known to be valid JSON.
type jsonParser struct {
	text   []byte
	tokens *json.Decoder
	offset int64
	line   int
}

func parseJSON(text []byte) *yaml.Node {
	p := jsonParser{text: text, tokens: json.NewDecoder(bytes.NewReader(text)), line: 1}
	p.tokens.UseNumber()
	return p.node()
}

// node returns the next value, or nil at the end of a list or object.
func (p *jsonParser) node() *yaml.Node {
	token, _ := p.tokens.Token()
	end := p.tokens.InputOffset()
	p.line += bytes.Count(p.text[p.offset:end], []byte("\n"))
	p.offset = end
	n := &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Line: p.line}
	switch token {
	case nil:
		n.Tag, n.Value = "!!null", "null"
	case json.Delim('}'), json.Delim(']'):
		return nil
	case json.Delim('{'):
		n.Kind, n.Tag = yaml.MappingNode, "!!map"
	case json.Delim('['):
		n.Kind, n.Tag = yaml.SequenceNode, "!!seq"
	default:
		n.Value = fmt.Sprint(token)
		if _, isText := token.(string); !isText {
			n.Tag = "" // A number or a boolean, as YAML would read it.
		}
	}
	if n.Kind != yaml.ScalarNode {
		for item := p.node(); item != nil; item = p.node() {
			n.Content = append(n.Content, item)
		}
	}
	return n
}

func isNull(n *yaml.Node) bool { return n.Kind == yaml.ScalarNode && n.ShortTag() == "!!null" }

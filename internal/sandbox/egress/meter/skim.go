package meter

import (
	"encoding/json"
	"strings"

	"github.com/drydock/drydock/internal/base/set"
)

const (
	// maxKept bounds a value that is kept, and maxKey a key: each of those wanted is shorter, even written in escapes.
	maxKept, maxKey = 32 << 10, 160
	// maxEncoded is as much of a run of base64 as counts as text. An image costs about so much, whatever its size.
	maxEncoded = 4 << 10
)

func setOf(words string) map[string]bool { return set.Of(strings.Fields(words)) }

var (
	// envelopeKeys hold a reply inside an event: Anthropic's message, and the response of OpenAI and of Gemini's Code Assist.
	envelopeKeys = setOf("message response")
	// replyKeys are kept at the top of an object, and at the top of an envelope.
	replyKeys = setOf("usage usageMetadata model modelVersion service_tier")
	topKeys   = setOf("type error stream_id stream stream_options background max_tokens max_output_tokens max_completion_tokens")
	// answerKeys hold what a model writes, at any depth.
	answerKeys = setOf("text thinking partial_json delta content arguments reasoning reasoning_content")
)

// object is what was kept of one JSON object.
type object struct {
	members     map[string]member
	start       int64 // Where its brace is in the stream.
	repeats     bool  // It has one of the kept keys twice, which parsers read in different ways.
	textBytes   int64 // Of all its keys and strings.
	answerBytes int64 // Of its strings that have one of answerKeys.
}

// member is a value as it was written, and where that is in the stream. One that is too long has no raw.
type member struct {
	raw        []byte
	start, end int64
}

func (o *object) has(key string) bool {
	m, found := o.members[key]
	return found && strings.TrimSpace(string(m.raw)) != "null"
}

// decode leaves alone what is absent, or has another type than v expects.
func (o *object) decode(key string, v any) {
	if m, found := o.members[key]; found {
		_ = json.Unmarshal(m.raw, v)
	}
}

func (o *object) text(key string) (s string) {
	o.decode(key, &s)
	return s
}

// isSet is true of any value but false and null, since servers take "true" and 1 as well.
func (o *object) isSet(key string) bool {
	return o.has(key) && strings.TrimSpace(string(o.members[key].raw)) != "false"
}

// skimmer reads a stream of JSON objects of any size in bounded memory, and keeps the few members that say what
// a call uses. It ignores what lies between objects, so it reads server-sent events, a list and one object alike.
type skimmer struct {
	emit func(*object)
	// inEvents says that a blank line ends an event, so that one which is malformed spoils no other.
	inEvents bool

	offset   int64
	newlines int
	cursor
}

// cursor is the place in one object.
type cursor struct {
	object   object
	depth    int
	envelope bool // The object at depth 2 is one.

	inString, escaped bool
	last              []byte // The start of the latest string, with its quotes.
	encodedRun        int
	key               string // Of the value that comes next.
	inAnswer          bool   // The latest string has one of answerKeys.

	keeping      string // The key of the value that is being kept.
	keepingDepth int
	kept         member
}

func (s *skimmer) Write(p []byte) (int, error) {
	for _, b := range p {
		if s.inEvents && s.endsEvent(b) {
			s.cursor = cursor{}
		}
		s.step(b)
		s.offset++
	}
	return len(p), nil
}

func (s *skimmer) endsEvent(b byte) bool {
	switch b {
	case '\n':
		s.newlines++
	case '\r':
	default:
		s.newlines = 0
	}
	return s.newlines >= 2
}

func (s *skimmer) step(b byte) {
	if s.depth == 0 {
		if b == '{' {
			s.cursor = cursor{depth: 1, object: object{members: map[string]member{}, start: s.offset}, last: s.last[:0]}
		}
		return
	}
	if s.keeping != "" {
		s.keep(b)
	}
	if s.inString {
		s.stepInString(b)
		return
	}
	switch b {
	case '"':
		s.inString, s.last, s.encodedRun = true, append(s.last[:0], b), 0
		s.inAnswer = answerKeys[s.key]
	case ':':
		s.startValue()
	case ',':
		s.key = ""
	case '{', '[':
		if s.depth++; s.depth == 2 {
			s.envelope = b == '{' && envelopeKeys[s.key]
		}
		s.key = ""
	case '}', ']':
		if s.depth--; s.depth == 0 {
			s.emit(&s.object)
		}
	}
}

func (s *skimmer) stepInString(b byte) {
	if len(s.last) < maxKey {
		s.last = append(s.last, b)
	}
	if b == '"' && !s.escaped {
		s.inString = false
		return
	}
	s.escaped = b == '\\' && !s.escaped
	if s.encodedRun++; !isBase64(b) {
		s.encodedRun = 0
	}
	if s.encodedRun > maxEncoded {
		return
	}
	s.object.textBytes++
	if s.inAnswer {
		s.object.answerBytes++
	}
}

func isBase64(b byte) bool {
	return 'a' <= b && b <= 'z' || 'A' <= b && b <= 'Z' || '0' <= b && b <= '9' || b == '+' || b == '/' || b == '-' || b == '_'
}

// startValue is called at the colon after a key.
func (s *skimmer) startValue() {
	s.key = strings.Trim(string(s.last), `"`)
	if strings.Contains(s.key, `\`) && json.Unmarshal(s.last, &s.key) != nil {
		s.key = ""
	}
	isWanted := s.depth == 1 && topKeys[s.key] || (s.depth == 1 || s.depth == 2 && s.envelope) && replyKeys[s.key]
	if isWanted && s.keeping == "" {
		s.keeping, s.keepingDepth, s.kept = s.key, s.depth, member{start: s.offset + 1}
	}
}

// keep adds a byte to the value that is being kept, or ends that value.
func (s *skimmer) keep(b byte) {
	if s.inString || s.depth > s.keepingDepth || b != ',' && b != '}' && b != ']' {
		if len(s.kept.raw) <= maxKept {
			s.kept.raw = append(s.kept.raw, b)
		}
		return
	}
	if s.kept.end = s.offset; len(s.kept.raw) > maxKept {
		s.kept.raw = nil
	}
	_, seen := s.object.members[s.keeping]
	s.object.repeats = s.object.repeats || seen
	s.object.members[s.keeping], s.keeping = s.kept, ""
}

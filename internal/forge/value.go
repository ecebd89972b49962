package forge

import (
	"strconv"
	"strings"
)

// value is decoded JSON. Forges and their versions disagree on which fields exist and on their types,
// so whatever is missing or of another type reads as zero.
type value struct{ any }

// at follows a path of names with dots between them.
func (v value) at(path string) value {
	for name := range strings.SplitSeq(path, ".") {
		fields, _ := v.any.(map[string]any)
		v.any = fields[name]
	}
	return v
}

func (v value) has(path string) bool { return v.at(path).any != nil }

func (v value) is(path string) bool { return v.at(path).any == true }

func (v value) text(path string) string {
	switch x := v.at(path).any.(type) {
	case string:
		return x
	case float64:
		return strconv.FormatFloat(x, 'f', -1, 64)
	}
	return ""
}

func (v value) number(path string) int {
	n, _ := strconv.Atoi(v.text(path))
	return n
}

func (v value) items() []value {
	list, _ := v.any.([]any)
	items := make([]value, len(list))
	for i, item := range list {
		items[i] = value{item}
	}
	return items
}

// texts returns one field of each item of a list.
func (v value) texts(list, field string) (texts []string) {
	for _, item := range v.at(list).items() {
		texts = append(texts, item.text(field))
	}
	return texts
}

type object = map[string]any

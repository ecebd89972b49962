package rest

import (
	"strconv"
	"strings"
)

// Value is decoded JSON. Forges and their versions disagree on which fields exist and on their types,
// so whatever is missing or of another type reads as zero.
type Value struct{ Raw any }

// At follows a path of names with dots between them.
func (v Value) At(path string) Value {
	for name := range strings.SplitSeq(path, ".") {
		fields, _ := v.Raw.(map[string]any)
		v.Raw = fields[name]
	}
	return v
}

// Has reports whether the path leads to anything but null.
func (v Value) Has(path string) bool { return v.At(path).Raw != nil }

// Is reports whether the path leads to true.
func (v Value) Is(path string) bool { return v.At(path).Raw == true }

// Text returns a string, or a number as one.
func (v Value) Text(path string) string {
	switch x := v.At(path).Raw.(type) {
	case string:
		return x
	case float64:
		return strconv.FormatFloat(x, 'f', -1, 64)
	}
	return ""
}

// Number returns a whole number, which may be written as a string.
func (v Value) Number(path string) int {
	n, _ := strconv.Atoi(v.Text(path))
	return n
}

// Items returns those of a list.
func (v Value) Items() []Value {
	list, _ := v.Raw.([]any)
	items := make([]Value, len(list))
	for i, item := range list {
		items[i] = Value{item}
	}
	return items
}

// Texts returns one field of each item of a list.
func (v Value) Texts(list, field string) (texts []string) {
	for _, item := range v.At(list).Items() {
		texts = append(texts, item.Text(field))
	}
	return texts
}

// Object is a request's body.
type Object = map[string]any

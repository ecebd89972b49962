package input

import (
	"encoding"
	"errors"
	"fmt"
	"math"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// ListUnmarshaler is a type that can be written as a list of texts. It may also implement
// encoding.TextUnmarshaler, to be written as one text.
type ListUnmarshaler interface {
	UnmarshalList([]string) error
}

// ShortUnmarshaler is a struct that can also be written as one text.
type ShortUnmarshaler interface {
	UnmarshalShort(string) error
}

var issueNumber = regexp.MustCompile(`^#\d`)

type decoder struct {
	bangs    []place // In a YAML file.
	problems Problems
	lines    map[string]int
	values   int
	bytes    int
	memory   int
	stopped  bool
}

func (d *decoder) fail(line int, field, format string, args ...any) {
	if d.stopped {
		return
	}
	d.problems = append(d.problems, Problem{Line: line, Field: field, Message: fmt.Sprintf(format, args...)})
	d.stopped = len(d.problems) == maxProblems
}

// enter follows an alias and charges the value to the file's limits. It returns nil past them.
func (d *decoder) enter(n *yaml.Node, field string, depth int) *yaml.Node {
	if n.Kind == yaml.AliasNode {
		n = n.Alias
	}
	d.values++
	d.bytes += len(n.Value)
	if depth > maxDepth || d.values > maxValues || d.bytes > 2*MaxBytes || d.memory > maxMemory {
		d.refuseSize(n.Line, field)
	}
	if d.stopped {
		return nil
	}
	return n
}

func (d *decoder) refuseSize(line int, field string) {
	d.fail(line, field, "the file nests deeper than %d levels, or expands past what can be read, which is some 50,000 fields or %d MiB; move bulk content out of it", maxDepth, 2*MaxBytes>>20)
	d.stopped = true
}

func (d *decoder) value(n *yaml.Node, v reflect.Value, field string, depth int) {
	d.memory += len(field) + int(v.Type().Size())
	if n = d.enter(n, field, depth); n == nil || isNull(n) {
		return
	}
	if _, known := d.lines[field]; !known {
		d.lines[field] = n.Line
	}
	if v.Kind() == reflect.Pointer {
		v.Set(reflect.New(v.Type().Elem()))
		v = v.Elem()
		d.memory += int(v.Type().Size())
	}
	text, isText := v.Addr().Interface().(encoding.TextUnmarshaler)
	list, isList := v.Addr().Interface().(ListUnmarshaler)
	short, hasShort := v.Addr().Interface().(ShortUnmarshaler)
	var err error
	switch {
	case d.losesBang(n):
		err = errors.New(`YAML drops a leading "!", taking it for a tag; put quotes around the value`)
	case n.Kind == yaml.ScalarNode && n.Style == 0 && issueNumber.MatchString(n.LineComment):
		err = fmt.Errorf(`YAML drops %q, taking it for a comment; put quotes around the value, or a space after the #`, Clip(n.LineComment))
	case n.Kind == yaml.ScalarNode && isText:
		err = text.UnmarshalText([]byte(n.Value))
	case n.Kind == yaml.ScalarNode && hasShort:
		err = short.UnmarshalShort(n.Value)
	case n.Kind == yaml.SequenceNode && isList:
		var items []string
		d.list(n, reflect.ValueOf(&items).Elem(), field, depth)
		err = list.UnmarshalList(items)
	case isText:
		err = mismatch(n, "one value")
	case v.Kind() == reflect.Interface:
		err = d.anything(n, v, field, depth)
	case v.Kind() == reflect.Slice && n.Kind == yaml.SequenceNode:
		d.list(n, v, field, depth)
	case v.Kind() == reflect.Slice:
		err = mismatch(n, "a list, like [a, b],")
	case v.Kind() == reflect.Struct && n.Kind == yaml.MappingNode:
		d.object(n, v, field, depth)
	case v.Kind() == reflect.Map && n.Kind == yaml.MappingNode:
		d.dictionary(n, v, field, depth)
	case v.Kind() == reflect.Struct:
		err = mismatch(n, fmt.Sprintf("fields, like {%s: …},", fieldsOf(v.Type()).names[0]))
	case v.Kind() == reflect.Map:
		err = mismatch(n, "names with values, like {name: value},")
	case n.Kind != yaml.ScalarNode:
		err = mismatch(n, "one value")
	default:
		err = scalar(n.Value, v)
	}
	if err != nil {
		d.fail(n.Line, field, "%v", err)
	}
}

// anything reads a value whose shape is another program's, as JSON would have it.
func (d *decoder) anything(n *yaml.Node, v reflect.Value, field string, depth int) (err error) {
	t := reflect.TypeFor[string]()
	switch tag := n.ShortTag(); {
	case n.Kind == yaml.MappingNode:
		t = reflect.TypeFor[map[string]any]()
	case n.Kind == yaml.SequenceNode:
		t = reflect.TypeFor[[]any]()
	case tag == "!!bool":
		t = reflect.TypeFor[bool]()
	case tag == "!!int" || tag == "!!float":
		var number float64
		err = n.Decode(&number) // YAML's own reading, in which a file's mode 0644 is octal.
		v.Set(reflect.ValueOf(number))
		if err != nil || math.IsNaN(number) || math.IsInf(number, 0) {
			return fmt.Errorf("%q is not a number; put quotes around text", Clip(n.Value))
		}
		return nil
	}
	typed := reflect.New(t).Elem()
	d.value(n, typed, field, depth)
	v.Set(typed)
	return nil
}

// losesBang catches "command: ! grep x", which would otherwise pass exactly when it should fail.
// The tree keeps no trace of a lone "!", so the text is looked at.
func (d *decoder) losesBang(n *yaml.Node) bool {
	_, found := slices.BinarySearchFunc(d.bangs, place{int32(n.Line), int32(n.Column)}, place.compare)
	return found && n.Kind == yaml.ScalarNode
}

func mismatch(n *yaml.Node, want string) error {
	switch n.Kind {
	case yaml.MappingNode:
		return fmt.Errorf(`expected %s but found fields; if this is text that contains ": " or starts with "{", put quotes around it`, want)
	case yaml.SequenceNode:
		return fmt.Errorf(`expected %s but found a list; if this is text that starts with "[", put quotes around it`, want)
	}
	return fmt.Errorf("expected %s but found %q", want, Clip(n.Value))
}

func scalar(text string, v reflect.Value) error {
	word := strings.ToLower(strings.TrimSpace(text))
	switch v.Kind() {
	case reflect.Bool:
		switch word {
		case "true", "yes", "on":
			v.SetBool(true)
		case "false", "no", "off":
			v.SetBool(false)
		default:
			return fmt.Errorf("%q is neither true nor false", Clip(text))
		}
	case reflect.Int, reflect.Int64:
		f, err := strconv.ParseFloat(word, 64)
		if err != nil || f != math.Trunc(f) || math.Abs(f) > 1<<53 {
			return fmt.Errorf("%q is not a whole number; write digits only", Clip(text))
		}
		v.SetInt(int64(f))
	case reflect.Float64:
		f, err := strconv.ParseFloat(word, 64)
		if err != nil || math.IsNaN(f) || math.IsInf(f, 0) {
			return fmt.Errorf("%q is not a number; write it like 2 or 0.5", Clip(text))
		}
		v.SetFloat(f)
	default:
		v.SetString(text)
	}
	return nil
}

func (d *decoder) list(n *yaml.Node, v reflect.Value, field string, depth int) {
	fitting := max(maxMemory-d.memory, 0)/int(v.Type().Elem().Size()) + 1
	v.Set(reflect.MakeSlice(v.Type(), 0, min(len(n.Content), fitting)))
	for i := 0; i < len(n.Content) && !d.stopped; i++ {
		v.Set(reflect.Append(v, reflect.Zero(v.Type().Elem())))
		d.value(n.Content[i], v.Index(i), Index(field, i), depth+1)
	}
}

func (d *decoder) object(n *yaml.Node, v reflect.Value, field string, depth int) {
	fields := fieldsOf(v.Type())
	d.pairs(n, field, depth, fold, map[string]bool{}, func(key, value *yaml.Node) {
		f, known := fields.byFolded[fold(key.Value)]
		switch {
		case known:
			d.lines[child(field, f.name)] = key.Line
			d.value(value, v.FieldByIndex(f.index), child(field, f.name), depth+1)
		case field == "" && key.Value == "$schema": // Editors find a JSON file's schema by this key.
		default:
			d.fail(key.Line, child(field, Clip(key.Value)), "unknown field; %s", Suggest(key.Value, fields.names))
		}
	})
}

func (d *decoder) dictionary(n *yaml.Node, v reflect.Value, field string, depth int) {
	v.Set(reflect.MakeMap(v.Type()))
	d.pairs(n, field, depth, strings.Clone, map[string]bool{}, func(key, value *yaml.Node) {
		item := reflect.New(v.Type().Elem()).Elem()
		d.value(value, item, child(field, Clip(key.Value)), depth+1)
		v.SetMapIndex(reflect.ValueOf(key.Value), item)
	})
}

// pairs visits a mapping's entries, then those of its "<<" merges that set nothing seen before.
func (d *decoder) pairs(n *yaml.Node, field string, depth int, identity func(string) string, seen map[string]bool, visit func(key, value *yaml.Node)) {
	own := map[string]int{}
	var merges []*yaml.Node
	for i := 0; i+1 < len(n.Content); i += 2 {
		key, value := d.enter(n.Content[i], field, depth), n.Content[i+1]
		if key == nil {
			return
		}
		id := identity(key.Value)
		first, repeated := own[id]
		switch {
		case key.Kind != yaml.ScalarNode:
			d.fail(key.Line, field, "%v", mismatch(key, "a name"))
		case key.Tag == "!!merge" && value.Kind == yaml.SequenceNode:
			merges = append(merges, value.Content...)
		case key.Tag == "!!merge":
			merges = append(merges, value)
		case repeated:
			d.fail(key.Line, child(field, Clip(key.Value)), "already set on line %d; keep one", first)
		case !seen[id]:
			visit(key, value)
		}
		own[id], seen[id] = key.Line, true
	}
	for _, merged := range merges {
		if merged = d.enter(merged, field, depth+1); merged == nil {
			return
		}
		if merged.Kind != yaml.MappingNode {
			d.fail(merged.Line, field, `%v`, mismatch(merged, `fields after "<<"`))
			continue
		}
		d.pairs(merged, field, depth+1, identity, seen, visit)
	}
}

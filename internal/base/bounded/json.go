package bounded

import (
	"encoding/json"
	"fmt"
	"reflect"
	"sync"
)

// What decoded JSON costs, in bytes, with the garbage that growing maps and slices leave.
const (
	jsonBudget = 40 << 20
	objectCost = 320
	valueCost  = 80
	// maxJSONDepth leaves room for a document within an envelope.
	maxJSONDepth = 4 * MaxDepth
)

// JSON is json.Unmarshal.
func JSON(data []byte, v any) error {
	if err := CheckJSON(data, v); err != nil {
		return err
	}
	return json.Unmarshal(data, v)
}

// CheckJSON refuses data that would take too much memory as a v, or with nil as an any. It leaves syntax to the decoder.
func CheckJSON(data []byte, v any) error {
	sizes := sizesOf(reflect.TypeOf(v))
	shape := ShapeOf(data)
	cost := shape.Objects*objectCost + shape.Members*(valueCost+sizes.member) + shape.Items*(valueCost+3*sizes.item)
	if shape.Depth > maxJSONDepth || cost > jsonBudget {
		return fmt.Errorf("%w: %d values, %d deep", ErrTooComplex, shape.Members+shape.Items, shape.Depth)
	}
	return nil
}

// Shape is how much a JSON text holds. An empty object or list counts as having one value.
type Shape struct{ Objects, Members, Items, Depth int }

// ShapeOf measures JSON without allocating. It stops at a depth that nothing accepts.
func ShapeOf(data []byte) (s Shape) {
	var isObject [maxJSONDepth + 2]bool
	depth, inText := 0, false
	for i := 0; i < len(data) && depth <= maxJSONDepth; i++ {
		switch b := data[i]; {
		case b == '"':
			inText = !inText
			continue
		case inText && b == '\\':
			i++
			continue
		case inText:
			continue
		case b == '{' || b == '[':
			depth++
			isObject[depth], s.Depth = b == '{', max(s.Depth, depth)
			if b == '{' {
				s.Objects++
			}
		case b == '}' || b == ']':
			depth = max(depth-1, 0)
			continue
		case b != ',':
			continue
		}
		if isObject[depth] {
			s.Members++
		} else {
			s.Items++
		}
	}
	return s
}

// sizes are those of the largest element of any map, and of any slice, in a type. Even a 0 in a list
// of structs takes a whole one.
type sizes struct{ member, item int }

var knownSizes sync.Map

func sizesOf(t reflect.Type) (s sizes) {
	if t == nil {
		return s
	}
	if known, ok := knownSizes.Load(t); ok {
		return known.(sizes)
	}
	s.add(t, map[reflect.Type]bool{})
	knownSizes.Store(t, s)
	return s
}

func (s *sizes) add(t reflect.Type, seen map[reflect.Type]bool) {
	if seen[t] {
		return
	}
	seen[t] = true
	switch t.Kind() {
	case reflect.Struct:
		for field := range t.Fields() {
			s.add(field.Type, seen)
		}
	case reflect.Map:
		s.member = max(s.member, elementSize(t))
		s.add(t.Elem(), seen)
	case reflect.Slice:
		s.item = max(s.item, elementSize(t))
		s.add(t.Elem(), seen)
	case reflect.Pointer:
		s.add(t.Elem(), seen)
	}
}

// elementSize is what an element takes beyond the two words that valueCost covers.
func elementSize(container reflect.Type) int {
	element := container.Elem()
	if element.Kind() == reflect.Pointer {
		element = element.Elem()
	}
	return int(element.Size()) - 16
}

package input

import (
	"reflect"
	"slices"
	"strings"
	"sync"
)

type structField struct {
	name  string
	index []int
}

type structFields struct {
	names    []string
	byFolded map[string]structField
}

var knownStructs sync.Map

// fieldsOf lists a struct's fields by their json names, those of embedded structs too.
func fieldsOf(t reflect.Type) structFields {
	if known, ok := knownStructs.Load(t); ok {
		return known.(structFields)
	}
	fields := structFields{byFolded: map[string]structField{}}
	for _, f := range reflect.VisibleFields(t) {
		name, _, _ := strings.Cut(f.Tag.Get("json"), ",")
		if name != "" && name != "-" {
			fields.names = append(fields.names, name)
			fields.byFolded[fold(name)] = structField{name: name, index: f.Index}
		}
	}
	knownStructs.Store(t, fields)
	return fields
}

// Choose replaces *value with the choice it spells, in any letter case, or records a problem.
func (ps *Problems) Choose(field string, value *string, choices ...string) bool {
	for _, choice := range choices {
		if fold(choice) == fold(*value) {
			*value = choice
			return true
		}
	}
	if *value == "" {
		ps.Add(field, "required; use one of %s", strings.Join(choices, ", "))
	} else {
		ps.Add(field, "%q is not known; %s", Clip(*value), Suggest(*value, choices))
	}
	return false
}

// Only records a problem for each field of the struct v that is set but not among those allowed for
// its kind, such as a checksum on a git source.
func (ps *Problems) Only(field string, v any, kind string, allowed ...string) {
	value := reflect.ValueOf(v)
	fields := fieldsOf(value.Type())
	for _, name := range fields.names {
		if !slices.Contains(allowed, name) && !value.FieldByIndex(fields.byFolded[fold(name)].index).IsZero() {
			ps.Add(child(field, name), "does not apply to %s; remove it", kind)
		}
	}
}

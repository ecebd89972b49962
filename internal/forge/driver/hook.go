package driver

import (
	"slices"
	"strings"
)

// Box is one of the choices of what a webhook sends.
type Box struct {
	Label  string   // As the forge's form shows it.
	Name   string   // As its API takes it.
	Events []string // The types of event that need it: common ones, and the forge's own without their action.
}

// Hook is a webhook on a repository.
type Hook struct {
	URL, Secret string
	Boxes       []Box
}

// Names returns those of the hook's boxes in the API.
func (h Hook) Names() (names []string) {
	for _, box := range h.Boxes {
		names = append(names, box.Name)
	}
	return names
}

// BoxesFor returns what a webhook must send for these types of event. No type stands for all the common ones.
// An event of the forge's own that no box lists is taken to have a box of its name.
func (f Forge) BoxesFor(events ...string) (boxes []Box) {
	if len(events) == 0 {
		events = CommonEvents
	}
	for _, event := range events {
		for _, box := range f.boxesOf(event) {
			if !slices.ContainsFunc(boxes, func(b Box) bool { return b.Name == box.Name }) {
				boxes = append(boxes, box)
			}
		}
	}
	return boxes
}

func (f Forge) boxesOf(event string) []Box {
	name, isNative := strings.CutPrefix(event, f.Type+".")
	if isNative {
		name, _, _ = strings.Cut(name, ".")
		event = NativeType(f.Type, name, "")
	}
	boxes := slices.DeleteFunc(slices.Clone(f.Boxes), func(b Box) bool { return !slices.Contains(b.Events, event) })
	if len(boxes) == 0 && isNative {
		return []Box{{Label: name, Name: name}}
	}
	return boxes
}

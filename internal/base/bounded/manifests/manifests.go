// Package manifests is package bounded for the formats of projects' manifests, whose parsers the SDK has no use for.
package manifests

import (
	"github.com/drydock/drydock/internal/base/bounded"
	"github.com/pelletier/go-toml/v2"
	"golang.org/x/mod/modfile"
)

const (
	maxTOMLMarks = 50_000
	maxGoMarks   = 100_000
)

// TOML is toml.Unmarshal.
func TOML(data []byte, v any) error {
	if err := bounded.LimitMarks(data, "[{=,.", maxTOMLMarks); err != nil {
		return err
	}
	var tree any
	if err := toml.Unmarshal(data, &tree); err != nil {
		return err
	}
	room := bounded.MaxPathBytes
	if !pathsFit(tree, 0, 0, &room) {
		return bounded.ErrTooComplex
	}
	return toml.Unmarshal(data, v)
}

func pathsFit(v any, depth, path int, room *int) bool {
	*room -= path
	if depth > bounded.MaxDepth || *room < 0 {
		return false
	}
	switch v := v.(type) {
	case map[string]any:
		for key, item := range v {
			if !pathsFit(item, depth+1, path+len(key)+1, room) {
				return false
			}
		}
	case []any:
		for _, item := range v {
			if !pathsFit(item, depth+1, path, room) {
				return false
			}
		}
	}
	return true
}

// goMarks are what ends or starts a token of go.mod.
const goMarks = " \t\r\n()[]{},\"`"

// GoMod is modfile.Parse.
func GoMod(name string, data []byte) (*modfile.File, error) {
	if err := bounded.LimitMarks(data, goMarks, maxGoMarks); err != nil {
		return nil, err
	}
	return modfile.Parse(name, data, nil)
}

// GoWork is modfile.ParseWork.
func GoWork(name string, data []byte) (*modfile.WorkFile, error) {
	if err := bounded.LimitMarks(data, goMarks, maxGoMarks); err != nil {
		return nil, err
	}
	return modfile.ParseWork(name, data, nil)
}

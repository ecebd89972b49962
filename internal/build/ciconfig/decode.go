package ciconfig

import (
	"errors"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/drydock/drydock/internal/base/bounded"
)

// decode reads YAML as leniently as CI systems do.
func decode(data []byte, into any) error {
	var document yaml.Node
	if err := bounded.YAML(data, &document); err != nil {
		return err
	}
	relax(&document)
	err := document.Decode(into)
	if mismatch, ok := errors.AsType[*yaml.TypeError](err); ok {
		return errors.New(mismatch.Errors[0])
	}
	return err
}

// relax keeps dates, numbers and keys as they are written, lets the last of equal keys win, and joins a mapping's merges into one.
func relax(n *yaml.Node) {
	for _, child := range n.Content {
		relax(child)
	}
	if n.Tag == "!!timestamp" || n.Tag == "!!int" || n.Tag == "!!float" {
		n.Tag = "!!str"
	}
	if n.Kind != yaml.MappingNode {
		return
	}
	var kept, merged []*yaml.Node
	seen := map[string]bool{}
	for _, pair := range slices.Backward(slices.Collect(slices.Chunk(n.Content, 2))) {
		switch key, value := pair[0], pair[1]; {
		case key.Tag == "!!merge" && value.Kind == yaml.SequenceNode:
			merged = append(merged, value.Content...)
		case key.Tag == "!!merge":
			merged = append(merged, value)
		case !seen[key.Value]:
			seen[key.Value], key.Tag = true, "!!str"
			kept = append(kept, key, value)
		}
	}
	if merged != nil {
		kept = append(kept, &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!merge", Value: "<<"}, &yaml.Node{Kind: yaml.SequenceNode, Content: merged})
	}
	n.Content = kept
}

package config

import (
	"bytes"
	"slices"

	"go.yaml.in/yaml/v3"

	"lagwatch/internal/text/yamldoc"
)

// KeepableCopy writes out the data that the team was parsed from, without comments or secrets. If a receiver has a value
// that could be a secret, the copy has no receivers or routes, and so leaves the team's alerts to the config's.
func (t *Team) KeepableCopy(data []byte) []byte {
	hasSecret := slices.ContainsFunc(t.Receivers, func(r Receiver) bool { return r.service().holdsSecret() })
	doc := &yamldoc.Document{}
	var out bytes.Buffer
	encoder := yaml.NewEncoder(&out)
	for _, root := range doc.Roots(data) {
		kept := &yaml.Node{Kind: yaml.MappingNode}
		for _, e := range doc.Entries(root, "") {
			if key := e.Key.Value; !hasSecret || (key != "receivers" && key != "routes") {
				kept.Content = append(kept.Content, writtenOut(e.Key), writtenOut(e.Value))
			}
		}
		_ = encoder.Encode(kept) // these nodes have been read from YAML
	}
	return out.Bytes()
}

// writtenOut copies a node with its aliases replaced, since their anchors may be left out.
func writtenOut(n *yaml.Node) *yaml.Node {
	if n.Kind == yaml.AliasNode {
		return writtenOut(n.Alias)
	}
	bare := &yaml.Node{Kind: n.Kind, Style: n.Style, Tag: n.Tag, Value: n.Value}
	for _, child := range n.Content {
		bare.Content = append(bare.Content, writtenOut(child))
	}
	return bare
}

package yamldoc

import (
	"go.yaml.in/yaml/v3"

	"lagwatch/internal/text/input"
)

const (
	maxFileSize = input.MaxFile
	maxDepth    = 32

	// These hold with every alias written out.
	maxValues      = 200_000
	maxText        = 8 << 20 // bytes
	maxPatternCost = 250_000
)

// withinLimits checks a document's size and depth. It follows aliases, so it also catches one that refers to itself.
func (d *Document) withinLimits(root *yaml.Node) bool {
	var visit func(n *yaml.Node, depth int) bool
	visit = func(n *yaml.Node, depth int) bool {
		d.values++
		if d.values > maxValues {
			d.Fail(n, "with its aliases written out, the file has more than %d values; split it", maxValues)
			return false
		}
		d.text += len(resolve(n).Value)
		if d.text > maxText {
			d.Fail(n, "with its aliases written out, the file has more than %d MiB of text; split it", maxText>>20)
			return false
		}
		if depth > maxDepth {
			d.Fail(n, "this is nested more than %d deep, or holds itself through an alias; flatten it", maxDepth)
			return false
		}
		for _, child := range resolve(n).Content {
			if !visit(child, depth+1) {
				return false
			}
		}
		return true
	}
	return visit(root, 0)
}

// SpendOnPatterns counts the cost of a node's patterns against the file's limit.
func (d *Document) SpendOnPatterns(n *yaml.Node, cost int) {
	wasWithin := d.MayCompile()
	d.patternCost += cost
	if wasWithin && !d.MayCompile() {
		d.Fail(n, "with its aliases written out, the file's patterns cost more than %d; use fewer or simpler ones", maxPatternCost)
	}
}

// MayCompile reports whether the file's patterns are within their limit so far. Once they are not, the file has
// a mistake, and no more of them need be compiled.
func (d *Document) MayCompile() bool { return d.patternCost <= maxPatternCost }

package rules

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/expr-lang/expr/ast"
)

// A span is the values that a signal may still have. Its ends are in it.
type span struct {
	least, most float64
	text        *string // the one text that it must be, if that is known
}

// A prover looks for values that would make a condition true. It knows only comparisons of
// a signal with a literal, and takes anything else to be possible, so it never cries wolf.
type prover struct {
	*inspector
	steps int
}

const maxProofSteps = 5000

func (in *inspector) canBeTrue() bool {
	return (&prover{inspector: in}).possible([]ast.Node{in.surely(in.root, true)}, map[string]span{})
}

// possible reports whether all of some conditions can hold at once.
func (p *prover) possible(all []ast.Node, spans map[string]span) bool {
	p.steps++
	if len(all) == 0 || p.steps > maxProofSteps {
		return true
	}
	with := func(nodes ...ast.Node) bool { return p.possible(slices.Concat(nodes, all[1:]), maps.Clone(spans)) }
	switch n := all[0].(type) {
	case *ast.BoolNode:
		return n.Value && with()
	case *ast.BinaryNode:
		switch n.Operator {
		case "&&":
			return with(n.Left, n.Right)
		case "||":
			return with(n.Left) || with(n.Right)
		}
		mirrored := map[string]string{"<": ">", "<=": ">=", ">": "<", ">=": "<=", "==": "=="}[n.Operator]
		return p.narrow(spans, n.Left, n.Operator, n.Right) && p.narrow(spans, n.Right, mirrored, n.Left) && with()
	}
	return with()
}

func (p *prover) narrow(spans map[string]span, left ast.Node, op string, right ast.Node) bool {
	name, isSignal := left.(*ast.IdentifierNode)
	if !isSignal {
		return true
	}
	s, seen := spans[name.Value]
	if !seen {
		i, _ := p.catalogue.find(name.Value, p.scope)
		s.least, s.most = p.catalogue[i].bounds()
	}
	var value float64
	switch literal := right.(type) {
	case *ast.StringNode:
		if op != "==" {
			return op != "!=" || s.text == nil || *s.text != literal.Value
		}
		spans[name.Value] = span{text: &literal.Value}
		return s.text == nil || *s.text == literal.Value
	case *ast.IntegerNode:
		value = float64(literal.Value)
	case *ast.FloatNode:
		value = literal.Value
	default:
		return true
	}
	switch op {
	case "<":
		s.most = min(s.most, math.Nextafter(value, math.Inf(-1)))
	case "<=":
		s.most = min(s.most, value)
	case ">":
		s.least = max(s.least, math.Nextafter(value, math.Inf(1)))
	case ">=":
		s.least = max(s.least, value)
	case "==":
		s.least = max(s.least, value)
		s.most = min(s.most, value)
	}
	spans[name.Value] = s
	return s.least <= s.most
}

func (s Signal) bounds() (least, most float64) {
	least, most = 0, cmp.Or(s.AtMost, math.Inf(1))
	if s.Signed {
		least = math.Inf(-1)
	}
	return least, most
}

package rules

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/expr-lang/expr/ast"
)

// A valueRange is the set of values that a signal can still have, given the comparisons seen so far.
type valueRange struct {
	least, most float64 // inclusive
	text        *string // the value that a text signal must have; nil if that is still open
}

// A solver searches for signal values that would make a condition true. It understands only comparisons of a
// signal with a literal, and assumes that anything else can be true, so it never causes a false warning.
type solver struct {
	*inspector
	steps int
}

// maxSolverSteps bounds the search. Beyond it, the condition is assumed to be satisfiable.
const maxSolverSteps = 5000

// mirrored gives the operator that means the same with its sides swapped.
var mirrored = map[string]string{"<": ">", "<=": ">=", ">": "<", ">=": "<=", "==": "=="}

func (in *inspector) canBeTrue() bool {
	s := &solver{inspector: in}
	return s.satisfiable([]ast.Node{in.surely(in.root, true)}, map[string]valueRange{})
}

// satisfiable reports whether all the conditions can be true at once, with each signal inside its range.
func (s *solver) satisfiable(conditions []ast.Node, ranges map[string]valueRange) bool {
	s.steps++
	if len(conditions) == 0 || s.steps > maxSolverSteps {
		return true
	}

	// restWith goes on to the remaining conditions, with nodes replacing the first.
	restWith := func(nodes ...ast.Node) bool {
		return s.satisfiable(slices.Concat(nodes, conditions[1:]), maps.Clone(ranges))
	}
	switch n := conditions[0].(type) {
	case *ast.BoolNode:
		return n.Value && restWith()
	case *ast.BinaryNode:
		switch n.Operator {
		case "&&":
			return restWith(n.Left, n.Right)
		case "||":
			return restWith(n.Left) || restWith(n.Right)
		}
		return s.narrow(ranges, n.Left, n.Operator, n.Right) &&
			s.narrow(ranges, n.Right, mirrored[n.Operator], n.Left) &&
			restWith()
	}
	return restWith()
}

// narrow applies the comparison "left op right" to the range of the signal on its left, and reports whether any
// value remains.
func (s *solver) narrow(ranges map[string]valueRange, left ast.Node, op string, right ast.Node) bool {
	name, isSignal := left.(*ast.IdentifierNode)
	if !isSignal {
		return true
	}
	r, seen := ranges[name.Value]
	if !seen {
		i, _ := s.catalogue.find(name.Value, s.scope)
		r.least, r.most = s.catalogue[i].bounds()
	}

	if text, isText := right.(*ast.StringNode); isText {
		switch op {
		case "==":
			ranges[name.Value] = valueRange{text: &text.Value}
			return r.text == nil || *r.text == text.Value
		case "!=":
			return r.text == nil || *r.text != text.Value
		}
		return true
	}

	value, isNumber := numberLiteral(right)
	if !isNumber {
		return true
	}
	switch op {
	case "<":
		r.most = min(r.most, math.Nextafter(value, math.Inf(-1)))
	case "<=":
		r.most = min(r.most, value)
	case ">":
		r.least = max(r.least, math.Nextafter(value, math.Inf(1)))
	case ">=":
		r.least = max(r.least, value)
	case "==":
		r.least = max(r.least, value)
		r.most = min(r.most, value)
	}
	ranges[name.Value] = r
	return r.least <= r.most
}

func (s Signal) bounds() (least, most float64) {
	if s.Signed {
		least = math.Inf(-1)
	}
	return least, cmp.Or(s.AtMost, math.Inf(1))
}

package rules

import (
	"math"

	"github.com/expr-lang/expr/ast"
)

// A precheck reports whether a condition's first term is enough to make it false. On a healthy subject that
// decides most rules, without reading their other signals or starting expr's virtual machine.
type precheck func(Subject) bool

// precheckOf builds the precheck for a tree that [patcher] has already rewritten. It returns nil unless the
// first term is known(signal) or a plain comparison of signals and literals.
func (c Catalogue) precheckOf(n ast.Node) precheck {
	switch n := n.(type) {
	case *ast.CallNode:
		return c.knownPrecheck(n)
	case *ast.BinaryNode:
		switch n.Operator {
		case "&&", "and":
			return c.precheckOf(n.Left)
		case "==":
			return c.textPrecheck(n)
		default:
			return c.numberPrecheck(n)
		}
	}
	return nil
}

func (c Catalogue) knownPrecheck(n *ast.CallNode) precheck {
	callee, isName := n.Callee.(*ast.IdentifierNode)
	if !isName || callee.Value != "known" {
		return nil
	}
	value := c.numberOf(n.Arguments[0])
	if value == nil {
		return nil
	}
	return func(s Subject) bool { return math.IsNaN(value(s)) }
}

func (c Catalogue) textPrecheck(n *ast.BinaryNode) precheck {
	text, isText := n.Right.(*ast.StringNode)
	signal := c.index(n.Left)
	if !isText || signal < 0 {
		return nil
	}
	return func(s Subject) bool { return s.Text(signal) != text.Value }
}

// numberPrecheck tests the opposite comparison, which is false for NaN. An unknown signal is thus left to the
// compiled programs.
func (c Catalogue) numberPrecheck(n *ast.BinaryNode) precheck {
	left := c.numberOf(n.Left)
	right := c.numberOf(n.Right)
	if left == nil || right == nil {
		return nil
	}

	switch n.Operator {
	case ">":
		return func(s Subject) bool { return left(s) <= right(s) }
	case ">=":
		return func(s Subject) bool { return left(s) < right(s) }
	case "<":
		return func(s Subject) bool { return left(s) >= right(s) }
	case "<=":
		return func(s Subject) bool { return left(s) > right(s) }
	}
	return nil
}

// index returns the index of the signal that n names, or -1 if n is anything else.
func (c Catalogue) index(n ast.Node) int {
	name, isName := n.(*ast.IdentifierNode)
	if !isName {
		return -1
	}
	return c.indexOfName(name.Value)
}

// numberOf returns a function that reads n's value, or nil if n is neither a number nor a numeric signal.
func (c Catalogue) numberOf(n ast.Node) func(Subject) float64 {
	if constant, isConstant := n.(*ast.FloatNode); isConstant {
		return func(Subject) float64 { return constant.Value }
	}
	if signal := c.index(n); signal >= 0 && c[signal].Unit != Text {
		return func(s Subject) float64 { return s.Number(signal) }
	}
	return nil
}

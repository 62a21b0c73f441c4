package rules

import (
	"math"
	"slices"

	"github.com/expr-lang/expr/ast"
)

// A gate reports that a condition is surely false, by its first term alone. On a healthy
// subject that settles most rules, without reading their other signals or starting expr's machine.
type gate func(Subject) bool

// gateOf takes a lowered tree. It gives nil unless the first term is a plain test of signals.
func (c Catalogue) gateOf(n ast.Node) gate {
	switch n := n.(type) {
	case *ast.CallNode:
		if callee, named := n.Callee.(*ast.IdentifierNode); named && callee.Value == "known" {
			if value := c.numberOf(n.Arguments[0]); value != nil {
				return func(s Subject) bool { return math.IsNaN(value(s)) }
			}
		}
	case *ast.BinaryNode:
		if n.Operator == "&&" || n.Operator == "and" {
			return c.gateOf(n.Left)
		}
		if text, isText := n.Right.(*ast.StringNode); isText && n.Operator == "==" && c.index(n.Left) >= 0 {
			signal := c.index(n.Left)
			return func(s Subject) bool { return s.Text(signal) != text.Value }
		}
		left, right := c.numberOf(n.Left), c.numberOf(n.Right)
		if left == nil || right == nil {
			return nil
		}
		return map[string]gate{
			">":  func(s Subject) bool { return left(s) <= right(s) },
			">=": func(s Subject) bool { return left(s) < right(s) },
			"<":  func(s Subject) bool { return left(s) >= right(s) },
			"<=": func(s Subject) bool { return left(s) > right(s) },
		}[n.Operator]
	}
	return nil
}

func (c Catalogue) index(n ast.Node) int {
	name, isName := n.(*ast.IdentifierNode)
	return slices.IndexFunc(c, func(s Signal) bool { return isName && s.Name == name.Value })
}

func (c Catalogue) numberOf(n ast.Node) func(Subject) float64 {
	if constant, is := n.(*ast.FloatNode); is {
		return func(Subject) float64 { return constant.Value }
	}
	if signal := c.index(n); signal >= 0 && c[signal].Unit != Text {
		return func(s Subject) float64 { return s.Number(signal) }
	}
	return nil
}

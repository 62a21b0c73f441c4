package rules

import (
	"strconv"
	"strings"

	"github.com/expr-lang/expr/ast"
)

// Operator precedence, from the loosest binding to the tightest.
const (
	precedenceOr = iota + 1
	precedenceAnd
	precedenceComparison // also in and matches
	precedenceSum
	precedenceProduct
	precedenceOperand // anything but a binary operator
)

func precedence(n ast.Node) int {
	b, isBinary := n.(*ast.BinaryNode)
	if !isBinary {
		return precedenceOperand
	}

	switch b.Operator {
	case "||", "or":
		return precedenceOr
	case "&&", "and":
		return precedenceAnd
	case "+", "-":
		return precedenceSum
	case "*", "/":
		return precedenceProduct
	default:
		return precedenceComparison
	}
}

// isLogical reports whether n is an && or an ||.
func isLogical(n ast.Node) bool { return precedence(n) <= precedenceAnd }

// negatedOperator recognises "a not in b" and "a not matches b", which expr parses as a "not" around the
// positive form. It returns that positive form.
func negatedOperator(n *ast.UnaryNode) (*ast.BinaryNode, bool) {
	inner, isBinary := n.Node.(*ast.BinaryNode)
	if !isBinary || n.Operator != "not" {
		return nil, false
	}
	return inner, inner.Operator == "in" || inner.Operator == "matches"
}

// print writes a checked part of an expression as a rule's author would. expr's own printer would write 1m as 60.
func (in *inspector) print(n ast.Node) string {
	switch n := n.(type) {
	case *ast.UnaryNode:
		if inner, negated := negatedOperator(n); negated {
			return in.printOperand(inner.Left, precedenceSum) + " not " + inner.Operator + " " + in.print(inner.Right)
		}
		return strings.Replace(n.Operator, "not", "not ", 1) + in.printOperand(n.Node, precedenceOperand)
	case *ast.BinaryNode:
		// a - (b - c) needs its brackets, but a && (b && c) does not.
		rightNeeds := precedence(n)
		if !isLogical(n) {
			rightNeeds++
		}
		return in.printOperand(n.Left, precedence(n)) + " " + n.Operator + " " + in.printOperand(n.Right, rightNeeds)
	case *ast.CallNode:
		return in.print(n.Callee) + "(" + in.printList(n.Arguments) + ")"
	case *ast.ArrayNode:
		return "[" + in.printList(n.Nodes) + "]"
	case *ast.StringNode:
		return strconv.Quote(n.Value)
	case *ast.FloatNode:
		return in.describe(n, "")
	}
	return n.String()
}

// printOperand puts n in brackets if its precedence is lower than needed.
func (in *inspector) printOperand(n ast.Node, needed int) string {
	if precedence(n) < needed {
		return "(" + in.print(n) + ")"
	}
	return in.print(n)
}

func (in *inspector) printList(nodes []ast.Node) string {
	items := make([]string, len(nodes))
	for i, item := range nodes {
		items[i] = in.print(item)
	}
	return strings.Join(items, ", ")
}

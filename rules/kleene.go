package rules

import "github.com/expr-lang/expr/ast"

// An unknown number is NaN, and every ordered comparison with NaN is false. So with
// negation pushed down to the comparisons, stock expr answers "is this surely true?",
// and for the opposite expression, "is it surely false?". Two noes mean unknown.

var opposites = map[string]string{"<": ">=", "<=": ">", ">": "<=", ">=": "<", "==": "!=", "!=": "=="}

func binary(op string, left, right ast.Node) ast.Node {
	return &ast.BinaryNode{Operator: op, Left: left, Right: right}
}

// surely rewrites a checked condition into one that is true only if n is known to be want.
func (in *inspector) surely(n ast.Node, want bool) ast.Node {
	switch n := n.(type) {
	case *ast.UnaryNode:
		return in.surely(n.Node, !want)
	case *ast.BinaryNode:
		switch n.Operator {
		case "&&", "and":
			return binary(junction(want), in.surely(n.Left, want), in.surely(n.Right, want))
		case "||", "or":
			return binary(junction(!want), in.surely(n.Left, want), in.surely(n.Right, want))
		case "in":
			return in.surely(anyEqual(n.Left, n.Right.(*ast.ArrayNode).Nodes), want)
		}
		if opposites[n.Operator] != "" {
			return in.comparison(n, want)
		}
	}
	if !want { // what is left is never unknown: a literal, a match, or known()
		return &ast.UnaryNode{Operator: "!", Node: n}
	}
	return n
}

func junction(all bool) string {
	if all {
		return "&&"
	}
	return "||"
}

func anyEqual(value ast.Node, items []ast.Node) ast.Node {
	n := binary("==", value, items[0])
	for _, item := range items[1:] {
		n = binary("||", n, binary("==", value, item))
	}
	return n
}

func (in *inspector) comparison(n *ast.BinaryNode, want bool) ast.Node {
	op := n.Operator
	if !want {
		op = opposites[op]
	}
	if op == "!=" && in.shapeOf(n.Left).kind == number { // NaN != x is true
		return binary("||", binary("<", n.Left, n.Right), binary(">", n.Left, n.Right))
	}
	return binary(op, n.Left, n.Right)
}

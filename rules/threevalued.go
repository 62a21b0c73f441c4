package rules

import "github.com/expr-lang/expr/ast"

// Conditions follow three-valued (Kleene) logic, as SQL does with NULL: "unknown && false" is false,
// "unknown || true" is true, and anything else that involves an unknown value is unknown.
//
// expr has only true and false, so each condition is compiled twice. An unknown number is NaN, and every ordered
// comparison with NaN is false. So once negation has been pushed down to the comparisons, plain expr answers
// "is this surely true?". The negated condition answers "is it surely false?". If both say no, it is unknown.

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
			return binary(andOr(want), in.surely(n.Left, want), in.surely(n.Right, want))
		case "||", "or":
			return binary(andOr(!want), in.surely(n.Left, want), in.surely(n.Right, want))
		case "in":
			return in.surely(anyEqual(n.Left, n.Right.(*ast.ArrayNode).Nodes), want)
		}
		if opposites[n.Operator] != "" {
			return in.comparison(n, want)
		}
	}

	// What is left is never unknown: a literal, a "matches", or known().
	if !want {
		return &ast.UnaryNode{Operator: "!", Node: n}
	}
	return n
}

// andOr picks the operator for De Morgan's laws: && if both sides are needed, and || if either will do.
func andOr(needsBoth bool) string {
	if needsBoth {
		return "&&"
	}
	return "||"
}

// anyEqual rewrites "value in [a, b]" as "value == a || value == b".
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
	if op == "!=" && in.typeOf(n.Left).kind == kindNumber { // NaN != x would be true
		return binary("||", binary("<", n.Left, n.Right), binary(">", n.Left, n.Right))
	}
	return binary(op, n.Left, n.Right)
}

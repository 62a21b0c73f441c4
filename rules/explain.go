package rules

import (
	"fmt"
	"slices"

	"github.com/expr-lang/expr/ast"

	"lagwatch/internal/text/human"
)

// A Part is a piece of an expression, with its value formatted for people.
type Part struct {
	Depth int    `json:"depth"` // 0 for the whole expression; a part is followed by its operands, one level deeper
	Text  string `json:"text"`
	Value string `json:"value"`
}

// Explain returns the value of a condition and of each of its parts, even those that && and || would skip.
// It compiles every part, so it is slow.
func (e *Evaluator) Explain(c *Condition, subject Subject) (parts []Part) {
	whole, _ := inspect(c.source, e.catalogue, c.scope) // cannot fail: the same source has compiled before
	var visit func(n ast.Node, depth int)
	visit = func(n ast.Node, depth int) {
		if isLiteral(n) {
			return
		}
		text := whole.print(n)
		if !slices.ContainsFunc(parts, func(p Part) bool { return p.Text == text && p.Depth == depth }) {
			parts = append(parts, Part{depth, text, e.value(text, c.scope, subject)})
		}
		for _, child := range whole.operands(n) {
			visit(child, depth+1)
		}
	}
	visit(whole.root, 0)
	return parts
}

func isLiteral(n ast.Node) bool {
	switch n := n.(type) {
	case *ast.FloatNode, *ast.IntegerNode, *ast.StringNode, *ast.ArrayNode:
		return true
	case *ast.UnaryNode:
		return isLiteral(n.Node)
	}
	return false
}

// operands returns the parts that Explain lists under n. A chain such as a && b && c has three operands, and
// "not in" and "not matches" each count as one operator.
func (in *inspector) operands(n ast.Node) (operands []ast.Node) {
	switch n := n.(type) {
	case *ast.UnaryNode:
		if inner, negated := negatedOperator(n); negated {
			return in.operands(inner)
		}
		return []ast.Node{n.Node}
	case *ast.BinaryNode:
		for _, side := range []ast.Node{n.Left, n.Right} {
			if isLogical(n) && precedence(side) == precedence(n) {
				operands = append(operands, in.operands(side)...)
			} else {
				operands = append(operands, side)
			}
		}
	case *ast.CallNode:
		if in.variables[n] == nil {
			return n.Arguments
		}
	}
	return operands
}

// value compiles and evaluates one part of an expression, and formats the result.
func (e *Evaluator) value(source string, scope Scope, subject Subject) string {
	in, mistakes := inspect(source, e.catalogue, scope)
	if len(mistakes) > 0 {
		return Unknown.String()
	}
	resultType := in.typeOf(in.root)
	c, err := in.compile()
	if err != nil {
		return Unknown.String()
	}

	if resultType.kind == kindCondition {
		return e.Eval(c, subject).String()
	}
	e.read(c, subject)
	result, _ := e.machine.Run(c.surelyTrue, e.env) // a failure shows as <nil>
	return formatValue(result, resultType)
}

// Inputs returns the values of the signals that a condition reads. Unlike Explain, it is cheap.
func (e *Evaluator) Inputs(c *Condition, subject Subject) []Part {
	e.read(c, subject)
	parts := []Part{}
	for _, i := range c.signals {
		s := &e.catalogue[i]
		parts = append(parts, Part{Text: s.Name, Value: formatValue(e.env[s.Name], s.Unit.valueType())})
	}
	return parts
}

func formatValue(result any, t valueType) string {
	n, isNumber := result.(float64)
	switch {
	case !isNumber:
		return fmt.Sprintf("%q", result)
	case t.power == 1:
		return human.Seconds(n)
	case t.power == -1:
		return human.Rate(n)
	default:
		return human.Number(n)
	}
}

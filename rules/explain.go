package rules

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/expr-lang/expr/ast"

	"lagwatch/internal/human"
)

// A Part is a piece of an expression, with its value as people would write it.
type Part struct {
	Depth int    `json:"depth"` // 0 for the whole; each part is followed by its own
	Text  string `json:"text"`
	Value string `json:"value"`
}

// Explain gives the value of a condition and of each of its parts, even those that
// evaluating it would pass over. It compiles them, so it is slow.
func (e *Evaluator) Explain(c *Condition, subject Subject) (parts []Part) {
	whole, _ := inspect(c.source, e.catalogue, c.scope) // it has compiled before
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

// operands flattens a run of one junction, and sees "not in" and "not matches" as one operator.
func (in *inspector) operands(n ast.Node) (operands []ast.Node) {
	switch n := n.(type) {
	case *ast.UnaryNode:
		if inner, negated := negatedWord(n); negated {
			return in.operands(inner)
		}
		return []ast.Node{n.Node}
	case *ast.BinaryNode:
		for _, side := range []ast.Node{n.Left, n.Right} {
			if same, isBinary := side.(*ast.BinaryNode); isBinary && binding(n) <= 2 && binding(same) == binding(n) {
				operands = append(operands, in.operands(same)...)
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

func negatedWord(n *ast.UnaryNode) (*ast.BinaryNode, bool) {
	inner, isBinary := n.Node.(*ast.BinaryNode)
	return inner, isBinary && n.Operator == "not" && (inner.Operator == "in" || inner.Operator == "matches")
}

func binding(n ast.Node) int {
	b, isBinary := n.(*ast.BinaryNode)
	if !isBinary {
		return 6
	}
	return cmp.Or(map[string]int{"||": 1, "or": 1, "&&": 2, "and": 2, "+": 4, "-": 4, "*": 5, "/": 5}[b.Operator], 3)
}

// print writes a checked part as a rule would have it. expr's own printer gives 1m as 60.
func (in *inspector) print(n ast.Node) string {
	within := func(child ast.Node, least int) string {
		if binding(child) < least {
			return "(" + in.print(child) + ")"
		}
		return in.print(child)
	}
	list := func(nodes []ast.Node) string {
		items := make([]string, len(nodes))
		for i, item := range nodes {
			items[i] = in.print(item)
		}
		return strings.Join(items, ", ")
	}
	switch n := n.(type) {
	case *ast.UnaryNode:
		if inner, negated := negatedWord(n); negated {
			return within(inner.Left, 4) + " not " + inner.Operator + " " + in.print(inner.Right)
		}
		return strings.Replace(n.Operator, "not", "not ", 1) + within(n.Node, 6)
	case *ast.BinaryNode:
		return within(n.Left, binding(n)) + " " + n.Operator + " " + within(n.Right, binding(n)+min(1, max(0, binding(n)-2)))
	case *ast.CallNode:
		return in.print(n.Callee) + "(" + list(n.Arguments) + ")"
	case *ast.ArrayNode:
		return "[" + list(n.Nodes) + "]"
	case *ast.StringNode:
		return strconv.Quote(n.Value)
	case *ast.FloatNode:
		return in.describe(n, "")
	}
	return n.String()
}

func (e *Evaluator) value(source string, scope Scope, subject Subject) string {
	in, faults := inspect(source, e.catalogue, scope)
	if len(faults) > 0 {
		return Unknown.String()
	}
	shape := in.shapeOf(in.root)
	c, err := in.compile()
	if err != nil {
		return Unknown.String()
	} else if shape.kind == truth {
		return e.Eval(c, subject).String()
	}
	e.read(c, subject)
	result, _ := e.machine.Run(c.surelyTrue, e.env) // a failure shows as <nil>
	return show(result, shape)
}

// Inputs gives the signals that a condition reads. It is quick.
func (e *Evaluator) Inputs(c *Condition, subject Subject) []Part {
	e.read(c, subject)
	parts := []Part{}
	for _, i := range c.signals {
		s := &e.catalogue[i]
		parts = append(parts, Part{Text: s.Name, Value: show(e.env[s.Name], s.Unit.shape())})
	}
	return parts
}

func show(result any, shape shape) string {
	switch n, isNumber := result.(float64); {
	case !isNumber:
		return fmt.Sprintf("%q", result)
	case shape.power == 1:
		return human.Seconds(n)
	case shape.power == -1:
		return human.Rate(n)
	default:
		return human.Number(n)
	}
}

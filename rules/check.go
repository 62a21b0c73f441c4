package rules

import (
	"fmt"
	"regexp"
	"slices"

	"github.com/expr-lang/expr/ast"

	"lagwatch/internal/yamldoc"
)

// A fault is a mistake at a rune offset of an expression or template.
type fault struct {
	offset  int
	message string
}

// An inspector allows only the part of expr whose cost is bounded and whose meaning
// under unknown values is defined. It checks names and units, and reports every fault.
type inspector struct {
	source    string
	root      ast.Node
	catalogue Catalogue
	scope     Scope
	literals  map[int]literal
	signals   []int // those that are read
	calls     []namedCall
	variables map[ast.Node]ast.Node // what each of those calls is replaced by
	faults    []fault
	// a < b < c holds b twice, so without this a nest of them would take exponential time.
	shapes map[ast.Node]shape
}

func (in *inspector) fail(n ast.Node, format string, args ...any) shape {
	f := fault{n.Location().From, fmt.Sprintf(format, args...)}
	if !slices.Contains(in.faults, f) {
		in.faults = append(in.faults, f)
	}
	return shape{}
}

// describe names a part of the expression as its author wrote it, where that is short.
func (in *inspector) describe(n ast.Node, side string) string {
	switch n := n.(type) {
	case *ast.FloatNode:
		if l, masked := in.literals[n.Location().From]; masked {
			return l.text
		}
		return fmt.Sprint(n.Value)
	case *ast.IdentifierNode, *ast.IntegerNode, *ast.StringNode:
		return fmt.Sprintf("%.60s", n.String())
	}
	return side
}

func (in *inspector) shapeOf(n ast.Node) shape {
	s, seen := in.shapes[n]
	if !seen {
		s = in.inspect(n)
		in.shapes[n] = s
	}
	return s
}

func (in *inspector) inspect(n ast.Node) shape {
	switch n := n.(type) {
	case *ast.BoolNode:
		return shape{kind: truth}
	case *ast.StringNode:
		return shape{kind: text}
	case *ast.IntegerNode:
		return shape{kind: number, bare: true, zero: n.Value == 0}
	case *ast.FloatNode:
		if l, masked := in.literals[n.Location().From]; masked {
			n.Value = l.value
			if l.duration {
				return Duration.shape()
			}
		}
		return shape{kind: number, bare: true, zero: n.Value == 0}
	case *ast.IdentifierNode:
		return in.signal(n)
	case *ast.UnaryNode:
		return in.unary(n)
	case *ast.BinaryNode:
		return in.binary(n)
	case *ast.CallNode:
		return in.call(n)
	}
	return in.fail(n, "rules cannot use this; they have comparisons, && || !, + - * /, in, matches and functions such as min and avg_over")
}

func (in *inspector) signal(n *ast.IdentifierNode) shape {
	i, err := in.catalogue.find(n.Value, in.scope)
	if err != nil {
		return in.fail(n, "%v", err)
	}
	if s := in.catalogue[i]; s.Takes != Nothing {
		return in.fail(n, "%s takes a value; write %s", s.Name, s.example())
	}
	if !slices.Contains(in.signals, i) {
		in.signals = append(in.signals, i)
	}
	return in.catalogue[i].Unit.shape()
}

// expect checks a part that must be of one kind. A wrong one comes back broken.
func (in *inspector) expect(n ast.Node, want kind) shape {
	got := in.shapeOf(n)
	if got.kind == want || got.kind == broken {
		return got
	}
	name := in.describe(n, "this")
	switch want {
	case truth:
		return in.fail(n, "%s is %s, not a condition; compare it with something, and bracket what follows a ! or not", name, got)
	case number:
		return in.fail(n, "%s is %s, not a number; text takes ==, !=, in and matches, and conditions take && and ||", name, got)
	default:
		return in.fail(n, "%s is %s, not text; only names such as group and topic can be matched", name, got)
	}
}

func (in *inspector) unary(n *ast.UnaryNode) shape {
	if n.Operator == "!" || n.Operator == "not" {
		return in.expect(n.Node, truth)
	}
	return in.expect(n.Node, number)
}

func (in *inspector) binary(n *ast.BinaryNode) shape {
	switch n.Operator {
	case "&&", "and", "||", "or":
		in.expect(n.Left, truth)
		in.expect(n.Right, truth)
	case "<", "<=", ">", ">=":
		in.sameUnit(n.Left, n.Right, in.expect(n.Left, number), in.expect(n.Right, number))
	case "==", "!=":
		in.equality(n.Left, n.Right)
	case "in":
		in.membership(n)
	case "matches":
		in.matches(n)
	case "+", "-":
		return in.sameUnit(n.Left, n.Right, in.expect(n.Left, number), in.expect(n.Right, number))
	case "*", "/":
		left, right := in.expect(n.Left, number), in.expect(n.Right, number)
		if left.kind == broken || right.kind == broken {
			return shape{}
		}
		if n.Operator == "/" {
			return product(left, right, -1)
		}
		return product(left, right, 1)
	case "contains", "startsWith", "endsWith":
		return in.fail(n, `rules cannot use %s; write a pattern, as in: group matches "^order-"`, n.Operator)
	default:
		return in.fail(n, "rules cannot use %s; their arithmetic is + - * /", n.Operator)
	}
	return shape{kind: truth}
}

func (in *inspector) sameUnit(a, b ast.Node, aShape, bShape shape) shape {
	if aShape.kind == broken || bShape.kind == broken {
		return shape{}
	}
	if both, ok := unify(aShape, bShape); ok {
		return both
	}
	aName, bName := in.describe(a, "one side"), in.describe(b, "the other side")
	at, cure := b, "multiply a time by a rate to get a count"
	for _, side := range []struct {
		node        ast.Node
		this, other shape
	}{{a, aShape, bShape}, {b, bShape, aShape}} {
		name := in.describe(side.node, "60")
		if _, masked := in.literals[side.node.Location().From]; side.this.bare && side.other.power == 1 {
			at = side.node
			cure = "give it a unit, as in 90s or 5m"
			if !masked {
				cure = fmt.Sprintf("give it a unit, as in %ss or %sm", name, name)
			}
		} else if masked && side.this.power == 1 {
			at = side.node
			cure = "write a plain number, such as 500, 5k or 5M, or use a signal that is a time"
		}
	}
	return in.fail(at, "%s is %s and %s is %s; %s", aName, aShape, bName, bShape, cure)
}

func (in *inspector) equality(a, b ast.Node) {
	switch aShape, bShape := in.shapeOf(a), in.shapeOf(b); {
	case aShape.kind == broken || bShape.kind == broken:
	case aShape.kind == truth || bShape.kind == truth:
		in.fail(b, "conditions cannot be compared; use the condition itself, or put ! before it")
	case aShape.kind != bShape.kind:
		in.fail(b, "%s is %s and %s is %s; put text in quotes, and numbers without",
			in.describe(a, "one side"), aShape, in.describe(b, "the other side"), bShape)
	case aShape.kind == number:
		in.sameUnit(a, b, aShape, bShape)
	default:
		in.possibleValue(a, b)
		in.possibleValue(b, a)
	}
}

// possibleValue catches a misspelt value, which would otherwise never be equal.
func (in *inspector) possibleValue(signal, value ast.Node) {
	name, isName := signal.(*ast.IdentifierNode)
	quoted, isQuoted := value.(*ast.StringNode)
	if !isName || !isQuoted {
		return
	}
	i, _ := in.catalogue.find(name.Value, in.scope)
	if values := in.catalogue[i].Values; values != nil && !slices.Contains(values, quoted.Value) {
		in.fail(value, "%s is never %.60q; %s", name.Value, quoted.Value, yamldoc.Suggest(quoted.Value, values))
	}
}

func (in *inspector) membership(n *ast.BinaryNode) {
	list, isList := n.Right.(*ast.ArrayNode)
	if !isList || len(list.Nodes) == 0 {
		in.fail(n, `"in" needs a list of literals, as in: partition in [0, 1]`)
		return
	}
	for _, item := range list.Nodes {
		switch item.(type) {
		case *ast.StringNode, *ast.IntegerNode, *ast.FloatNode:
			in.equality(n.Left, item)
		default:
			in.fail(item, "a list holds literals only; put text in quotes")
		}
	}
}

func (in *inspector) matches(n *ast.BinaryNode) {
	in.expect(n.Left, text)
	pattern, isQuoted := n.Right.(*ast.StringNode)
	if !isQuoted {
		in.fail(n.Right, `"matches" needs a pattern in quotes, as in: group matches "^order-"`)
	} else if _, err := regexp.Compile(pattern.Value); err != nil {
		in.fail(n.Right, "%v; patterns have Go's regexp syntax", err)
	}
}

func (in *inspector) call(n *ast.CallNode) shape {
	name := in.describe(n.Callee, "")
	switch count := len(n.Arguments); {
	case slices.Index(funcNames, name) > 0:
		return in.windowCall(n, Func(slices.Index(funcNames, name)))
	case slices.ContainsFunc(in.catalogue, func(s Signal) bool { return s.Name == name }):
		return in.signalCall(n, name)
	case !slices.Contains(functionNames, name):
		return in.fail(n.Callee, "unknown function %q; %s", name, yamldoc.Suggest(name, in.functions()))
	case (name == "min" || name == "max") && count < 2:
		return in.fail(n.Callee, "%s takes two or more values", name)
	case (name == "abs" || name == "known") && count != 1:
		return in.fail(n.Callee, "%s takes one value", name)
	case name == "known":
		if in.shapeOf(n.Arguments[0]).kind == truth {
			return in.fail(n.Callee, "known takes a value, not a condition, as in: known(lag_time)")
		}
		return shape{kind: truth}
	}
	result := in.expect(n.Arguments[0], number)
	for _, arg := range n.Arguments[1:] {
		result = in.sameUnit(n.Arguments[0], arg, result, in.expect(arg, number))
	}
	return result
}

func (in *inspector) functions() []string {
	names := slices.Concat(functionNames, funcNames[1:])
	for _, s := range in.catalogue {
		if s.Takes != Nothing {
			names = append(names, s.Name)
		}
	}
	return names
}

package rules

import (
	"fmt"
	"slices"

	"github.com/expr-lang/expr/ast"

	"lagwatch/internal/text/pattern"
	"lagwatch/internal/text/yamldoc"
)

// A mistake is an error by a rule's author, at a rune offset in an expression or template.
type mistake struct {
	offset  int
	message string
}

// An inspector checks a parsed expression's names, operators and units, and collects every mistake. It allows
// only the subset of expr whose cost is bounded, and whose meaning is defined when a value is unknown.
type inspector struct {
	patternCost int

	source    string
	root      ast.Node
	catalogue Catalogue
	scope     Scope
	literals  map[int]literal // by rune offset

	// What the inspection found.
	signals   []int // catalogue indexes of the signals that the expression reads
	calls     []namedCall
	variables map[ast.Node]ast.Node // the variable that replaces each call
	mistakes  []mistake

	// types caches typeOf. The tree of a < b < c holds b twice, so without a cache nested chains would take
	// exponential time.
	types map[ast.Node]valueType
}

// fail records a mistake at n, and returns the invalid type.
func (in *inspector) fail(n ast.Node, format string, args ...any) valueType {
	m := mistake{n.Location().From, fmt.Sprintf(format, args...)}
	if !slices.Contains(in.mistakes, m) {
		in.mistakes = append(in.mistakes, m)
	}
	return valueType{}
}

// describe returns a name or literal as its author wrote it. For anything longer it returns fallback.
func (in *inspector) describe(n ast.Node, fallback string) string {
	switch n := n.(type) {
	case *ast.FloatNode:
		if l, masked := in.literals[n.Location().From]; masked {
			return l.text
		}
		return fmt.Sprint(n.Value)
	case *ast.IdentifierNode, *ast.IntegerNode, *ast.StringNode:
		return fmt.Sprintf("%.60s", n.String())
	}
	return fallback
}

// typeOf checks n, once, and returns its type.
func (in *inspector) typeOf(n ast.Node) valueType {
	t, seen := in.types[n]
	if !seen {
		t = in.inspect(n)
		in.types[n] = t
	}
	return t
}

func (in *inspector) inspect(n ast.Node) valueType {
	switch n := n.(type) {
	case *ast.BoolNode:
		return valueType{kind: kindCondition}
	case *ast.StringNode:
		return valueType{kind: kindText}
	case *ast.IntegerNode:
		return valueType{kind: kindNumber, bare: true, zero: n.Value == 0}
	case *ast.FloatNode:
		if l, masked := in.literals[n.Location().From]; masked {
			n.Value = l.value
			if l.duration {
				return Duration.valueType()
			}
		}
		return valueType{kind: kindNumber, bare: true, zero: n.Value == 0}
	case *ast.IdentifierNode:
		return in.signal(n)
	case *ast.UnaryNode:
		return in.unary(n)
	case *ast.BinaryNode:
		return in.binary(n)
	case *ast.CallNode:
		return in.call(n)
	}
	return in.fail(n, "rules cannot use this; they have comparisons, && || !, + - * /, in, matches "+
		"and functions such as min and avg_over")
}

func (in *inspector) signal(n *ast.IdentifierNode) valueType {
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
	return in.catalogue[i].Unit.valueType()
}

// expect checks a part that must be of one kind. If it is of another, expect returns the invalid type.
func (in *inspector) expect(n ast.Node, want kind) valueType {
	got := in.typeOf(n)
	if got.kind == want || got.kind == kindInvalid {
		return got
	}

	name := in.describe(n, "this")
	switch want {
	case kindCondition:
		return in.fail(n, "%s is %s, not a condition; "+
			"compare it with something, and bracket what follows a ! or not", name, got)
	case kindNumber:
		return in.fail(n, "%s is %s, not a number; "+
			"text takes ==, !=, in and matches, and conditions take && and ||", name, got)
	default:
		return in.fail(n, "%s is %s, not text; only names such as group and topic can be matched", name, got)
	}
}

func (in *inspector) unary(n *ast.UnaryNode) valueType {
	if n.Operator == "!" || n.Operator == "not" {
		return in.expect(n.Node, kindCondition)
	}
	return in.expect(n.Node, kindNumber)
}

func (in *inspector) binary(n *ast.BinaryNode) valueType {
	switch n.Operator {
	case "&&", "and", "||", "or":
		in.expect(n.Left, kindCondition)
		in.expect(n.Right, kindCondition)
	case "<", "<=", ">", ">=":
		in.sameUnit(n.Left, n.Right, in.expect(n.Left, kindNumber), in.expect(n.Right, kindNumber))
	case "==", "!=":
		in.equality(n.Left, n.Right)
	case "in":
		in.membership(n)
	case "matches":
		in.matches(n)
	case "+", "-":
		return in.sameUnit(n.Left, n.Right, in.expect(n.Left, kindNumber), in.expect(n.Right, kindNumber))
	case "*", "/":
		left := in.expect(n.Left, kindNumber)
		right := in.expect(n.Right, kindNumber)
		if left.kind == kindInvalid || right.kind == kindInvalid {
			return valueType{}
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
	return valueType{kind: kindCondition}
}

// sameUnit checks that two numbers can be added or compared, and returns the type of their sum.
func (in *inspector) sameUnit(a, b ast.Node, aType, bType valueType) valueType {
	if aType.kind == kindInvalid || bType.kind == kindInvalid {
		return valueType{}
	}
	if both, ok := unify(aType, bType); ok {
		return both
	}

	// Point at the side that has a specific fix, or else at b.
	at, hint := b, "multiply a time by a rate to get a count"
	if hintForB := in.unitHint(b, bType, aType); hintForB != "" {
		hint = hintForB
	} else if hintForA := in.unitHint(a, aType, bType); hintForA != "" {
		at = a
		hint = hintForA
	}
	return in.fail(at, "%s is %s and %s is %s; %s",
		in.describe(a, "one side"), aType, in.describe(b, "the other side"), bType, hint)
}

// unitHint says how to fix n, if n is a number that lacks a unit of time or should not have one. Otherwise it
// returns "". other is the type on the other side of the operator.
func (in *inspector) unitHint(n ast.Node, own, other valueType) string {
	_, hasSuffix := in.literals[n.Location().From]
	lacksUnit := own.bare && other.power == 1
	switch {
	case lacksUnit && hasSuffix:
		return "give it a unit, as in 90s or 5m"
	case lacksUnit:
		name := in.describe(n, "60")
		return fmt.Sprintf("give it a unit, as in %ss or %sm", name, name)
	case hasSuffix && own.power == 1:
		return "write a plain number, such as 500, 5k or 5M, or use a signal that is a time"
	}
	return ""
}

func (in *inspector) equality(a, b ast.Node) {
	aType := in.typeOf(a)
	bType := in.typeOf(b)
	switch {
	case aType.kind == kindInvalid || bType.kind == kindInvalid: // already reported
	case aType.kind == kindCondition || bType.kind == kindCondition:
		in.fail(b, "conditions cannot be compared; use the condition itself, or put ! before it")
	case aType.kind != bType.kind:
		in.fail(b, "%s is %s and %s is %s; put text in quotes, and numbers without",
			in.describe(a, "one side"), aType, in.describe(b, "the other side"), bType)
	case aType.kind == kindNumber:
		in.sameUnit(a, b, aType, bType)
	default:
		in.possibleValue(a, b)
		in.possibleValue(b, a)
	}
}

// possibleValue checks a quoted value against those that a signal can have. A misspelt value would otherwise
// load, and never be equal.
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
	in.expect(n.Left, kindText)
	quoted, isQuoted := n.Right.(*ast.StringNode)
	if !isQuoted {
		in.fail(n.Right, `"matches" needs a pattern in quotes, as in: group matches "^order-"`)
		return
	}
	cost, err := pattern.Cost(quoted.Value)
	in.patternCost += cost
	if err != nil {
		in.fail(n.Right, "%v; patterns have Go's regexp syntax", err)
	} else if in.patternCost > pattern.MaxCost { // an expression's patterns count as one
		in.fail(n.Right, "%v", pattern.ErrTooCostly)
	}
}

func (in *inspector) call(n *ast.CallNode) valueType {
	name := in.describe(n.Callee, "")
	count := len(n.Arguments)
	windowFunc := slices.Index(funcNames, name)
	switch {
	case windowFunc == int(Usual):
		return in.usualCall(n)
	case windowFunc > int(Own):
		return in.windowCall(n, Func(windowFunc))
	case in.catalogue.has(name):
		return in.signalCall(n, name)
	case !slices.Contains(functionNames, name):
		return in.fail(n.Callee, "unknown function %q; %s", name, yamldoc.Suggest(name, in.functions()))
	case (name == "min" || name == "max") && count < 2:
		return in.fail(n.Callee, "%s takes two or more values", name)
	case (name == "abs" || name == "known") && count != 1:
		return in.fail(n.Callee, "%s takes one value", name)
	case name == "known":
		if in.typeOf(n.Arguments[0]).kind == kindCondition {
			return in.fail(n.Callee, "known takes a value, not a condition, as in: known(lag_time)")
		}
		return valueType{kind: kindCondition}
	}

	// What is left is abs, min or max, whose arguments and result share one unit.
	result := in.expect(n.Arguments[0], kindNumber)
	for _, arg := range n.Arguments[1:] {
		result = in.sameUnit(n.Arguments[0], arg, result, in.expect(arg, kindNumber))
	}
	return result
}

// functions lists every name that can be called.
func (in *inspector) functions() []string {
	names := slices.Concat(functionNames, funcNames[1:])
	for _, s := range in.catalogue {
		if s.Takes != Nothing {
			names = append(names, s.Name)
		}
	}
	return names
}

package rules

import (
	"math"
	"slices"

	"github.com/expr-lang/expr/ast"
)

// A precheck gives a condition's value as far as its plain terms decide it: known(signal), and comparisons of signals
// and literals. That spares most rules the reading of their other signals, and expr's virtual machine.
type precheck func(Subject) Truth

// open is what a precheck gives if the value depends on a term that is not plain. The compiled programs then decide.
const open = True + 1

func undecided(Subject) Truth { return open }

// precheckOf builds the precheck for a tree that [patcher] has already rewritten.
func (c Catalogue) precheckOf(n ast.Node) precheck {
	switch n := n.(type) {
	case *ast.CallNode:
		return c.knownPrecheck(n)
	case *ast.UnaryNode:
		return negate(c.precheckOf(n.Node))
	case *ast.BinaryNode:
		switch n.Operator {
		case "&&", "and":
			return connect(c.precheckOf(n.Left), c.precheckOf(n.Right), False)
		case "||", "or":
			return connect(c.precheckOf(n.Left), c.precheckOf(n.Right), True)
		}
		if signal := c.index(n.Left); signal >= 0 && c[signal].Unit == Text {
			return textPrecheck(signal, n)
		}
		return c.numberPrecheck(n)
	}
	return undecided
}

func negate(p precheck) precheck {
	return func(s Subject) Truth { return [...]Truth{False: True, True: False, open: open}[p(s)] }
}

// connect joins two terms, either of which settles the whole if it has some value.
func connect(left, right precheck, settling Truth) precheck {
	return func(s Subject) Truth {
		first := left(s)
		if first == settling {
			return first
		}
		switch second := right(s); {
		case second == settling || second == first:
			return second
		case first == open || second == open:
			return open
		default:
			return Unknown
		}
	}
}

func truthOf(holds bool) Truth {
	if holds {
		return True
	}
	return False
}

func (c Catalogue) knownPrecheck(n *ast.CallNode) precheck {
	callee, isName := n.Callee.(*ast.IdentifierNode)
	if !isName || callee.Value != "known" {
		return undecided
	}
	value := c.numberOf(n.Arguments[0])
	if value == nil {
		return undecided
	}
	return func(s Subject) Truth { return truthOf(!math.IsNaN(value(s))) }
}

func textPrecheck(signal int, n *ast.BinaryNode) precheck {
	items := []ast.Node{n.Right}
	if list, isList := n.Right.(*ast.ArrayNode); isList {
		items = list.Nodes
	}
	var texts []string
	for _, item := range items {
		text, isText := item.(*ast.StringNode)
		if !isText || n.Operator == "matches" {
			return undecided
		}
		texts = append(texts, text.Value)
	}
	wanted := n.Operator != "!="
	return func(s Subject) Truth { return truthOf(slices.Contains(texts, s.Text(signal)) == wanted) }
}

// outcomes gives each comparison's value for a left side that is less, equal and greater.
var outcomes = map[string][3]Truth{
	"<": {True, False, False}, "<=": {True, True, False}, "==": {False, True, False},
	">": {False, False, True}, ">=": {False, True, True}, "!=": {True, False, True},
}

func (c Catalogue) numberPrecheck(n *ast.BinaryNode) precheck {
	left, right := c.numberOf(n.Left), c.numberOf(n.Right)
	if left == nil || right == nil {
		return undecided
	}
	outcome := outcomes[n.Operator]
	return func(s Subject) Truth {
		switch a, b := left(s), right(s); {
		case a < b:
			return outcome[0]
		case a == b:
			return outcome[1]
		case a > b:
			return outcome[2]
		default:
			return Unknown
		}
	}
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

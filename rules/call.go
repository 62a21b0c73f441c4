package rules

import (
	"fmt"
	"slices"
	"time"

	"github.com/expr-lang/expr/ast"
)

const (
	// maxWindow is the furthest back that a rule can look.
	maxWindow = time.Hour
	minWindow = time.Second
	maxCalls  = 16 // different ones, in an expression
)

// Func says what a [Call] asks of its signal.
type Func uint8

// The functions. All but Own sum up a signal's past, weighted by time.
const (
	Own Func = iota // the signal itself takes the argument, as lag_quantile does
	AvgOver
	MinOver
	MaxOver
	StddevOver
	Slope
)

var funcNames = []string{Own: "", AvgOver: "avg_over", MinOver: "min_over", MaxOver: "max_over", StddevOver: "stddev_over", Slope: "slope"}

// A Call is a value that a [Subject] works out from a signal and one literal.
type Call struct {
	Func     Func
	Signal   int     // its index in the catalogue
	Argument float64 // a window in seconds, or a quantile
}

// A namedCall stands in a program as a variable, so that running it calls nothing.
type namedCall struct {
	Call
	name string
}

// Windows lists the calls that need a signal's past. A subject must keep that past from
// when the rule first applies to it, whether or not the calls are made.
func (r *Rule) Windows() []Call { return r.windows }

func windowsOf(conditions ...*Condition) (windows []Call) {
	for _, c := range conditions {
		if c == nil {
			continue
		}
		for _, call := range c.calls {
			if call.Func != Own && !slices.Contains(windows, call.Call) {
				windows = append(windows, call.Call)
			}
		}
	}
	return windows
}

func (in *inspector) windowCall(n *ast.CallNode, f Func) shape {
	usage := fmt.Sprintf("as in: %s(lag, 15m)", funcNames[f])
	if len(n.Arguments) != 2 {
		return in.fail(n.Callee, "%s takes a signal and a window, %s", funcNames[f], usage)
	}
	name, isName := n.Arguments[0].(*ast.IdentifierNode)
	if !isName {
		return in.fail(n.Arguments[0], "%s takes a signal's name first, %s", funcNames[f], usage)
	}
	i, err := in.catalogue.find(name.Value, in.scope)
	if err != nil {
		return in.fail(name, "%v", err)
	}
	if s := in.catalogue[i]; s.Unit == Text || s.Takes != Nothing {
		return in.fail(name, "%s needs a plain number, which %s is not, %s", funcNames[f], s.Name, usage)
	}
	result := in.catalogue[i].Unit.shape()
	if f == Slope {
		result.power--
	}
	return in.bind(n, Call{Func: f, Signal: i}, Window, result)
}

func (in *inspector) signalCall(n *ast.CallNode, name string) shape {
	i, err := in.catalogue.find(name, in.scope)
	if err != nil {
		return in.fail(n.Callee, "%v", err)
	}
	s := in.catalogue[i]
	if len(n.Arguments) != 1 || s.Takes == Nothing {
		return in.fail(n.Callee, "write %s", s.example())
	}
	return in.bind(n, Call{Signal: i}, s.Takes, s.Unit.shape())
}

// bind reads a call's last argument, and gives the call its variable.
func (in *inspector) bind(n *ast.CallNode, call Call, takes Parameter, result shape) shape {
	last := n.Arguments[len(n.Arguments)-1]
	call.Argument = -1
	isTime := in.shapeOf(last).power == 1
	switch literal := last.(type) {
	case *ast.FloatNode:
		call.Argument = literal.Value
	case *ast.IntegerNode:
		call.Argument = float64(literal.Value)
	}
	switch {
	case takes == Window && (!isTime || call.Argument < minWindow.Seconds() || call.Argument > maxWindow.Seconds()):
		return in.fail(last, "a window is a time from 1s to 1h, such as 15m")
	case takes == Quantile && (isTime || call.Argument < 0 || call.Argument > 1):
		return in.fail(last, "a quantile is a number from 0 to 1, such as 0.95")
	}
	named := namedCall{call, fmt.Sprint(call)}
	if !slices.Contains(in.calls, named) {
		in.calls = append(in.calls, named)
		if len(in.calls) > maxCalls {
			return in.fail(n.Callee, "more than %d windows and quantiles; split the rule", maxCalls)
		}
	}
	variable := &ast.IdentifierNode{Value: named.name}
	in.variables[n] = variable
	in.shapes[variable] = result
	return result
}

// A Function describes one of the window functions, for people.
type Function struct{ Name, Unit, Meaning string }

// WindowFunctions lists the functions that sum up a signal's past.
func WindowFunctions() []Function {
	return []Function{
		{funcNames[AvgOver], "the signal's", "its mean over the window, weighted by time; like the next four, unknown until half the window is covered"},
		{funcNames[MinOver], "the signal's", "its least value in the window"},
		{funcNames[MaxOver], "the signal's", "its greatest value in the window"},
		{funcNames[StddevOver], "the signal's", "its standard deviation over the window"},
		{funcNames[Slope], "the signal's, each second", "its least-squares trend over the window"},
	}
}

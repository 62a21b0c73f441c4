package rules

import (
	"fmt"
	"slices"
	"time"

	"github.com/expr-lang/expr/ast"
)

const (
	// maxWindow is the furthest back that a rule can look.
	maxWindow     = time.Hour
	maxLongWindow = 6 * time.Hour
	minWindow     = time.Second
	maxCalls      = 16 // distinct calls in one expression
)

// Func says which function a [Call] applies to its signal.
type Func uint8

// The functions. All but Own and Usual aggregate a signal over a window of time, and weight each value by how long it lasted.
const (
	Own Func = iota // the signal itself takes the argument, as lag_quantile does
	AvgOver
	MinOver
	MaxOver
	StddevOver
	Slope
	Usual // its median at this time of the week
)

var funcNames = []string{
	Own:        "",
	AvgOver:    "avg_over",
	MinOver:    "min_over",
	MaxOver:    "max_over",
	StddevOver: "stddev_over",
	Slope:      "slope",
	Usual:      "usual",
}

// A Call is a value that a [Subject] computes from a signal and one literal, such as avg_over(lag, 15m).
type Call struct {
	Func     Func
	Signal   int            // the signal's index in the catalogue
	Argument float64        // a window in seconds, or a quantile
	Zone     *time.Location // nil unless the signal takes a time zone
}

// A namedCall is a Call and the variable that replaces it in the compiled program, since reading a variable
// is much cheaper in expr than calling a function.
type namedCall struct {
	Call
	name string
}

// Windows lists the calls that need a signal's history. A subject must record that history from the moment
// the rule first applies to it, whether or not evaluation ever reaches the calls.
func (r *Rule) Windows() []Call { return r.windows }

func windowsOf(conditions ...*Condition) (windows []Call) {
	for _, c := range conditions {
		if c == nil {
			continue
		}
		for _, call := range c.calls {
			if call.Func != Own && call.Func != Usual && !slices.Contains(windows, call.Call) {
				windows = append(windows, call.Call)
			}
		}
	}
	return windows
}

// windowCall checks a call of a window function, such as avg_over(lag, 15m).
func (in *inspector) windowCall(n *ast.CallNode, f Func) valueType {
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

	result := in.catalogue[i].Unit.valueType()
	if f == Slope {
		result.power--
	}
	return in.bind(n, Call{Func: f, Signal: i}, Window, result)
}

// signalCall checks a signal that takes an argument, such as lag_quantile(0.95).
func (in *inspector) signalCall(n *ast.CallNode, name string) valueType {
	i, err := in.catalogue.find(name, in.scope)
	if err != nil {
		return in.fail(n.Callee, "%v", err)
	}
	s := in.catalogue[i]
	if len(n.Arguments) != 1 || s.Takes == Nothing {
		return in.fail(n.Callee, "write %s", s.example())
	}
	if s.Takes == Zone {
		return in.zoneCall(n, i)
	}
	return in.bind(n, Call{Signal: i}, s.Takes, s.Unit.valueType())
}

// bind checks a call's last argument.
func (in *inspector) bind(n *ast.CallNode, call Call, takes Parameter, result valueType) valueType {
	last := n.Arguments[len(n.Arguments)-1]
	isTime := in.typeOf(last).power == 1 // before numberLiteral, since typeOf gives a masked literal its value
	value, isNumber := numberLiteral(last)
	isWindow := isNumber && isTime && minWindow.Seconds() <= value && value <= maxWindow.Seconds()
	isQuantile := isNumber && !isTime && 0 <= value && value <= 1
	switch {
	case takes == Window && !isWindow:
		return in.fail(last, "a window is a time from 1s to 1h, such as 15m")
	case takes == LongWindow && (!isNumber || !isTime || value < time.Minute.Seconds() || value > maxLongWindow.Seconds()):
		return in.fail(last, "this window is a time from 1m to 6h, such as 1h")
	case takes == Quantile && !isQuantile:
		return in.fail(last, "a quantile is a number from 0 to 1, such as 0.95")
	}

	call.Argument = value
	return in.assign(n, call, result)
}

// assign gives a call the variable that will replace it.
func (in *inspector) assign(n *ast.CallNode, call Call, result valueType) valueType {
	named := namedCall{call, call.variable()}
	if !slices.Contains(in.calls, named) {
		in.calls = append(in.calls, named)
		if len(in.calls) > maxCalls {
			return in.fail(n.Callee, "more than %d windows and quantiles; split the rule", maxCalls)
		}
	}

	variable := &ast.IdentifierNode{Value: named.name}
	in.variables[n] = variable
	in.types[variable] = result
	return result
}

// numberLiteral returns the value of n, if n is a number written out.
func numberLiteral(n ast.Node) (float64, bool) {
	switch n := n.(type) {
	case *ast.FloatNode:
		return n.Value, true
	case *ast.IntegerNode:
		return float64(n.Value), true
	}
	return 0, false
}

// A Function describes one of the window functions, for help text and the manual.
type Function struct{ Name, Unit, Meaning string }

// WindowFunctions lists the functions that aggregate a signal over a window of time.
func WindowFunctions() []Function {
	return []Function{
		{funcNames[AvgOver], "the signal's", "its mean over the window, weighted by time; " +
			"like the next four, unknown until half the window is covered"},
		{funcNames[MinOver], "the signal's", "its least value in the window"},
		{funcNames[MaxOver], "the signal's", "its greatest value in the window"},
		{funcNames[StddevOver], "the signal's", "its standard deviation over the window"},
		{funcNames[Slope], "the signal's, each second", "its least-squares trend over the window"},
	}
}

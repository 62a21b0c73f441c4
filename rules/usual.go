package rules

import (
	"fmt"
	"slices"
	"strings"
	"time"
	_ "time/tzdata" // so that a zone means the same on a machine that has no database of them

	"github.com/expr-lang/expr/ast"
)

// ReadsUsual reports whether the rule's conditions use usual(signal), for a signal's index in the catalogue.
func (r *Rule) ReadsUsual(signal int) bool {
	isUsual := func(call namedCall) bool { return call.Func == Usual && call.Signal == signal }
	return slices.ContainsFunc([]*Condition{r.Expr, r.Clear}, func(c *Condition) bool { return c != nil && slices.ContainsFunc(c.calls, isUsual) })
}

// usualCall checks usual(signal).
func (in *inspector) usualCall(n *ast.CallNode) valueType {
	var names []string
	for _, s := range in.catalogue {
		if s.HasUsual {
			names = append(names, s.Name)
		}
	}
	if len(n.Arguments) != 1 || !slices.Contains(names, n.Arguments[0].String()) {
		return in.fail(n.Callee, "usual takes one of %s, as in: produce_rate < usual(produce_rate) / 4", strings.Join(names, ", "))
	}
	if in.scope != Group {
		return in.fail(n.Callee, `only a group has a usual level; write "scope: group"`)
	}
	i := in.catalogue.indexOfName(n.Arguments[0].String())
	return in.assign(n, Call{Func: Usual, Signal: i}, in.catalogue[i].Unit.valueType())
}

// zoneCall checks a signal that takes a time zone, such as hour("Europe/Berlin").
func (in *inspector) zoneCall(n *ast.CallNode, signal int) valueType {
	s := in.catalogue[signal]
	name, isQuoted := n.Arguments[0].(*ast.StringNode)
	if !isQuoted {
		return in.fail(n.Arguments[0], "%s takes a time zone in quotes, as in: %s", s.Name, s.example())
	}
	zone, err := time.LoadLocation(name.Value)
	if err != nil || name.Value == "" || name.Value == "Local" { // a rule must mean the same on every machine
		return in.fail(name, `%.60q is not a time zone; write one such as "UTC" or "America/New_York"`, name.Value)
	}
	for _, earlier := range in.calls {
		if earlier.Zone != nil && earlier.Zone.String() == zone.String() {
			zone = earlier.Zone // so that equal calls compare as equal
		}
	}
	return in.assign(n, Call{Signal: signal, Zone: zone}, s.Unit.valueType())
}

func (c Call) variable() string {
	return fmt.Sprint(c.Func, c.Signal, c.Argument, " ", c.Zone.String())
}

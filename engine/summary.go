package engine

import (
	"slices"

	"lagwatch/rules"
)

// A Summary is a group's view without its Signals, which are most of a view's cost.
type Summary struct {
	GroupView
	Numbers []float64 // of the signals that were asked for; NaN if unknown
}

// Summaries lists every group, worst first. A name that is not a group's numeric signal is unknown.
func (e *Engine) Summaries(signals ...string) []Summary {
	reads := make([]func(*subject) float64, len(signals))
	for i, name := range signals {
		reads[i] = func(*subject) float64 { return nan }
		for j := range catalogue {
			if s := &catalogue[j]; s.Name == name && s.number != nil && slices.Contains(s.Scopes, rules.Group) {
				reads[i] = s.number
			}
		}
	}
	all, numbers := make([]Summary, 0, len(e.groups)), make([]float64, 0, len(e.groups)*len(reads))
	for _, g := range e.groups {
		e.subject = subject{e, g, nil, nil}
		for _, read := range reads {
			numbers = append(numbers, read(&e.subject))
		}
		all = append(all, Summary{e.bareView(g), slices.Clip(numbers[len(numbers)-len(reads):])})
	}
	slices.SortFunc(all, func(a, b Summary) int { return a.Compare(b.GroupView) })
	return all
}

// View gives one group at a glance.
func (e *Engine) View(name string) (GroupView, bool) {
	if g := e.groups[name]; g != nil {
		return e.groupView(g), true
	}
	return GroupView{}, false
}

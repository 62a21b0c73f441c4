package engine

import "slices"

// groupsPerVisit bounds how long a tour keeps the engine from its next step, to about a millisecond.
const groupsPerVisit = 2000

// A Tour is [Engine.Summaries] in parts and in no order, for an engine that must not wait for all of it.
// It leaves out the groups that appear after it has begun.
type Tour struct {
	readers []func(*subject) float64
	begun   bool
	groups  []*group // still to be visited
}

// NewTour prepares to read some signals of each group. A name that is not a numeric signal of a group gives an unknown value.
func NewTour(signals ...string) *Tour {
	t := &Tour{}
	for _, name := range signals {
		t.readers = append(t.readers, groupNumberReader(name))
	}
	return t
}

// Done reports whether every group has been visited.
func (t *Tour) Done() bool { return t.begun && len(t.groups) == 0 }

// Visit appends the summaries of the next few groups.
func (t *Tour) Visit(e *Engine, summaries []Summary) []Summary {
	if !t.begun {
		t.begun = true
		t.groups = slices.Clone(e.listed)
	}
	visited := t.groups[:min(len(t.groups), groupsPerVisit)]
	t.groups = t.groups[len(visited):]

	summaries = slices.Grow(summaries, len(visited))
	numbers := make([]float64, 0, len(visited)*len(t.readers)) // one allocation for all the groups
	for _, g := range visited {
		if g.deleted {
			continue
		}
		e.subject = e.groupSubject(g)
		first := len(numbers)
		for _, read := range t.readers {
			numbers = append(numbers, read(&e.subject))
		}
		summaries = append(summaries, Summary{GroupView: e.viewWithoutSignals(g), Numbers: slices.Clip(numbers[first:])})
	}
	return summaries
}

// Left gives how many groups are still to be visited, once the tour has begun.
func (t *Tour) Left() int { return len(t.groups) }

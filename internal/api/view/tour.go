package view

import (
	"slices"
	"strings"

	"lagwatch/engine"
	"lagwatch/engine/measure"
	"lagwatch/engine/model"
)

// groupsPerVisit bounds how long a tour keeps the engine from its next step, to about a millisecond.
const groupsPerVisit = 2000

// A Tour gives a Summary of every group, in parts and in no order, for an engine that must not wait for all of it.
// It leaves out the groups that appear after it has begun.
type Tour struct {
	// Search is in lower case. It is looked for in the names of topics, hosts and clients.
	Search string

	signals []measure.Signal
	subject measure.Subject // the one being read, which is kept here so that reading it allocates nothing
	begun   bool
	groups  []*model.Group // still to be visited
}

// NewTour prepares to read some numeric signals of each group.
func NewTour(signals ...measure.Signal) *Tour { return &Tour{signals: signals} }

// Done reports whether every group has been visited.
func (t *Tour) Done() bool { return t.begun && len(t.groups) == 0 }

// Visit appends the summaries of the next few groups.
func (t *Tour) Visit(e *engine.Engine, summaries []Summary) []Summary {
	if !t.begun {
		t.begun = true
		t.groups = slices.Clone(e.Cluster.Listed)
	}
	visited := t.groups[:min(len(t.groups), groupsPerVisit)]
	t.groups = t.groups[len(visited):]

	summaries = slices.Grow(summaries, len(visited))
	numbers := make([]float64, 0, len(visited)*len(t.signals)) // one allocation for all the groups
	for _, g := range visited {
		if g.Deleted {
			continue
		}

		t.subject = e.Meter.Readable(g)
		first := len(numbers)
		for i := range t.signals {
			numbers = append(numbers, t.signals[i].Read(&t.subject).Number)
		}
		summaries = append(summaries, Summary{Glance: glanceWithoutSignals(e, g), Found: t.find(g), Numbers: slices.Clip(numbers[first:])})
	}
	return summaries
}

func (t *Tour) find(g *model.Group) string {
	if t.Search == "" {
		return ""
	}
	for _, s := range g.Topics {
		if strings.Contains(strings.ToLower(s.Topic.Name), t.Search) {
			return "topic " + s.Topic.Name
		}
	}
	for _, m := range g.Members {
		switch {
		case strings.Contains(strings.ToLower(m.Host), t.Search):
			return "host " + m.Host
		case strings.Contains(strings.ToLower(m.ClientID), t.Search):
			return "client " + m.ClientID
		}
	}
	return ""
}

// Left gives how many groups are still to be visited, once the tour has begun.
func (t *Tour) Left() int { return len(t.groups) }

package engine

import (
	"cmp"
	"slices"

	"lagwatch/rules"
)

const maxTried = 50

// A Trial is how a condition stands on every subject of a scope.
type Trial struct {
	True    int          `json:"true"`
	False   int          `json:"false"`
	Unknown int          `json:"unknown"` // or not judged at present
	Matches []TrialMatch `json:"matches"` // the worst of those for which it is true
}

// A TrialMatch is a subject for which a condition is true.
type TrialMatch struct {
	Cluster string       `json:"cluster"`
	Group   string       `json:"group"`
	Subject string       `json:"subject"`
	Signals []rules.Part `json:"signals"` // that the condition reads
}

// Try evaluates a condition once, and changes nothing. A window is unknown unless a loaded rule keeps it.
func (e *Engine) Try(c *rules.Condition, scope rules.Scope) Trial {
	trial := Trial{Matches: []TrialMatch{}}
	var matches []subject
	for _, g := range e.groups {
		for s := range e.subjects(g) {
			if s.scope() != scope || g.dormant || (s.subscription != nil && s.subscription.abandoned) {
				continue
			}
			e.subject = s
			switch truth := e.evaluator.Eval(c, &e.subject); {
			case truth == rules.Unknown || !e.sees(g.shard) || !s.reading().fresh:
				trial.Unknown++
			case truth == rules.False:
				trial.False++
			default:
				trial.True = trial.True + 1
				matches = append(matches, s)
			}
		}
	}
	slices.SortFunc(matches, func(a, b subject) int {
		return cmp.Or(cmp.Compare(b.reading().behind, a.reading().behind), cmp.Compare(b.reading().lag, a.reading().lag), cmp.Compare(a.group.name, b.group.name))
	})
	for _, s := range matches[:min(len(matches), maxTried)] {
		trial.Matches = append(trial.Matches, TrialMatch{e.cluster, s.group.name, s.name(), e.evaluator.Inputs(c, &s)})
	}
	return trial
}

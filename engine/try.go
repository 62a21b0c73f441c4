package engine

import (
	"cmp"
	"slices"

	"lagwatch/rules"
)

// maxTrialMatches bounds the subjects that a trial lists.
const maxTrialMatches = 50

// A Trial is how a condition stands on every subject of a scope.
type Trial struct {
	True    int          `json:"true"`
	False   int          `json:"false"`
	Unknown int          `json:"unknown"` // this also counts the subjects that cannot be judged at present
	Matches []TrialMatch `json:"matches"` // the worst of the subjects for which it is true
}

// A TrialMatch is a subject for which a condition is true.
type TrialMatch struct {
	Cluster string       `json:"cluster"`
	Group   string       `json:"group"`
	Subject string       `json:"subject"`
	Signals []rules.Part `json:"signals"` // those that the condition reads
}

// Try evaluates a condition once on every subject of a scope, and changes nothing.
// A window function is unknown unless a loaded rule already keeps that window.
func (e *Engine) Try(c *rules.Condition, scope rules.Scope) Trial {
	trial := Trial{Matches: []TrialMatch{}}
	var matches []subject
	for _, g := range e.groups {
		for s := range e.subjects(g) {
			if s.scope() != scope || g.dormant || s.isAbandoned() {
				continue
			}
			switch e.tryOn(s, c) {
			case rules.Unknown:
				trial.Unknown++
			case rules.False:
				trial.False++
			case rules.True:
				trial.True++
				matches = append(matches, s)
			}
		}
	}

	slices.SortFunc(matches, func(a, b subject) int {
		return cmp.Or(furthestBehindFirst(a, b), cmp.Compare(a.group.name, b.group.name))
	})
	for _, s := range matches[:min(len(matches), maxTrialMatches)] {
		match := TrialMatch{Cluster: e.cluster, Group: s.group.name, Subject: s.name(), Signals: e.evaluator.Inputs(c, &s)}
		trial.Matches = append(trial.Matches, match)
	}
	return trial
}

func (e *Engine) tryOn(s subject, c *rules.Condition) rules.Truth {
	if !e.canJudge(s.group.shard) || !s.reading().fresh {
		return rules.Unknown
	}
	e.subject = s // a pointer to s itself would move it to the heap
	return e.evaluator.Eval(c, &e.subject)
}

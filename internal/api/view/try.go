package view

import (
	"cmp"
	"context"
	"slices"

	"lagwatch/engine"
	"lagwatch/engine/measure"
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

// A TrialRun evaluates a condition once on every subject of a scope, and changes nothing. Only Collect needs the engine.
// A window function is unknown unless a loaded rule already keeps that window.
type TrialRun struct {
	condition *rules.Condition
	scope     rules.Scope
	evaluator *rules.Evaluator

	wholes    []measure.Subject // still to be collected; nil before the first call
	collected []trialSubject
	worst     []trialSubject // of those for which the condition is true
	trial     Trial
}

type trialSubject struct {
	TrialMatch
	values      rules.Subject
	behind, lag float64
}

// NewTrialRun starts a trial that has collected nothing.
func NewTrialRun(c *rules.Condition, scope rules.Scope) *TrialRun {
	return &TrialRun{condition: c, scope: scope, evaluator: rules.NewEvaluator(measure.Catalogue)}
}

// Collect copies the signals of the next few groups, and reports whether any group is left.
func (t *TrialRun) Collect(e *engine.Engine) (more bool) {
	const subjectsAtOnce = 5000
	if t.wholes == nil {
		t.wholes = slices.Collect(e.Wholes())
	}
	for visited := 0; visited < subjectsAtOnce && len(t.wholes) > 0; t.wholes = t.wholes[1:] {
		for s := range t.wholes[0].Parts() {
			visited++
			isGone := (s.Group != nil && (s.Group.Deleted || s.Group.Dormant)) || (s.Log != nil && s.Log.Topic.Watched != s.Log)
			if s.Scope() == t.scope && !isGone && !s.IsAbandoned() {
				t.collect(e, s)
			}
		}
	}
	return len(t.wholes) > 0
}

func (t *TrialRun) collect(e *engine.Engine, s measure.Subject) {
	r := s.Reading()
	if !r.Fresh || (t.scope != rules.Log && !e.Cluster.CanJudge(s.Group)) {
		t.trial.Unknown++
		return
	}

	match := TrialMatch{Cluster: e.Cluster.Name, Subject: s.Name()}
	if t.scope != rules.Log {
		match.Group = s.Group.Name
	}
	t.collected = append(t.collected, trialSubject{
		TrialMatch: match,
		values:     t.evaluator.Freeze(t.condition, &s),
		behind:     r.Behind,
		lag:        r.Lag,
	})
}

// Evaluate runs the condition on what has been collected, until ctx ends.
func (t *TrialRun) Evaluate(ctx context.Context) error {
	for _, s := range t.collected {
		if err := ctx.Err(); err != nil {
			return err
		}
		switch t.evaluator.Eval(t.condition, s.values) {
		case rules.Unknown:
			t.trial.Unknown++
		case rules.False:
			t.trial.False++
		case rules.True:
			t.trial.True++
			t.worst = append(t.worst, s)
		}
	}
	t.collected = t.collected[:0]

	slices.SortStableFunc(t.worst, func(a, b trialSubject) int {
		return cmp.Or(cmp.Compare(b.behind, a.behind), cmp.Compare(b.lag, a.lag), cmp.Compare(a.Group, b.Group))
	})
	t.worst = t.worst[:min(len(t.worst), maxTrialMatches)]
	return nil
}

// Trial gives the result so far.
func (t *TrialRun) Trial() Trial {
	trial := t.trial
	trial.Matches = []TrialMatch{}
	for _, s := range t.worst {
		s.Signals = t.evaluator.Inputs(t.condition, s.values)
		trial.Matches = append(trial.Matches, s.TrialMatch)
	}
	return trial
}

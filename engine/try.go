package engine

import (
	"cmp"
	"context"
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
	run := NewTrialRun(c, scope)
	for more := true; more; {
		more = run.Collect(e)
		_ = run.Evaluate(context.Background()) // it fails only when its context ends
	}
	return run.Trial()
}

// A TrialRun is [Engine.Try] in parts, for an engine that must not wait for it. Only Collect needs the engine.
type TrialRun struct {
	condition *rules.Condition
	scope     rules.Scope
	evaluator *rules.Evaluator

	groups    []*group // still to be collected; nil before the first call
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
	return &TrialRun{condition: c, scope: scope, evaluator: rules.NewEvaluator(signalList)}
}

// Collect copies the signals of the next few groups, and reports whether any group is left.
func (t *TrialRun) Collect(e *Engine) (more bool) {
	const subjectsAtOnce = 5000
	if t.groups == nil {
		t.groups = slices.Collect(e.groupsAndLogs())
	}
	for visited := 0; visited < subjectsAtOnce && len(t.groups) > 0; t.groups = t.groups[1:] {
		g := t.groups[0]
		for s := range e.subjects(g) {
			visited++
			if s.scope() == t.scope && !g.deleted && !g.dormant && !s.isAbandoned() {
				t.collect(e, s)
			}
		}
	}
	return len(t.groups) > 0
}

func (t *TrialRun) collect(e *Engine, s subject) {
	r := s.reading()
	if !r.fresh || (t.scope != rules.Log && !e.canJudge(s.group.shard)) {
		t.trial.Unknown++
		return
	}
	e.subject = s // a pointer to s itself would move it to the heap
	match := TrialMatch{Cluster: e.cluster, Subject: s.name()}
	if t.scope != rules.Log {
		match.Group = s.group.name
	}
	t.collected = append(t.collected, trialSubject{
		TrialMatch: match,
		values:     t.evaluator.Freeze(t.condition, &e.subject),
		behind:     r.behind,
		lag:        r.lag,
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

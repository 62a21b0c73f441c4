package view

import (
	"cmp"
	"context"
	"slices"

	"lagwatch/engine"
	"lagwatch/engine/measure"
	"lagwatch/engine/model"
	"lagwatch/engine/series"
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

	// Logs has the result for each log, by cluster/topic. Several replicas can know one log, and it must count once.
	Logs map[string]rules.Truth `json:"logs,omitempty"`
}

// A TrialMatch is a subject for which a condition is true.
type TrialMatch struct {
	Cluster string       `json:"cluster"`
	Group   string       `json:"group"`
	Subject string       `json:"subject"`
	Signals []rules.Part `json:"signals"` // those that the condition reads

	// These say which matches are the worst. They are unknown for a log.
	Behind series.Value `json:"behind"`
	Lag    series.Value `json:"lag"`
}

func worstFirst(a, b TrialMatch) int {
	return cmp.Or(cmp.Compare(b.Behind.Number, a.Behind.Number), cmp.Compare(b.Lag.Number, a.Lag.Number),
		cmp.Compare(a.Cluster, b.Cluster), cmp.Compare(a.Group, b.Group), cmp.Compare(a.Subject, b.Subject))
}

func (t *Trial) countOf(truth rules.Truth) *int {
	switch truth {
	case rules.True:
		return &t.True
	case rules.False:
		return &t.False
	default:
		return &t.Unknown
	}
}

// Add takes in the trial of another cluster or replica.
func (t *Trial) Add(other Trial) {
	t.True += other.True
	t.False += other.False
	t.Unknown += other.Unknown
	if t.Logs == nil {
		t.Logs = map[string]rules.Truth{}
	}
	for log, truth := range other.Logs {
		known, isKnown := t.Logs[log]
		if isKnown { // true outweighs false, and both outweigh unknown
			*t.countOf(min(known, truth))--
		}
		t.Logs[log] = max(known, truth)
	}

	t.Matches = append(t.Matches, other.Matches...)
	slices.SortStableFunc(t.Matches, worstFirst)
	t.Matches = slices.CompactFunc(t.Matches, func(a, b TrialMatch) bool { return worstFirst(a, b) == 0 })
	t.Matches = t.Matches[:min(len(t.Matches), maxTrialMatches)]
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
	values rules.Subject // nil if it cannot be judged at present
}

// NewTrialRun starts a trial that has collected nothing.
func NewTrialRun(c *rules.Condition, scope rules.Scope) *TrialRun {
	return &TrialRun{condition: c, scope: scope, evaluator: rules.NewEvaluator(measure.Catalogue), trial: Trial{Logs: map[string]rules.Truth{}}}
}

// Collect copies the signals of the next few groups or logs, and reports whether any is left.
func (t *TrialRun) Collect(e *engine.Engine) (more bool) {
	const subjectsAtOnce = 5000
	if t.wholes == nil {
		t.wholes = wholesOf(e, t.scope)
	}
	for visited := 0; visited < subjectsAtOnce && len(t.wholes) > 0; t.wholes = t.wholes[1:] {
		for s := range t.wholes[0].Parts() {
			visited++
			switch {
			case s.Scope() != t.scope:
			case s.Log != nil:
				visited += len(s.Log.Topic.Logs)
				t.collectLog(e, s)
			case !s.Group.Deleted && !s.Group.Dormant && !s.IsAbandoned():
				t.collect(e, s, s.Group.Name, e.Cluster.CanJudge(s.Group))
			}
		}
	}
	return len(t.wholes) > 0
}

// wholesOf gives a log for every topic, though the engine watches only those that a rule needs.
func wholesOf(e *engine.Engine, scope rules.Scope) (wholes []measure.Subject) {
	if scope != rules.Log {
		return slices.Collect(e.Wholes())
	}
	for _, topic := range e.Cluster.Topics {
		wholes = append(wholes, e.Meter.Log(cmp.Or(topic.Watched, &model.WatchedLog{Topic: topic})))
	}
	return wholes
}

func (t *TrialRun) collectLog(e *engine.Engine, s measure.Subject) {
	topic := s.Log.Topic
	if e.Cluster.Topics[topic.Name] != topic {
		return // it has been deleted meanwhile
	}
	if s.Log != topic.Watched {
		s.Log.Reading = model.UnknownReading
		e.Meter.MeasureLog(s.Log)
	}
	t.collect(e, s, "", true)
}

func (t *TrialRun) collect(e *engine.Engine, s measure.Subject, group string, canJudge bool) {
	r := s.Reading()
	subject := trialSubject{TrialMatch: TrialMatch{
		Cluster: e.Cluster.Name, Group: group, Subject: s.Name(),
		Behind: series.Value{Number: r.Behind}, Lag: series.Value{Number: r.Lag},
	}}
	if r.Fresh && canJudge {
		subject.values = t.evaluator.Freeze(t.condition, &s)
	}
	t.collected = append(t.collected, subject)
}

// Evaluate runs the condition on what has been collected, until ctx ends.
func (t *TrialRun) Evaluate(ctx context.Context) error {
	for _, s := range t.collected {
		if err := ctx.Err(); err != nil {
			return err
		}
		truth := rules.Unknown
		if s.values != nil {
			truth = t.evaluator.Eval(t.condition, s.values)
		}
		*t.trial.countOf(truth)++
		if t.scope == rules.Log {
			t.trial.Logs[s.Cluster+"/"+s.Subject] = truth
		}
		if truth == rules.True {
			t.worst = append(t.worst, s)
		}
	}
	t.collected = t.collected[:0]

	slices.SortFunc(t.worst, func(a, b trialSubject) int { return worstFirst(a.TrialMatch, b.TrialMatch) })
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

package query

import (
	"cmp"
	"context"
	"errors"
	"time"

	"lagwatch/engine"
	"lagwatch/engine/measure"
	"lagwatch/internal/api/view"
	"lagwatch/rules"
)

// A Trial is the result of evaluating an expression once, without making a rule of it.
type Trial struct {
	At time.Time `json:"at"`
	view.Trial
	Gaps
}

var scopes = map[string]rules.Scope{"partition": rules.Partition, "topic": rules.Topic, "group": rules.Group, "log": rules.Log}

type trialQuery struct {
	Query
	expr  string
	scope string // empty for groups
}

// tryExpression evaluates an expression on every group, topic, partition or log.
var tryExpression = serve(&Question[trialQuery, Trial]{
	path:   "try",
	params: func(q *trialQuery) []param { return q.with(text("expr", &q.expr), text("scope", &q.scope)) },
	answer: (*Set).try,
	merge:  adding(func(all *Trial, other Trial) { all.Add(other.Trial) }),
	finish: func(all *Trial, _ context.Context, _ *Set, q trialQuery) error {
		if !q.isLocal() {
			all.Logs = nil // only merging needs them
		}
		return nil
	},
})

func (s *Set) try(ctx context.Context, q trialQuery) (Trial, error) {
	clusters, err := s.choose(q.Query)
	if err != nil {
		return Trial{}, err
	}
	scope, known := scopes[cmp.Or(q.scope, "group")]
	if !known {
		return Trial{}, badQuery("scope must be partition, topic, group or log")
	}
	trial, err := s.tryHere(ctx, clusters, q.expr, scope)
	if errors.Is(err, context.DeadlineExceeded) {
		err = badQuery("it has not finished in %s; try a simpler expression, or one cluster", maxTrialTime)
	}
	return trial, err
}

// maxTrialTime includes the wait for other trials.
const maxTrialTime = 10 * time.Second

// tryHere runs one trial at a time, and not on the loops: those only copy the signals, a few groups between two steps.
func (s *Set) tryHere(ctx context.Context, clusters []*Watched, expr string, scope rules.Scope) (Trial, error) {
	ctx, cancel := context.WithTimeout(ctx, maxTrialTime)
	defer cancel()
	if err := s.trying.Acquire(ctx, 1); err != nil {
		return Trial{}, err
	}
	defer s.trying.Release(1)

	condition, err := rules.ParseCondition(expr, measure.Catalogue, scope)
	if err != nil {
		return Trial{}, badQuery("%w", err)
	}
	trial := Trial{At: now(), Trial: view.Trial{Matches: []view.TrialMatch{}}}
	for _, w := range clusters {
		run := view.NewTrialRun(condition, scope)
		for more := true; more; {
			if err := w.loop.Query(ctx, func(e *engine.Engine) { more = run.Collect(e) }); err != nil {
				return Trial{}, err
			}
			if err := run.Evaluate(ctx); err != nil {
				return Trial{}, err
			}
		}
		trial.Add(run.Trial())
	}
	return trial, nil
}

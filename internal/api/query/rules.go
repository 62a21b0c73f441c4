package query

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"time"

	"lagwatch/engine"
	"lagwatch/rules"
)

// Rules lists the rules that are in force, and says how the last reload went.
type Rules struct {
	At     time.Time         `json:"at"`
	Rules  []engine.RuleView `json:"rules"`
	Reload ReloadStatus      `json:"reload"`
}

// Rules sums each rule's counts over the clusters and replicas that a query covers.
func (s *Set) Rules(ctx context.Context, q Query) (Rules, error) {
	clusters, err := s.choose(q)
	if err != nil {
		return Rules{}, err
	}
	sums := []engine.RuleView{}
	for _, w := range clusters {
		views, err := w.rules.get(ctx, w.loop, (*engine.Engine).Rules)
		if err != nil {
			return Rules{}, err
		}
		sums = addRules(sums, views)
	}
	others, _ := peerParts[Rules](ctx, s, q, "rules", nil)
	for _, other := range others {
		sums = addRules(sums, other.Rules)
	}
	return Rules{At: now(), Rules: sums, Reload: s.ReloadStatus()}, nil
}

// addRules adds one engine's rules to the sums. A rule is unmatched only if it is so everywhere, and unknown if it
// is so anywhere.
func addRules(sums, views []engine.RuleView) []engine.RuleView {
	for _, view := range views {
		i := slices.IndexFunc(sums, func(sum engine.RuleView) bool { return sum.Name == view.Name && sum.Team == view.Team })
		if i < 0 {
			sums = append(sums, view)
			continue
		}
		sum := &sums[i]
		sum.Subjects += view.Subjects
		sum.Pending += view.Pending
		sum.Firing += view.Firing
		if sum.Health == "unmatched" || view.Health == "unknown" {
			sum.Health = view.Health
		}
	}
	return sums
}

// A Trial is the result of evaluating an expression once, without making a rule of it.
type Trial struct {
	At time.Time `json:"at"`
	engine.Trial
}

func (t *Trial) add(part engine.Trial) {
	t.True += part.True
	t.False += part.False
	t.Unknown += part.Unknown
	t.Matches = append(t.Matches, part.Matches...)
}

var scopes = map[string]rules.Scope{"partition": rules.Partition, "topic": rules.Topic, "group": rules.Group, "log": rules.Log}

// Try evaluates an expression on every group, topic or partition that a query covers. An empty scope means groups.
func (s *Set) Try(ctx context.Context, q Query, expr, scopeName string) (Trial, error) {
	clusters, err := s.choose(q)
	if err != nil {
		return Trial{}, err
	}
	scope, known := scopes[cmp.Or(scopeName, "group")]
	if !known {
		return Trial{}, QueryError("scope must be partition, topic, group or log")
	}
	trial, err := s.tryHere(ctx, clusters, expr, scope)
	if errors.Is(err, context.DeadlineExceeded) {
		err = QueryError(fmt.Sprintf("it has not finished in %s; try a simpler expression, or one cluster", maxTrialTime))
	}
	if err != nil {
		return Trial{}, err
	}
	others, _ := peerParts[Trial](ctx, s, q, "try", url.Values{"expr": {expr}, "scope": {scopeName}})
	for _, other := range others {
		trial.add(other.Trial)
	}
	return trial, nil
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

	condition, err := rules.ParseCondition(expr, engine.Catalogue(), scope)
	if err != nil {
		return Trial{}, QueryError(err.Error())
	}
	trial := Trial{At: now(), Trial: engine.Trial{Matches: []engine.TrialMatch{}}}
	for _, w := range clusters {
		run := engine.NewTrialRun(condition, scope)
		for more := true; more; {
			if err := w.loop.Query(ctx, func(e *engine.Engine) { more = run.Collect(e) }); err != nil {
				return Trial{}, err
			}
			if err := run.Evaluate(ctx); err != nil {
				return Trial{}, err
			}
		}
		trial.add(run.Trial())
	}
	return trial, nil
}

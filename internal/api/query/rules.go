package query

import (
	"context"
	"slices"
	"time"

	"lagwatch/engine"
)

// Rules lists the rules that are in force, and says how the last reload went.
type Rules struct {
	At     time.Time         `json:"at"`
	Rules  []engine.RuleView `json:"rules"`
	Reload ReloadStatus      `json:"reload"`
	Gaps
}

// ListRules sums each rule's counts over the clusters and replicas.
var ListRules = serve(&Question[Query, Rules]{path: "rules", params: clusterOnly, answer: (*Set).rules, merge: adding((*Rules).add)})

func (s *Set) rules(ctx context.Context, q Query) (Rules, error) {
	clusters, err := s.choose(q)
	all := Rules{At: now(), Rules: []engine.RuleView{}, Reload: s.ReloadStatus()}
	for _, w := range clusters {
		views, err := w.rules.get(ctx, w.loop, (*engine.Engine).Rules)
		if err != nil {
			return Rules{}, err
		}
		all.add(Rules{Rules: views})
	}
	return all, err
}

// add takes a rule for unmatched only if it is so everywhere, and for unknown if it is so anywhere.
func (all *Rules) add(other Rules) {
	for _, view := range other.Rules {
		i := slices.IndexFunc(all.Rules, func(sum engine.RuleView) bool { return sum.Name == view.Name && sum.Team == view.Team })
		if i < 0 {
			all.Rules = append(all.Rules, view)
			continue
		}
		sum := &all.Rules[i]
		sum.Subjects += view.Subjects
		sum.Pending += view.Pending
		sum.Firing += view.Firing
		if sum.Health == "unmatched" || view.Health == "unknown" {
			sum.Health = view.Health
		}
	}
}

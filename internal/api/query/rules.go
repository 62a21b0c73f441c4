package query

import (
	"context"
	"slices"
	"time"

	"lagwatch/internal/api/view"
)

// Rules lists the rules that are in force, and says how the last reload went.
type Rules struct {
	At     time.Time    `json:"at"`
	Rules  []view.Rule  `json:"rules"`
	Reload ReloadStatus `json:"reload"`
	Gaps
}

// ListRules sums each rule's counts over the clusters and replicas.
var ListRules = serve(&Question[Query, Rules]{path: "rules", params: clusterOnly, answer: (*Set).rules, merge: adding((*Rules).add)})

func (s *Set) rules(ctx context.Context, q Query) (Rules, error) {
	all := Rules{At: now(), Rules: []view.Rule{}, Reload: s.ReloadStatus()}
	err := s.each(q, func(w *Watched) error {
		views, err := w.rules(ctx)
		all.add(Rules{Rules: views})
		return err
	})
	return all, err
}

// add takes a rule for unmatched only if it is so everywhere, and for unknown if it is so anywhere.
func (all *Rules) add(other Rules) {
	for _, rule := range other.Rules {
		i := slices.IndexFunc(all.Rules, func(sum view.Rule) bool { return sum.Name == rule.Name && sum.Team == rule.Team })
		if i < 0 {
			all.Rules = append(all.Rules, rule)
			continue
		}
		sum := &all.Rules[i]
		sum.Subjects += rule.Subjects
		sum.Pending += rule.Pending
		sum.Firing += rule.Firing
		if sum.Health == "unmatched" || rule.Health == "unknown" {
			sum.Health = rule.Health
		}
	}
}

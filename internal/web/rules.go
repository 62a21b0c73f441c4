package web

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"time"

	"lagwatch/engine"
	"lagwatch/rules"
)

type rulesBody struct {
	At     time.Time         `json:"at"`
	Rules  []engine.RuleView `json:"rules"`
	Reload ReloadStatus      `json:"reload"`
}

// addRules sums each rule over clusters and replicas. One that matches in any of them is not unmatched.
func addRules(all, views []engine.RuleView) []engine.RuleView {
	for _, view := range views {
		i := slices.IndexFunc(all, func(other engine.RuleView) bool { return other.Name == view.Name })
		if i < 0 {
			all = append(all, view)
			continue
		}
		sum := &all[i]
		sum.Subjects = sum.Subjects + view.Subjects
		sum.Pending = sum.Pending + view.Pending
		sum.Firing = sum.Firing + view.Firing
		if sum.Health == "unmatched" || view.Health == "unknown" {
			sum.Health = view.Health
		}
	}
	return all
}

func ruleViews(ctx context.Context, clusters []*cluster) ([]engine.RuleView, error) {
	all := []engine.RuleView{}
	for _, c := range clusters {
		views, err := c.rules.get(ctx)
		if err != nil {
			return nil, err
		}
		all = addRules(all, views)
	}
	return all, nil
}

func (s *Server) rules(r *http.Request) (any, error) {
	clusters, err := s.chosen(r)
	if err != nil {
		return nil, err
	}
	views, err := ruleViews(r.Context(), clusters)
	others, _ := parts[rulesBody](s, r)
	for _, other := range others {
		views = addRules(views, other.Rules)
	}
	return rulesBody{now(), views, s.Reload()}, err
}

type tryBody struct {
	At time.Time `json:"at"`
	engine.Trial
}

func (b *tryBody) add(t engine.Trial) {
	b.True = b.True + t.True
	b.False = b.False + t.False
	b.Unknown = b.Unknown + t.Unknown
	b.Matches = append(b.Matches, t.Matches...)
}

func (s *Server) try(r *http.Request) (any, error) {
	clusters, err := s.chosen(r)
	if err != nil {
		return nil, err
	}
	scope := slices.Index([]string{rules.Partition: "partition", rules.Topic: "topic", rules.Group: "group"}, cmp.Or(r.URL.Query().Get("scope"), "group"))
	if scope < 0 {
		return nil, failure{http.StatusBadRequest, "scope must be partition, topic or group"}
	}
	condition, err := rules.ParseCondition(r.URL.Query().Get("expr"), engine.Catalogue(), rules.Scope(scope))
	if err != nil {
		return nil, failure{http.StatusBadRequest, err.Error()}
	}
	body := tryBody{now(), engine.Trial{Matches: []engine.TrialMatch{}}}
	for _, c := range clusters {
		err = cmp.Or(err, c.ask(r.Context(), func(e *engine.Engine) { body.add(e.Try(condition, rules.Scope(scope))) }))
	}
	others, _ := parts[tryBody](s, r)
	for _, other := range others {
		body.add(other.Trial)
	}
	return body, err
}

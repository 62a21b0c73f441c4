package query

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strconv"
	"time"

	"lagwatch/engine/alerting"
	"lagwatch/internal/api/view"
	"lagwatch/notifiers/silence"
)

// maxReached bounds the alerts and the groups that a Reach names.
const maxReached = 10

// A Reach says what a silence with some matchers would hold back.
type Reach struct {
	At         time.Time `json:"at"`
	AlertCount int       `json:"alert_count"` // pending or firing at present
	Alerts     []string  `json:"alerts"`      // the summaries of the first few
	GroupCount int       `json:"group_count"` // that have such an alert, or may have one later
	Groups     []string  `json:"groups"`      // the names of the first few
	Gaps
}

// IsEmpty reports whether the silence would surely match nothing.
func (r Reach) IsEmpty() bool { return r.AlertCount+r.GroupCount+len(r.Missing) == 0 }

type reachQuery struct {
	Query
	matchers []silence.Matcher
}

// GetReach tries a silence's matchers on every cluster and replica.
var GetReach = serve(&Question[reachQuery, Reach]{
	path:   "silence-reach",
	params: func(q *reachQuery) []param { return q.with(repeated("matcher", &q.matchers, parseMatchers)) },
	answer: (*Set).reach,
	merge:  adding((*Reach).add),
	finish: (*Reach).finish,
})

// parseMatchers refuses the matchers that a silence would.
func parseMatchers(texts []string) ([]silence.Matcher, error) {
	matchers, err := silence.ParseMatchers(texts...)
	trial := silence.Silence{Matchers: matchers, StartsAt: now(), EndsAt: now().Add(time.Hour), Author: "nobody", Reason: "a trial"}
	if err := cmp.Or(err, trial.Check()); err != nil {
		return nil, badQuery("%w", err)
	}
	return trial.Matchers, nil
}

func (r *Reach) add(other Reach) {
	r.AlertCount += other.AlertCount
	r.GroupCount += other.GroupCount
	r.Alerts = append(r.Alerts, other.Alerts...)
	r.Groups = append(r.Groups, other.Groups...)
}

func (r *Reach) finish(ctx context.Context, s *Set, q reachQuery) error {
	slices.Sort(r.Alerts)
	slices.Sort(r.Groups)
	r.Alerts = first(r.Alerts, maxReached)
	r.Groups = first(r.Groups, maxReached)
	if q.Local {
		return nil
	}
	if why := s.whyUnseen(ctx, q.Query); why != "" {
		r.Missing = append(r.Missing, why)
	}
	return nil
}

// reach takes turns with trials, since both run a user's patterns on every group.
func (s *Set) reach(ctx context.Context, q reachQuery) (Reach, error) {
	ctx, cancel := context.WithTimeout(ctx, maxTrialTime)
	defer cancel()
	if err := s.trying.Acquire(ctx, 1); err != nil {
		return Reach{}, err
	}
	defer s.trying.Release(1)

	alerts, err := s.ownAlerts(ctx, q.Query)
	if err != nil {
		return Reach{}, err
	}
	reach := Reach{At: now(), Alerts: []string{}, Groups: []string{}}
	groups := map[[2]string]bool{}
	withStorm := s.Dispatcher.WithStorm()
	for _, a := range alerts {
		if ctx.Err() == nil && silence.MatchesAll(q.matchers, withStorm(a.Labels)) {
			reach.Alerts = append(reach.Alerts, a.Annotations["summary"])
			groups[[2]string{a.Cluster(), a.Group()}] = true
		}
	}
	err = s.each(q.Query, func(w *Watched) error { return w.addReachable(ctx, q.matchers, groups) })
	for key := range groups {
		if name := key[1]; name != "" {
			reach.Groups = append(reach.Groups, name)
		}
	}
	reach.AlertCount = len(reach.Alerts)
	reach.GroupCount = len(reach.Groups)
	return reach, cmp.Or(err, ctx.Err())
}

// addReachable adds the groups that could have an alert which the matchers fit.
func (w *Watched) addReachable(ctx context.Context, matchers []silence.Matcher, groups map[[2]string]bool) error {
	ruleViews, rulesErr := w.rules(ctx)
	subscriptions, err := w.subscriptions(ctx)
	ofGroups := slices.DeleteFunc(slices.Clone(matchers), func(m silence.Matcher) bool { return fitsSomeRule(m, ruleViews) })
	for _, sub := range subscriptions {
		key := [2]string{w.Name, sub.Group}
		if ctx.Err() == nil && !groups[key] && fitsSubscription(ofGroups, w.Name, sub) {
			groups[key] = true
		}
	}
	return cmp.Or(rulesErr, err)
}

// fitsSomeRule reports whether a matcher tests a label that a rule gives, and that rule's label passes.
// A matcher on the team is always left to the groups, since it says whose they are.
func fitsSomeRule(m silence.Matcher, ruleViews []view.Rule) bool {
	return slices.ContainsFunc(ruleViews, func(r view.Rule) bool {
		labels := map[string]string{"alertname": r.Name, "severity": r.Severity}
		maps.Copy(labels, r.Labels)
		return labels[m.Label()] != "" && m.Label() != alerting.TeamLabel && m.Matches(labels)
	})
}

// fitsSubscription tries the labels of an alert on the group, then of one on the topic, and then on each partition.
func fitsSubscription(matchers []silence.Matcher, cluster string, sub view.Subscription) bool {
	labels := groupLabels(cluster, sub.Group, sub.Labels)
	if silence.MatchesAll(matchers, labels) {
		return true
	}
	labels["topic"] = sub.Topic
	if !slices.ContainsFunc(matchers, func(m silence.Matcher) bool { return m.Label() == "partition" }) {
		return silence.MatchesAll(matchers, labels)
	}
	for partition := range sub.Partitions {
		labels["partition"] = strconv.Itoa(partition)
		if silence.MatchesAll(matchers, labels) {
			return true
		}
	}
	return false
}

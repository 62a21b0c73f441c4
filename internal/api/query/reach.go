package query

import (
	"context"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"time"

	"lagwatch/engine"
	"lagwatch/notifiers"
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
	Missing    []string  `json:"missing,omitempty"`
}

// IsEmpty reports whether the silence would surely match nothing.
func (r Reach) IsEmpty() bool { return r.AlertCount+r.GroupCount+len(r.Missing) == 0 }

// Reach tries a silence's matchers on every cluster and replica.
func (s *Set) Reach(ctx context.Context, q Query, matchers []notifiers.Matcher) (Reach, error) {
	reach, err := s.ownReach(ctx, q, matchers)
	if err != nil {
		return Reach{}, err
	}
	params := url.Values{}
	for _, m := range matchers {
		params.Add("matcher", m.String())
	}
	others, missing := peerParts[Reach](ctx, s, q, "silence-reach", params)
	reach.Missing = missing
	for _, other := range others {
		reach.AlertCount += other.AlertCount
		reach.GroupCount += other.GroupCount
		reach.Alerts = append(reach.Alerts, other.Alerts...)
		reach.Groups = append(reach.Groups, other.Groups...)
	}
	for _, names := range []*[]string{&reach.Alerts, &reach.Groups} {
		slices.Sort(*names)
		*names = (*names)[:min(len(*names), maxReached)]
	}
	if !q.Local {
		if why := s.whyUnseen(ctx, q); why != "" {
			reach.Missing = append(reach.Missing, why)
		}
	}
	return reach, nil
}

// ownReach takes turns with trials, since both run a user's patterns on every group.
func (s *Set) ownReach(ctx context.Context, q Query, matchers []notifiers.Matcher) (Reach, error) {
	ctx, cancel := context.WithTimeout(ctx, maxTrialTime)
	defer cancel()
	if err := s.trying.Acquire(ctx, 1); err != nil {
		return Reach{}, err
	}
	defer s.trying.Release(1)

	alerts, err := s.ownAlerts(ctx, q)
	if err != nil {
		return Reach{}, err
	}
	reach := Reach{At: now(), Alerts: []string{}, Groups: []string{}}
	groups := map[[2]string]bool{}
	for _, a := range alerts {
		if ctx.Err() == nil && matchesAll(matchers, a.Labels) {
			reach.Alerts = append(reach.Alerts, a.Annotations["summary"])
			groups[[2]string{a.Cluster(), a.Group()}] = true
		}
	}
	clusters, _ := s.choose(q) // ownAlerts has made the same choice
	for _, w := range clusters {
		if err := w.addReachable(ctx, matchers, groups); err != nil {
			return Reach{}, err
		}
	}
	for key := range groups {
		if name := key[1]; name != "" {
			reach.Groups = append(reach.Groups, name)
		}
	}
	reach.AlertCount = len(reach.Alerts)
	reach.GroupCount = len(reach.Groups)
	return reach, ctx.Err()
}

func matchesAll(matchers []notifiers.Matcher, labels map[string]string) bool {
	return !slices.ContainsFunc(matchers, func(m notifiers.Matcher) bool { return !m.Matches(labels) })
}

// addReachable adds the groups that could have an alert which the matchers fit.
func (w *Watched) addReachable(ctx context.Context, matchers []notifiers.Matcher, groups map[[2]string]bool) error {
	ruleViews, err := w.rules.get(ctx, w.loop, (*engine.Engine).Rules)
	if err != nil {
		return err
	}
	subscriptions, err := w.subscriptions.get(ctx, w.loop, (*engine.Engine).Subscriptions)
	if err != nil {
		return err
	}
	ofGroups := slices.DeleteFunc(slices.Clone(matchers), func(m notifiers.Matcher) bool { return fitsSomeRule(m, ruleViews) })
	for _, sub := range subscriptions {
		key := [2]string{w.Name, sub.Group}
		if ctx.Err() == nil && !groups[key] && fitsSubscription(ofGroups, w.Name, sub) {
			groups[key] = true
		}
	}
	return nil
}

// fitsSomeRule reports whether a matcher tests a label that a rule gives, and that rule's label passes.
// A matcher on the team is always left to the groups, since it says whose they are.
func fitsSomeRule(m notifiers.Matcher, ruleViews []engine.RuleView) bool {
	return slices.ContainsFunc(ruleViews, func(r engine.RuleView) bool {
		labels := map[string]string{"alertname": r.Name, "severity": r.Severity}
		maps.Copy(labels, r.Labels)
		return labels[m.Label()] != "" && m.Label() != engine.TeamLabel && m.Matches(labels)
	})
}

// fitsSubscription tries the labels of an alert on the group, then of one on the topic, and then on each partition.
func fitsSubscription(matchers []notifiers.Matcher, cluster string, sub engine.SubscriptionView) bool {
	labels := map[string]string{"cluster": cluster, "group": sub.Group}
	maps.Copy(labels, sub.Labels)
	if matchesAll(matchers, labels) {
		return true
	}
	labels["topic"] = sub.Topic
	if !slices.ContainsFunc(matchers, func(m notifiers.Matcher) bool { return m.Label() == "partition" }) {
		return matchesAll(matchers, labels)
	}
	for partition := range sub.Partitions {
		labels["partition"] = strconv.Itoa(partition)
		if matchesAll(matchers, labels) {
			return true
		}
	}
	return false
}

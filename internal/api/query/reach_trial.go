package query

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"lagwatch/internal/api/view"
	"lagwatch/notifiers/silence"
	"lagwatch/rules"
)

// reach takes turns with trials, since both run a user's patterns on every group.
func (s *Set) reach(ctx context.Context, q reachQuery) (Reach, error) {
	ctx, cancel := context.WithTimeout(ctx, maxTrialTime)
	defer cancel()
	if err := s.trying.Acquire(ctx, 1); err != nil {
		return Reach{}, err
	}
	defer s.trying.Release(1)

	outlines, err := s.ownOutlines(ctx, q.Query)
	if err != nil {
		return Reach{}, err
	}
	none := Names{First: []string{}}
	reach := Reach{At: now(), Alerts: []string{}, Groups: []string{}, Covered: none, Partly: none, Logs: none, HeldBack: []string{}, Escaping: []string{}}
	t := silenceTrial{Silence: trialSilence(q.matchers), groups: map[groupKey]*groupReach{}}
	if slices.ContainsFunc(q.matchers, func(m silence.Matcher) bool { return m.Label() == silence.StormLabel }) {
		t.withStorm = s.Dispatcher.WithStorm()
	}
	var named []view.Outline
	reach.AlertCount, named = t.tryAlerts(ctx, outlines)
	worded, err := s.word(ctx, named)
	if err != nil {
		return Reach{}, err
	}
	for _, a := range slices.Concat(worded...) {
		reach.Alerts = append(reach.Alerts, s.inCluster(a.Annotations["summary"], a.Cluster()))
	}
	err = s.each(q.Query, func(w *Watched) error {
		prospects, err := w.prospects(ctx)
		for _, topic := range t.tryAll(ctx, prospects) {
			reach.Logs.add(1, s.inCluster(topic, w.Name))
		}
		return err
	})
	t.addTo(&reach, s)
	return reach, cmp.Or(err, ctx.Err())
}

type groupKey struct{ cluster, group string }

// A silenceTrial asks a silence about each alert that there is, and each that there could be, just as the incidents would.
type silenceTrial struct {
	silence.Silence
	withStorm func(map[string]string) map[string]string // nil unless the silence names a storm, since it copies the labels
	groups    map[groupKey]*groupReach
}

// A groupReach has the names of the rules whose alerts on a group are muted, and of those that could page.
type groupReach struct{ heldBack, escaping []string }

func (t silenceTrial) try(key groupKey, labels map[string]string, severity rules.Severity) (isMuted bool) {
	if t.withStorm != nil {
		labels = t.withStorm(labels)
	}
	isMuted = t.Mutes(labels, t.StartsAt)
	g := t.groups[key]
	if g == nil {
		g = &groupReach{}
		t.groups[key] = g
	}
	switch rule := labels["alertname"]; {
	case isMuted && !slices.Contains(g.heldBack, rule):
		g.heldBack = append(g.heldBack, rule)
	case !isMuted && severity > rules.Info && !slices.Contains(g.escaping, rule):
		g.escaping = append(g.escaping, rule)
	}
	return isMuted
}

// tryAlerts counts those that are muted, and gives each of the first few in an outline of its own.
func (t silenceTrial) tryAlerts(ctx context.Context, outlines []view.Outline) (count int, named []view.Outline) {
	scratch := map[string]string{}
	for _, o := range outlines {
		for i, a := range o.Alerts {
			labels := a.Labels(scratch)
			if ctx.Err() != nil || !t.try(groupKey{labels["cluster"], labels["group"]}, labels, a.Severity) {
				continue
			}
			count++
			if len(named) < maxReached {
				named = append(named, view.Outline{Cluster: o.Cluster, Key: o.Key, Alerts: o.Alerts[i : i+1]})
			}
		}
	}
	return count, named
}

func readProspects(visit visit) ([]view.Prospect, error) {
	var prospects view.Prospects
	err := tour(visit, prospects.Begin, prospects.Add)
	return prospects.All, err
}

// tryAll gives the topics whose own alerts could be muted.
func (t silenceTrial) tryAll(ctx context.Context, prospects []view.Prospect) (logs []string) {
	// No rule can change a group's name, so most silences rule out most groups at once.
	byName := slices.DeleteFunc(slices.Clone(t.Matchers), func(m silence.Matcher) bool { return m.Label() != "group" })
	scratch := map[string]string{}
	for _, p := range prospects {
		scratch["group"] = p.Group
		if ctx.Err() != nil || (p.Scope != rules.Log && !silence.MatchesAll(byName, scratch)) {
			continue
		}
		isReached := false
		for labels, severity := range p.Alerts(scratch) {
			isReached = t.try(groupKey{p.Cluster, p.Group}, labels, severity) || isReached
		}
		if isReached && p.Scope == rules.Log {
			logs = append(logs, p.Topic)
		}
	}
	return logs
}

func (t silenceTrial) addTo(r *Reach, s *Set) {
	heldBack, escaping := map[string]bool{}, map[string]bool{}
	for key, g := range t.groups {
		if key.group == "" || len(g.heldBack) == 0 {
			continue
		}
		r.GroupCount++
		r.Groups = append(r.Groups, key.group)
		if len(g.escaping) == 0 {
			r.Covered.add(1, s.inCluster(key.group, key.cluster))
			continue
		}
		r.Partly.add(1, s.inCluster(key.group, key.cluster))
		for _, rule := range g.heldBack {
			heldBack[rule] = true
		}
		for _, rule := range g.escaping {
			escaping[rule] = true
		}
	}
	r.HeldBack = slices.AppendSeq(r.HeldBack, maps.Keys(heldBack))
	r.Escaping = slices.AppendSeq(r.Escaping, maps.Keys(escaping))
}

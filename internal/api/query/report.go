package query

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"lagwatch/engine"
	"lagwatch/engine/capacity"
	"lagwatch/engine/model"
	"lagwatch/engine/objective"
	"lagwatch/internal/api/view"
	"lagwatch/notifiers/incident"
)

// maxReported bounds the rules and the groups that a report names.
const maxReported = 10

// objectives says how the groups that have one did, those with the least budget left first.
type objectives struct {
	At         time.Time            `json:"at"`
	Objectives []objective.Standing `json:"objectives"`
	Table      view.Table           `json:"table"`
	Gaps
}

// listObjectives covers whole days in UTC, from that of the query's From to that of its To.
var listObjectives = serve((&Question[Query, objectives]{
	path:   "objectives",
	params: func(q *Query) []param { return q.with(q.period(27 * 24 * time.Hour)) }, // which with today makes 28 days
	answer: (*Set).objectives,
	merge:  adding(func(all *objectives, other objectives) { all.add(other.Objectives) }),
}).inWords(func(all *objectives) { all.Table = objectiveTable(all.Objectives) }))

func (s *Set) objectives(ctx context.Context, q Query) (objectives, error) {
	own, err := gather(ctx, s, q, func(e *engine.Engine, g *model.Group) (objective.Standing, bool) {
		return view.StandingOf(e, g, q.From, q.To)
	})
	all := objectives{At: now(), Objectives: []objective.Standing{}}
	all.add(slices.DeleteFunc(own, func(o objective.Standing) bool { return !q.picks(o.Group, o.Labels) }))
	return all, err
}

func (all *objectives) add(standings []objective.Standing) {
	all.Objectives = append(all.Objectives, standings...)
	slices.SortFunc(all.Objectives, func(a, b objective.Standing) int {
		return cmp.Or(cmp.Compare(a.BudgetLeft, b.BudgetLeft), cmp.Compare(a.Cluster, b.Cluster), cmp.Compare(a.Group, b.Group))
	})
}

// A Report sums up a period.
type Report struct {
	At         time.Time            `json:"at"`
	From       time.Time            `json:"from"`
	To         time.Time            `json:"to"`
	Objectives []objective.Standing `json:"objectives"`
	Incidents  int                  `json:"incidents"`
	Causes     []Count              `json:"causes"`   // commonest first
	Rules      []Count              `json:"rules"`    // the noisiest
	Headroom   []capacity.Forecast  `json:"headroom"` // the groups with the least, among those whose capacity was measured
	Unmeasured int                  `json:"unmeasured"`
	Tables     []view.Table         `json:"tables"` // all of that in words
	Gaps
}

// A Count sums the incidents that had one cause, or in which one rule fired.
type Count struct {
	Name      string  `json:"name"`
	Incidents int     `json:"incidents"`
	Pages     int     `json:"pages"`   // for a rule, only those that listed one of its alerts
	Seconds   float64 `json:"seconds"` // within the period, for which they were open or the rule fired
}

// GetReport sums up a period, by default the last seven days.
var GetReport = serve(&Question[Query, Report]{
	path:   "report",
	params: func(q *Query) []param { return q.with(q.period(7 * 24 * time.Hour)) },
	answer: (*Set).report,
})

func (s *Set) report(ctx context.Context, q Query) (Report, error) {
	q.Group = ""
	objectives, err := listObjectives.Ask(ctx, s, q)
	if err != nil {
		return Report{}, err
	}
	incidents, err := s.incidents(ctx, q)
	if err != nil {
		return Report{}, err
	}
	plan, err := GetPlan.Ask(ctx, s, planQuery{Query: q, traffic: 1})
	if err != nil {
		return Report{}, err
	}

	r := Report{At: now(), From: q.From, To: q.To, Objectives: objectives.Objectives, Incidents: len(incidents.Incidents)}
	r.Missing = union(objectives.Missing, incidents.Missing, plan.Missing)
	if incidents.Truncated {
		r.Missing = append(r.Missing, "there are too many incidents to count the oldest; ask for a shorter period")
	}
	causes, rules := tally{}, tally{}
	for _, in := range incidents.Incidents {
		causes.add(cmp.Or(in.Cause, noCause), 1, in.ShareIn(q.From, q.To, r.At))
		for rule, share := range in.RuleSharesIn(q.From, q.To, r.At) {
			rules.add(rule, 1, share)
		}
	}
	for _, storm := range incidents.Storms { // it is no incident, but its messages are sent in place of its incidents'
		if q.Owner == "" {
			share := storm.ShareIn(q.From, q.To, r.At)
			causes.add(cmp.Or(storm.Cause, noCause), 0, incident.Share{Pages: share.Pages})
			rules.add(incident.StormRule, 1, share)
		}
	}
	r.Causes = causes.sorted()
	r.Rules = first(rules.sorted(), maxReported)

	all := len(plan.Groups)
	measured := slices.DeleteFunc(plan.Groups, func(g capacity.Forecast) bool { return !g.Measured })
	r.Unmeasured = all - len(measured)
	r.Headroom = first(measured, maxReported)
	r.Tables = r.Show()
	return r, nil
}

// A tally has counts by their names.
type tally map[string]Count

func (t tally) add(name string, incidents int, share incident.Share) {
	c := t[name]
	t[name] = Count{Name: name, Incidents: c.Incidents + incidents, Pages: c.Pages + share.Pages, Seconds: c.Seconds + share.Seconds}
}

func (t tally) sorted() []Count {
	counts := slices.AppendSeq([]Count{}, maps.Values(t))
	slices.SortFunc(counts, func(a, b Count) int {
		return cmp.Or(b.Incidents-a.Incidents, b.Pages-a.Pages, cmp.Compare(a.Name, b.Name))
	})
	return counts
}

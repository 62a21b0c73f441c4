package query

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"lagwatch/engine"
	"lagwatch/engine/capacity"
	"lagwatch/engine/objective"
	"lagwatch/internal/storage/timeline"
)

// maxReported bounds the rules and the groups that a report names.
const maxReported = 10

// Objectives says how the groups that have one did, those with the least budget left first.
type Objectives struct {
	At         time.Time            `json:"at"`
	Objectives []objective.Standing `json:"objectives"`
	Missing    []string             `json:"missing,omitempty"`
}

// Objectives covers whole days in UTC, from that of the filter's From to that of its To.
func (s *Set) Objectives(ctx context.Context, q Query, f timeline.Filter) (Objectives, error) {
	all := Objectives{At: now(), Objectives: []objective.Standing{}}
	err := s.readEach(ctx, q, func(e *engine.Engine) { all.Objectives = append(all.Objectives, e.Objectives(f.From, f.To)...) })
	if err != nil {
		return all, err
	}
	all.Objectives = slices.DeleteFunc(all.Objectives, func(o objective.Standing) bool {
		return !f.Owns(o.Labels) || (f.Group != "" && f.Group != o.Group)
	})

	others, missing := peerParts[Objectives](ctx, s, q, "objectives", IncidentQuery{Filter: f}.Params())
	all.Missing = missing
	for _, other := range others {
		all.Objectives = append(all.Objectives, other.Objectives...)
	}
	slices.SortFunc(all.Objectives, func(a, b objective.Standing) int {
		return cmp.Or(cmp.Compare(a.BudgetLeft, b.BudgetLeft), cmp.Compare(a.Cluster, b.Cluster), cmp.Compare(a.Group, b.Group))
	})
	return all, nil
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
	Missing    []string             `json:"missing,omitempty"`
}

// A Count sums the incidents that had one cause, or in which one rule fired.
type Count struct {
	Name      string  `json:"name"`
	Incidents int     `json:"incidents"`
	Pages     int     `json:"pages"`
	Seconds   float64 `json:"seconds"` // for which they were open within the period
}

// Report covers the time between the filter's From and To.
func (s *Set) Report(ctx context.Context, q Query, f timeline.Filter) (Report, error) {
	objectives, err := s.Objectives(ctx, q, f)
	if err != nil {
		return Report{}, err
	}
	incidents, err := s.Incidents(ctx, q, f)
	if err != nil {
		return Report{}, err
	}
	plan, err := s.Plan(ctx, q, f.Owner, 1)
	if err != nil {
		return Report{}, err
	}

	r := Report{At: now(), From: f.From, To: f.To, Objectives: objectives.Objectives, Incidents: len(incidents.Incidents)}
	r.Missing = slices.Compact(slices.Sorted(slices.Values(slices.Concat(objectives.Missing, incidents.Missing, plan.Missing))))
	if incidents.Truncated {
		r.Missing = append(r.Missing, "there are too many incidents to count the oldest; ask for a shorter period")
	}
	r.Causes = countIncidents(incidents.Incidents, f, func(in *timeline.Summary) []string { return []string{cmp.Or(in.Cause, "none")} })
	r.Rules = countIncidents(incidents.Incidents, f, func(in *timeline.Summary) []string { return slices.Collect(maps.Keys(in.Rules)) })
	r.Rules = r.Rules[:min(len(r.Rules), maxReported)]

	all := len(plan.Groups)
	measured := slices.DeleteFunc(plan.Groups, func(g capacity.Forecast) bool { return !g.Measured })
	r.Unmeasured = all - len(measured)
	r.Headroom = measured[:min(len(measured), maxReported)]
	return r, nil
}

func countIncidents(incidents []timeline.Summary, f timeline.Filter, namesOf func(*timeline.Summary) []string) []Count {
	byName := map[string]Count{}
	for _, in := range incidents {
		from := slices.MaxFunc([]time.Time{f.From, in.OpenedAt}, time.Time.Compare)
		to := slices.MinFunc([]time.Time{f.To, *cmp.Or(in.ClosedAt, &f.To)}, time.Time.Compare)
		for _, name := range namesOf(&in) {
			c := byName[name]
			byName[name] = Count{Name: name, Incidents: c.Incidents + 1, Pages: c.Pages + in.Pages, Seconds: c.Seconds + to.Sub(from).Seconds()}
		}
	}
	counts := slices.AppendSeq([]Count{}, maps.Values(byName))
	slices.SortFunc(counts, func(a, b Count) int {
		return cmp.Or(b.Incidents-a.Incidents, b.Pages-a.Pages, cmp.Compare(a.Name, b.Name))
	})
	return counts
}

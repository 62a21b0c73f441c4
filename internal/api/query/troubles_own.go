package query

import (
	"cmp"
	"context"
	"slices"

	"lagwatch/engine/alerting"
	"lagwatch/internal/api/view"
	"lagwatch/notifiers/incident"
)

// A candidate is a trouble of this replica's, which may be among the worst.
type candidate struct {
	standing
	outline  *view.Outline
	incident *incident.Summary
}

// ownTroubles counts all of this replica's, and words only the worst.
func (s *Set) ownTroubles(ctx context.Context, q troublesQuery) (Troubles, error) {
	outlines, err := s.ownOutlines(ctx, q.Query)
	if err != nil {
		return Troubles{}, err
	}
	books := cmp.Or(q.books, s.readBooks())
	open := books.open()
	all := Troubles{At: now(), Matched: len(outlines), Storms: []incident.Summary{}, InStorm: map[string]int{}}
	for _, in := range open {
		if in.IsStorm() {
			all.Storms = append(all.Storms, *in)
		}
	}
	candidates := make([]candidate, len(outlines))
	for i, o := range outlines {
		lead := slices.MinFunc(o.Alerts, compareSketches)
		c := candidate{standing: standingOf(o, lead.State(), lead.Severity), outline: &outlines[i]}
		if c.isPaging {
			all.Paging++
			c.incident = open[groupKey{o.Cluster, o.Key}]
		}
		if c.incident != nil {
			all.Incidents++
			all.InStorm[c.incident.Storm]++
			c.inStorm = c.incident.Storm != ""
		}
		candidates[i] = c
	}
	delete(all.InStorm, "")
	slices.SortFunc(candidates, func(a, b candidate) int { return a.compare(b.standing) })
	all.Troubles, err = s.complete(ctx, first(candidates, q.limit), books)
	return all, err
}

// compareSketches puts the worse of two alerts first.
func compareSketches(a, b view.Sketch) int {
	return cmp.Or(trueFirst(a.IsFiring(), b.IsFiring()), cmp.Compare(b.Severity, a.Severity))
}

// complete gives each its worst few alerts, with their silences and their receipts.
func (s *Set) complete(ctx context.Context, chosen []candidate, books *books) ([]Trouble, error) {
	troubles, shown := make([]Trouble, len(chosen)), make([]view.Outline, len(chosen))
	for i, c := range chosen {
		o := *c.outline
		troubles[i] = Trouble{Cluster: o.Cluster, Key: o.Key, Incident: c.incident, MoreAlerts: max(0, len(o.Alerts)-maxTroubleAlerts)}
		if o.Group != nil {
			troubles[i].Group = new(o.Group.Brief())
		}
		o.Alerts = first(slices.SortedStableFunc(slices.Values(o.Alerts), compareSketches), maxTroubleAlerts)
		shown[i] = o
	}
	worded, err := s.word(ctx, shown)
	for i, alerts := range worded {
		for _, a := range alerts {
			sent := newAlert(a, books.muting()(a.Labels))
			sent.Receipts = []incident.Receipt{}
			if a.State == alerting.StateFiring {
				sent.Receipts = append(sent.Receipts, s.Dispatcher.Receipts(a)...)
			}
			troubles[i].Alerts = append(troubles[i].Alerts, sent)
		}
	}
	return troubles, err
}

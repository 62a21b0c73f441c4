package query

import (
	"context"
	"slices"

	"lagwatch/engine"
	"lagwatch/engine/alerting"
	"lagwatch/internal/api/view"
)

func readOutlines(visit visit) ([]view.Outline, error) {
	return tourIncidents(visit, func(all []view.Outline, e *engine.Engine, key string) []view.Outline {
		if o := view.OutlineOf(e, key); len(o.Alerts) > 0 {
			return append(all, o)
		}
		return all
	})
}

// Outlines gives the alerts that this process judges, as they are at this moment.
func (w *Watched) Outlines(ctx context.Context) ([]view.Outline, error) {
	return readOutlines(w.visitor(ctx))
}

// ownOutlines gives those that have alerts which a query picks, with only those. The alerts about receivers have no cluster.
func (s *Set) ownOutlines(ctx context.Context, q Query) ([]view.Outline, error) {
	all := []view.Outline{{Alerts: view.Sketches(s.Dispatcher.Alerts())}}
	err := s.each(q, func(w *Watched) error {
		outlines, err := w.outlines(ctx)
		all = append(all, outlines...)
		return err
	})
	if q.Group != "" || q.Owner != "" {
		scratch := map[string]string{}
		for i := range all {
			all[i].Alerts = slices.DeleteFunc(slices.Clone(all[i].Alerts), func(a view.Sketch) bool {
				labels := a.Labels(scratch)
				return !q.picks(labels["group"], labels)
			})
		}
	}
	return slices.DeleteFunc(all, func(o view.Outline) bool { return len(o.Alerts) == 0 }), err
}

// word gives the alerts of each outline in full.
func (s *Set) word(ctx context.Context, outlines []view.Outline) ([][]alerting.Alert, error) {
	worded := make([][]alerting.Alert, len(outlines))
	inCluster := map[string][]int{}
	for i, o := range outlines {
		inCluster[o.Cluster] = append(inCluster[o.Cluster], i)
		for _, sketch := range o.Alerts {
			worded[i] = append(worded[i], sketch.Alert())
		}
	}
	err := s.each(Query{}, func(w *Watched) error {
		return inParts(w.visitor(ctx), inCluster[w.Name], func(e *engine.Engine, i int) {
			view.Annotate(e, outlines[i], worded[i])
		})
	})
	return worded, err
}

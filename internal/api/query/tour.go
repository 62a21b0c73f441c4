package query

import (
	"context"
	"slices"
	"time"

	"lagwatch/engine"
	"lagwatch/engine/model"
)

// One visit ends at the first of these limits. They bound how long a step waits, and how much a caller gathers between two visits.
const (
	longestVisit = 4 * time.Millisecond
	seenAtOnce   = 2000
)

// inParts calls see with each item on the engine's goroutine, and lets steps run in between.
func inParts[T any](visit visit, items []T, see func(*engine.Engine, T)) (err error) {
	for len(items) > 0 && err == nil {
		err = visit(func(e *engine.Engine) {
			began := time.Now()
			for _, item := range first(items, seenAtOnce) {
				see(e, item)
				items = items[1:]
				if time.Since(began) > longestVisit {
					return
				}
			}
		})
	}
	return err
}

// tour calls begin, and then see with each group that there was at that moment and still is, in no order.
func tour(visit visit, begin func(*engine.Engine), see func(*engine.Engine, *model.Group)) error {
	var groups []*model.Group
	err := visit(func(e *engine.Engine) {
		groups = slices.Clone(e.Cluster.Listed)
		begin(e)
	})
	if err != nil {
		return err
	}
	return inParts(visit, groups, func(e *engine.Engine, g *model.Group) {
		if !g.Deleted {
			see(e, g)
		}
	})
}

// gather gives a view of each group that has one, in each cluster that a query covers.
func gather[T any](ctx context.Context, s *Set, q Query, viewOf func(*engine.Engine, *model.Group) (T, bool)) (all []T, err error) {
	err = s.each(q, func(w *Watched) error {
		return tour(w.visitor(ctx), func(*engine.Engine) {}, func(e *engine.Engine, g *model.Group) {
			if view, has := viewOf(e, g); has {
				all = append(all, view)
			}
		})
	})
	return all, err
}

// ofEachPartition makes a snapshot of what add finds of each group that can be judged.
func ofEachPartition[T any](loop Loop, add func([]T, *engine.Engine, *model.Group) []T) snapshot[[]T] {
	return snapshotInParts(loop, func(visit visit) (all []T, err error) {
		begin := func(e *engine.Engine) { all = make([]T, 0, e.Cluster.PositionCount) }
		err = tour(visit, begin, func(e *engine.Engine, g *model.Group) {
			if e.Cluster.CanJudge(g) {
				all = add(all, e, g)
			}
		})
		return all, err
	})
}

// tourIncidents gathers what add finds of each incident that may have alerts, in the order of their keys.
func tourIncidents[T any](visit visit, add func(all []T, e *engine.Engine, key string) []T) ([]T, error) {
	var keys []string
	if err := visit(func(e *engine.Engine) { keys = e.Incidents() }); err != nil {
		return nil, err
	}
	all := make([]T, 0, len(keys))
	err := inParts(visit, keys, func(e *engine.Engine, key string) { all = add(all, e, key) })
	return all, err
}

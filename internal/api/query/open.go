package query

import (
	"context"
	"slices"

	"lagwatch/internal/storage/timeline"
)

// OpenIncidents lists those that some replica has open at this moment. complete is false if one may be missing,
// because a replica did not answer, or is still taking over its shards.
func (s *Set) OpenIncidents(ctx context.Context) (open []timeline.Summary, complete bool, err error) {
	all, err := s.gatherIncidents(ctx, incidentQuery{Query: Query{From: now()}})
	if err != nil {
		return nil, false, err
	}
	open = slices.DeleteFunc(all.Summaries, func(summary timeline.Summary) bool {
		_, isOpen := slices.BinarySearch(all.Open, summary.ID)
		return !isOpen
	})
	return open, all.Settled, nil
}

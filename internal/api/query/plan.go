package query

import (
	"context"
	"fmt"
	"net/url"
	"slices"
	"time"

	"lagwatch/engine"
	"lagwatch/engine/capacity"
	"lagwatch/internal/storage/timeline"
)

// A Plan says how each group would do at a multiple of its peak traffic, worst first.
type Plan struct {
	At      time.Time           `json:"at"`
	Traffic float64             `json:"traffic"`
	Groups  []capacity.Forecast `json:"groups"`
	Missing []string            `json:"missing,omitempty"` // why some replicas' groups are left out
}

// Plan covers the groups that have an owner, which is a label as name=value, or all if that is empty.
func (s *Set) Plan(ctx context.Context, q Query, owner string, multiple float64) (Plan, error) {
	plan := Plan{At: now(), Traffic: multiple, Groups: []capacity.Forecast{}}
	err := s.readEach(ctx, q, func(e *engine.Engine) { plan.Groups = append(plan.Groups, e.Forecasts(multiple)...) })
	if err != nil {
		return plan, err
	}
	plan.Groups = slices.DeleteFunc(plan.Groups, func(f capacity.Forecast) bool { return !timeline.Filter{Owner: owner}.Owns(f.Labels) })

	others, missing := peerParts[Plan](ctx, s, q, "plan", url.Values{"traffic": {fmt.Sprint(multiple)}, "owner": {owner}})
	plan.Missing = missing
	for _, other := range others {
		plan.Groups = append(plan.Groups, other.Groups...)
	}
	slices.SortFunc(plan.Groups, capacity.Forecast.Compare)
	return plan, nil
}

// readEach runs a function on the engine of each cluster that a query covers.
func (s *Set) readEach(ctx context.Context, q Query, read func(*engine.Engine)) error {
	clusters, err := s.choose(q)
	for _, w := range clusters {
		if err := w.read(ctx, read); err != nil {
			return err
		}
	}
	return err
}

// Scale is how many members a group should have.
type Scale struct {
	At time.Time `json:"at"`
	capacity.Advice
}

// Scale fails if it cannot tell, so that an autoscaler leaves the group as it is.
func (s *Set) Scale(ctx context.Context, q Query, name string) (Scale, error) {
	var cannotTell error
	scale, err := findGroup(ctx, s, q, "scale/", name, func(e *engine.Engine) (Scale, bool) {
		advice, found, err := e.Scale(name)
		if err != nil {
			cannotTell = fmt.Errorf("cannot tell how many members it needs, because %w", err)
		}
		return Scale{At: e.Now(), Advice: advice}, found
	})
	if err != nil {
		return scale, err
	}
	return scale, cannotTell
}

package query

import (
	"context"
	"slices"
	"time"

	"lagwatch/rules"
)

// EndCaughtUpSilences ends each "until caught up" silence once no cluster or replica needs it. It runs until ctx ends.
//
// A loop knows only when its own groups have caught up. One silence may also cover groups that other loops judge.
func (s *Set) EndCaughtUpSilences(ctx context.Context) {
	tick := time.Tick(time.Second)
	for {
		select {
		case <-ctx.Done():
			return
		case <-tick:
		}
		for _, id := range s.Dispatcher.CaughtUpSilences() {
			if !s.needsSilence(ctx, id) {
				s.Dispatcher.EndCaughtUpSilence(id)
			}
		}
	}
}

// needsSilence reports whether a silence is muting a firing warning or critical alert anywhere. A replica that does
// not answer counts as not needing it, because a silence that stays too long hides pages.
func (s *Set) needsSilence(ctx context.Context, id string) bool {
	all, err := listAlerts.Ask(ctx, s, alertsQuery{brief: true})
	if err != nil {
		return true // this process is stopping
	}
	return slices.ContainsFunc(all.Alerts, func(a Alert) bool {
		return a.FiredAt != nil && a.Labels["severity"] != rules.Info.String() && slices.Contains(a.SilencedBy, id)
	})
}

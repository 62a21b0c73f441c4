package model

import (
	"time"

	"lagwatch/engine/framework"
	"lagwatch/engine/series"
)

// Kafka does not record why a member left. But a client that has not polled for max.poll.interval.ms leaves at just that time,
// while its process lives on. Others then take its partitions, so the lag goes and the hang stays.

// An Eviction is a member that was thrown out of its group for hanging.
type Eviction struct {
	ClientID, Host string
	At             series.Timestamp
	After          time.Duration // its poll interval
}

// noteEviction is called while the members that have left still own their partitions.
func (g *Group) noteEviction(departed []*Member, at series.Timestamp) {
	for _, m := range departed {
		if g.wasEvicted(m, at) {
			g.Eviction = &Eviction{ClientID: m.ClientID, Host: m.Host, At: at, After: m.MaxPollInterval}
		}
	}
}

func (g *Group) wasEvicted(m *Member, at series.Timestamp) bool {
	const (
		early, late = 2 * time.Second, 15 * time.Second // for polls and heartbeats
		// An unknown client's rebalance timeout may as well be its session timeout, at which a crash shows. Those are shorter than this.
		longestSession = 2 * time.Minute
	)
	limit := m.MaxPollInterval
	silentFor := at.Sub(max(m.CommittedAt, m.JoinedAt))
	if limit <= 0 || silentFor < limit-early || (g.client.Kind == framework.Unknown && limit < longestSession) {
		return false
	}
	for _, s := range g.Topics {
		for _, p := range s.Positions {
			// On a quiet topic, it may have had nothing to commit for long before it got the record on which it hung.
			waited := min(silentFor, series.Duration(p.LagAge))
			if p.Owner == m && p.Fresh && waited > limit*3/4 && waited <= limit+s.Period()+late {
				return true
			}
		}
	}
	return false
}

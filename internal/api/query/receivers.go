package query

import (
	"context"
	"maps"
	"slices"
	"time"

	"lagwatch/internal/dispatch"
	"lagwatch/notifiers"
)

// Receivers says how each receiver is doing, and what was delivered lately.
type Receivers struct {
	At         time.Time           `json:"at"`
	Receivers  []Receiver          `json:"receivers"`
	Deliveries []dispatch.Delivery `json:"deliveries"` // newest first
	Unsent     []dispatch.Delivery `json:"unsent"`     // by receiver
}

// A Receiver is one receiver's delivery counts.
type Receiver struct {
	Name string `json:"name"`
	notifiers.OutboxStats
}

// Receivers sums each receiver's counts over the replicas.
func (s *Set) Receivers(ctx context.Context, q Query) Receivers {
	all := Receivers{At: now(), Receivers: []Receiver{}, Deliveries: s.Dispatcher.Deliveries()}
	all.Unsent = s.Dispatcher.Waiting()
	stats := s.Dispatcher.Receivers()

	others, _ := peerParts[Receivers](ctx, s, q, "receivers", nil)
	for _, other := range others {
		all.Deliveries = append(all.Deliveries, other.Deliveries...)
		all.Unsent = append(all.Unsent, other.Unsent...)
		for _, receiver := range other.Receivers {
			stats[receiver.Name] = addStats(stats[receiver.Name], receiver.OutboxStats)
		}
	}
	if len(others) > 0 {
		slices.SortStableFunc(all.Deliveries, func(a, b dispatch.Delivery) int { return b.At.Compare(a.At) })
	}

	for _, name := range slices.Sorted(maps.Keys(stats)) {
		all.Receivers = append(all.Receivers, Receiver{Name: name, OutboxStats: stats[name]})
	}
	return all
}

// addStats sums two replicas' counts. If the receiver is failing for either, the sum says so too.
func addStats(a, b notifiers.OutboxStats) notifiers.OutboxStats {
	if a.FailingSince.IsZero() {
		a, b = b, a
	}
	a.Sent += b.Sent
	a.Retried += b.Retried
	a.Rejected += b.Rejected
	a.Dropped += b.Dropped
	a.Waiting += b.Waiting
	return a
}

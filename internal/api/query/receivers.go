package query

import (
	"cmp"
	"context"
	"slices"
	"time"

	"lagwatch/internal/dispatch"
	"lagwatch/notifiers/outbox"
)

// receivers says how each receiver is doing, and what was delivered lately.
type receivers struct {
	At         time.Time           `json:"at"`
	Receivers  []receiver          `json:"receivers"`
	Deliveries []dispatch.Delivery `json:"deliveries"` // newest first
	Unsent     []dispatch.Delivery `json:"unsent"`     // by receiver
	Gaps
}

// A receiver is one receiver's state and delivery counts.
type receiver struct {
	Name string `json:"name"`
	outbox.Stats
}

var _ = serve(&Question[Query, receivers]{path: "receivers", params: clusterOnly, answer: (*Set).receivers, merge: adding((*receivers).add)})

func (s *Set) receivers(context.Context, Query) (receivers, error) {
	all := receivers{At: now(), Receivers: []receiver{}, Deliveries: s.Dispatcher.Deliveries(), Unsent: s.Dispatcher.Waiting()}
	for name, stats := range s.Dispatcher.Receivers() {
		all.count(receiver{Name: name, Stats: stats})
	}
	return all, nil
}

func (all *receivers) add(other receivers) {
	all.Deliveries = append(all.Deliveries, other.Deliveries...)
	slices.SortStableFunc(all.Deliveries, func(a, b dispatch.Delivery) int { return b.At.Compare(a.At) })
	all.Unsent = append(all.Unsent, other.Unsent...)
	for _, r := range other.Receivers {
		all.count(r)
	}
}

// count keeps the receivers sorted by name.
func (all *receivers) count(r receiver) {
	i, found := slices.BinarySearchFunc(all.Receivers, r, func(a, b receiver) int { return cmp.Compare(a.Name, b.Name) })
	if !found {
		all.Receivers = slices.Insert(all.Receivers, i, receiver{Name: r.Name})
	}
	all.Receivers[i].Stats = all.Receivers[i].Add(r.Stats)
}

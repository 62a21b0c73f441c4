package web

import (
	"maps"
	"net/http"
	"slices"
	"time"

	"lagwatch/internal/dispatch"
	"lagwatch/notifiers"
)

type receiverBody struct {
	Name string `json:"name"`
	notifiers.OutboxStats
}

type receiversBody struct {
	At         time.Time           `json:"at"`
	Receivers  []receiverBody      `json:"receivers"`
	Deliveries []dispatch.Delivery `json:"deliveries"`
}

func (s *Server) receivers(r *http.Request) (any, error) {
	body, stats := receiversBody{now(), []receiverBody{}, s.Dispatcher.Deliveries()}, s.Dispatcher.Receivers()
	others, _ := parts[receiversBody](s, r)
	for _, other := range others {
		body.Deliveries = append(body.Deliveries, other.Deliveries...)
		for _, receiver := range other.Receivers {
			stats[receiver.Name] = addStats(stats[receiver.Name], receiver.OutboxStats)
		}
	}
	if len(others) > 0 {
		slices.SortStableFunc(body.Deliveries, func(a, b dispatch.Delivery) int { return b.At.Compare(a.At) })
	}
	for _, name := range slices.Sorted(maps.Keys(stats)) {
		body.Receivers = append(body.Receivers, receiverBody{name, stats[name]})
	}
	return body, nil
}

// addStats has a receiver fail if it does for either replica.
func addStats(a, b notifiers.OutboxStats) notifiers.OutboxStats {
	if a.FailingSince.IsZero() {
		a, b = b, a
	}
	a.Sent = a.Sent + b.Sent
	a.Retried = a.Retried + b.Retried
	a.Rejected = a.Rejected + b.Rejected
	a.Dropped = a.Dropped + b.Dropped
	a.Waiting = a.Waiting + b.Waiting
	return a
}

package dispatch

import (
	"maps"
	"slices"
	"sync"
	"time"

	"lagwatch/notifiers"
	"lagwatch/notifiers/outbox"
)

const (
	maxDeliveries    = 1000
	maxWaitingListed = 100 // incidents for each receiver
)

// A Delivery is a message that was delivered, was given up on, or still waits.
type Delivery struct {
	At       time.Time        `json:"at"`               // when the policy decided to send it
	DoneAt   time.Time        `json:"done_at,omitzero"` // when it was delivered or given up on; zero while it waits
	Receiver string           `json:"receiver"`
	Cluster  string           `json:"cluster"`
	Group    string           `json:"group"`
	Reason   notifiers.Reason `json:"reason"`
	Severity string           `json:"severity"`
	Summary  string           `json:"summary"`
	Error    string           `json:"error"` // why it was not delivered; empty if it was
}

func deliveryOf(m notifiers.Message) Delivery {
	return Delivery{
		At:       m.At,
		Receiver: m.Receiver,
		Cluster:  m.Cluster,
		Group:    m.Alerts[0].Group(),
		Reason:   m.Reason,
		Severity: m.Alerts[0].Severity.String(),
		Summary:  m.Alerts[0].Annotations["summary"],
	}
}

// A deliveryLog remembers the latest deliveries, for the dashboard. It is not stored.
type deliveryLog struct {
	mu     sync.Mutex
	recent []Delivery // oldest first
}

func (l *deliveryLog) add(m notifiers.Message, err error) {
	delivery := deliveryOf(m)
	delivery.DoneAt = time.Now().UTC()
	if err != nil {
		delivery.Error = err.Error()
	}

	l.mu.Lock()
	defer l.mu.Unlock()
	l.recent = append(l.recent, delivery)
	if len(l.recent) > maxDeliveries {
		l.recent = l.recent[1:]
	}
}

// Waiting returns the messages that have yet to be delivered, for a limited number of incidents of each receiver.
func (d *Dispatcher) Waiting() []Delivery {
	waiting := []Delivery{}
	for _, unsent := range d.unsentMessages(maxWaitingListed, func(notifiers.Subject) bool { return true }) {
		delivery := deliveryOf(unsent.Message)
		delivery.Error = unsent.Why
		waiting = append(waiting, delivery)
	}
	return waiting
}

func (d *Dispatcher) unsentMessages(limit int, wanted func(notifiers.Subject) bool) (all []outbox.Unsent) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, name := range slices.Sorted(maps.Keys(d.outboxes)) {
		all = append(all, d.outboxes[name].Unsent(limit, wanted)...)
	}
	return all
}

// Deliveries returns the latest deliveries of this run, newest first.
func (d *Dispatcher) Deliveries() []Delivery {
	d.deliveries.mu.Lock()
	defer d.deliveries.mu.Unlock()
	recent := append([]Delivery{}, d.deliveries.recent...)
	slices.Reverse(recent)
	return recent
}

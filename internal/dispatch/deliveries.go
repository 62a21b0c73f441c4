package dispatch

import (
	"slices"
	"sync"
	"time"

	"lagwatch/notifiers"
)

const maxDeliveries = 1000

// A Delivery is a message that was delivered, or given up on.
type Delivery struct {
	At       time.Time        `json:"at"` // when the policy decided to send it
	Receiver string           `json:"receiver"`
	Cluster  string           `json:"cluster"`
	Group    string           `json:"group"`
	Reason   notifiers.Reason `json:"reason"`
	Severity string           `json:"severity"`
	Summary  string           `json:"summary"`
	Error    string           `json:"error"` // empty if it was delivered
}

// A deliveryLog remembers the latest deliveries, for the dashboard. It is not stored.
type deliveryLog struct {
	mu     sync.Mutex
	recent []Delivery // oldest first
}

func (l *deliveryLog) add(m notifiers.Message, err error) {
	delivery := Delivery{
		At:       m.At,
		Receiver: m.Receiver,
		Cluster:  m.Cluster,
		Group:    m.Alerts[0].Group(),
		Reason:   m.Reason,
		Severity: m.Alerts[0].Severity.String(),
		Summary:  m.Alerts[0].Annotations["summary"],
	}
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

// Deliveries returns the latest deliveries of this run, newest first.
func (d *Dispatcher) Deliveries() []Delivery {
	d.deliveries.mu.Lock()
	defer d.deliveries.mu.Unlock()
	recent := append([]Delivery{}, d.deliveries.recent...)
	slices.Reverse(recent)
	return recent
}

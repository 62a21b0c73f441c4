package dispatch

import (
	"maps"
	"slices"
	"sync"
	"time"

	"lagwatch/engine/alerting"
	"lagwatch/notifiers"
	"lagwatch/notifiers/incident"
)

const (
	maxDeliveries    = 1000
	maxWaitingListed = 100 // incidents for each receiver
)

// A Delivery is a message that was delivered, was given up on, or still waits.
type Delivery struct {
	At       time.Time        `json:"at"`               // when it became due
	DoneAt   time.Time        `json:"done_at,omitzero"` // when it was delivered or given up on; zero while it waits
	Receiver string           `json:"receiver"`
	Cluster  string           `json:"cluster"`
	Group    string           `json:"group"`
	Reason   notifiers.Reason `json:"reason"`
	Severity string           `json:"severity"`
	Summary  string           `json:"summary"`
	Error    string           `json:"error"` // why it was not delivered; empty if it was
}

func deliveryOf(m notifiers.Message, why string) Delivery {
	return Delivery{
		At:       m.At,
		Receiver: m.Receiver,
		Cluster:  m.Cluster,
		Group:    m.Alerts[0].Group(),
		Reason:   m.Reason,
		Severity: m.Alerts[0].Severity.String(),
		Summary:  m.Alerts[0].Annotations["summary"],
		Error:    why,
	}
}

// A deliveryLog remembers the latest deliveries, for the dashboard. It is not stored.
type deliveryLog struct {
	mu     sync.Mutex
	recent []Delivery // oldest first
}

func (l *deliveryLog) add(m notifiers.Message, err error) {
	delivery := deliveryOf(m, "")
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
	waiting, outboxes := []Delivery{}, d.allOutboxes()
	for _, name := range slices.Sorted(maps.Keys(outboxes)) {
		unsent := outboxes[name].Unsent(maxWaitingListed)
		for _, s := range slices.SortedFunc(maps.Keys(unsent), notifiers.Subject.Compare) {
			d.withBook(s.Cluster, func(b *incident.Book) {
				if m, isBehind := b.Preview(s.Group, name); isBehind {
					waiting = append(waiting, deliveryOf(m, unsent[s].Why))
				}
			})
		}
	}
	return waiting
}

// Receipts says whether a firing alert has reached each of its receivers.
func (d *Dispatcher) Receipts(a alerting.Alert) (receipts []incident.Receipt) {
	d.withBook(a.Cluster(), func(b *incident.Book) { receipts = b.Receipts(a) })
	outboxes := d.allOutboxes()
	for i, r := range receipts {
		if box := outboxes[r.Receiver]; box != nil && r.State == incident.Waiting {
			switch unsent, waits := box.Why(notifiers.SubjectOf(a)); {
			case waits && unsent.Failing:
				receipts[i].State, receipts[i].Why = incident.Failing, unsent.Why
			case waits:
				receipts[i].Why = unsent.Why
			}
		}
	}
	return receipts
}

// Deliveries returns the latest deliveries of this run, newest first.
func (d *Dispatcher) Deliveries() []Delivery {
	d.deliveries.mu.Lock()
	defer d.deliveries.mu.Unlock()
	recent := append([]Delivery{}, d.deliveries.recent...)
	slices.Reverse(recent)
	return recent
}

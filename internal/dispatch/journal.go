package dispatch

import (
	"slices"
	"strconv"
	"sync"
	"time"

	"lagwatch/internal/store"
	"lagwatch/notifiers"
)

// A journal is called with an outbox's lock held, so it must not take the dispatcher's.
type journal struct{ *Dispatcher }

func unsentKey(m notifiers.Message) store.Key {
	return store.Key{Kind: store.KindUnsent, Cluster: m.Cluster, Group: m.Group, Name: strconv.FormatUint(m.Serial, 10)}
}

func (j journal) Holds(cluster, group string) bool { return j.holds(cluster, group) }

func (j journal) Replace(keep, forget []notifiers.Message) {
	changes := store.Changes{}
	for _, m := range forget {
		changes[unsentKey(m)] = nil
	}
	for _, m := range keep {
		changes[unsentKey(m)], _ = m.MarshalBinary() // nothing in it can fail
	}
	m := slices.Concat(keep, forget)[0]
	j.storeOf(m.Cluster, m.Group).Write(changes, nil)
}

func (j journal) Done(m notifiers.Message, err error) {
	j.storeOf(m.Cluster, m.Group).Write(store.Changes{unsentKey(m): nil}, nil)
	if len(m.Alerts) > 0 {
		j.deliveries.add(m, err)
	}
}

const deliveriesRemembered = 1000

// A Delivery is a message that was delivered, or given up on.
type Delivery struct {
	At       time.Time        `json:"at"` // when it was decided on
	Receiver string           `json:"receiver"`
	Cluster  string           `json:"cluster"`
	Group    string           `json:"group"`
	Reason   notifiers.Reason `json:"reason"`
	Severity string           `json:"severity"`
	Summary  string           `json:"summary"`
	Error    string           `json:"error"` // empty if it was delivered
}

type deliveries struct {
	mu     sync.Mutex
	recent []Delivery // oldest first
}

func (d *deliveries) add(m notifiers.Message, err error) {
	delivery := Delivery{m.At, m.Receiver, m.Cluster, m.Group, m.Reason, m.Alerts[0].Severity.String(), m.Alerts[0].Annotations["summary"], ""}
	if err != nil {
		delivery.Error = err.Error()
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.recent = append(d.recent[max(0, len(d.recent)+1-deliveriesRemembered):], delivery)
}

// Deliveries gives this run's latest, newest first.
func (d *Dispatcher) Deliveries() []Delivery {
	d.deliveries.mu.Lock()
	defer d.deliveries.mu.Unlock()
	recent := append([]Delivery{}, d.deliveries.recent...)
	slices.Reverse(recent)
	return recent
}

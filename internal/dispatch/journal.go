package dispatch

import (
	"maps"
	"slices"
	"sync"
	"time"

	"lagwatch/internal/store"
	"lagwatch/notifiers"
)

// A journal is called with an outbox's lock held, so it must not take the dispatcher's.
type journal struct{ *Dispatcher }

func (j journal) Replace(keep []notifiers.Message, forget []uint64) {
	changes := store.Changes{}
	for _, serial := range forget {
		changes[unsentKey(serial)] = nil
	}
	for _, m := range keep {
		changes[unsentKey(m.Serial)], _ = m.MarshalBinary() // nothing in it can fail
	}
	j.store.Write(changes, nil)
}

func (j journal) Done(m notifiers.Message, err error) {
	j.store.Write(store.Changes{unsentKey(m.Serial): nil}, nil)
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

// notes are one receiver's.
type notes struct {
	store    *store.Store
	receiver string

	mu     sync.Mutex
	values map[string][]byte
}

// Notes gives a receiver's, which are the same after a reload.
func (d *Dispatcher) Notes(receiver string) notifiers.Notes {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.notesOf(receiver)
}

func (d *Dispatcher) notesOf(receiver string) *notes {
	if d.notes[receiver] == nil {
		d.notes[receiver] = &notes{store: d.store, receiver: receiver, values: map[string][]byte{}}
	}
	return d.notes[receiver]
}

// ScratchNotes are kept nowhere.
func ScratchNotes(string) notifiers.Notes { return &notes{values: map[string][]byte{}} }

func (n *notes) Get(name string) []byte {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.values[name]
}

func (n *notes) Set(name string, value []byte) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.values[name] = value; value == nil {
		delete(n.values, name)
	}
	if n.store != nil {
		n.store.Write(store.Changes{key(kindNote, n.receiver, name): value}, nil)
	}
}

func (n *notes) All() map[string][]byte {
	n.mu.Lock()
	defer n.mu.Unlock()
	return maps.Clone(n.values)
}

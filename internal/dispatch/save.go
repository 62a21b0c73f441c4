package dispatch

import (
	"encoding/json"
	"time"

	"lagwatch/internal/pipeline"
	"lagwatch/internal/storage/store"
	"lagwatch/notifiers"
	"lagwatch/notifiers/policy"
)

// A write is the part of one step that goes to one store, and the messages to send once it is saved.
type write struct {
	changes  store.Changes
	messages []notifiers.Message
}

// save stores what a loop decided in one step, and sends its messages once they are stored. It does not wait.
func (d *Dispatcher) save(c pipeline.Changes) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.saveLocked(c)
}

func (d *Dispatcher) saveLocked(c pipeline.Changes) {
	d.archive.add(c)
	writes := map[*store.Store]*write{}
	put := func(key store.Key, value []byte) *write {
		s := d.storeOf(key.Cluster, key.Group)
		if writes[s] == nil {
			writes[s] = &write{changes: store.Changes{}}
		}
		writes[s].changes[key] = value
		return writes[s]
	}

	for _, r := range c.Records {
		put(store.Key{Kind: store.KindGroup, Cluster: r.Cluster, Group: r.Group}, r.Data)
	}
	for group, habit := range c.Habits {
		put(store.Key{Kind: store.KindHabit, Cluster: c.Cluster, Group: group}, habit)
	}
	for group, state := range c.Incidents {
		put(store.Key{Kind: store.KindIncident, Cluster: c.Cluster, Group: group}, state)
	}
	for _, m := range c.Messages {
		d.serial++
		m.Serial = d.serial
		w := put(unsentKey(m), encodeMessage(m))
		w.messages = append(w.messages, m)
		d.log.Info("notifying",
			"receiver", m.Receiver, "cluster", m.Cluster, "group", m.Group, "reason", m.Reason, "alerts", len(m.Alerts))
	}
	for _, id := range c.CaughtUp {
		d.caughtUp[id] = true
	}

	for s, w := range writes {
		s.Write(w.changes, func() {
			d.mu.Lock()
			defer d.mu.Unlock()
			d.send(w.messages)
		})
	}
}

func encodeMessage(m notifiers.Message) []byte {
	value, _ := json.Marshal(m) // no field of a message can fail to encode
	return value
}

// sendUnsent sends the messages that were found in the stored state.
func (d *Dispatcher) sendUnsent() {
	for receiver := range d.notes.receivers() {
		d.outbox(receiver) // so that the notes of one that is absent are forgotten in time
	}
	var messages []notifiers.Message
	for _, m := range d.unsent {
		d.outbox(m.Receiver)
		if d.isAbsent(m.Receiver) && time.Since(m.At) > policy.AbsenceLimit {
			journal{d}.Done(m, errRemoved)
		} else {
			messages = append(messages, m)
		}
	}
	d.send(messages)
	d.unsent = nil
}

// send gives each outbox all its messages in one call, so that the outbox can recognise a storm of alerts.
func (d *Dispatcher) send(messages []notifiers.Message) {
	byReceiver := map[string][]notifiers.Message{}
	for _, m := range messages {
		byReceiver[m.Receiver] = append(byReceiver[m.Receiver], m)
	}
	for name, messages := range byReceiver {
		d.outbox(name).Send(messages...)
	}
}

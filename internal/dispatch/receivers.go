package dispatch

import (
	"errors"
	"time"

	"lagwatch/notifiers"
	"lagwatch/notifiers/outbox"
	"lagwatch/notifiers/policy"
)

// A receiver that has left the config may be back in a moment. So its outbox stays, with no notifier, and with it
// the messages that would bring the receiver up to date.

var errRemoved = errors.New("the receiver was removed")

// outbox finds a receiver's outbox, or adds one for a receiver that is absent.
func (d *Dispatcher) outbox(name string) *outbox.Outbox {
	if d.outboxes[name] == nil {
		d.addOutbox(name, notifiers.Receiver{})
		d.absentSince[name] = time.Now()
	}
	return d.outboxes[name]
}

func (d *Dispatcher) addOutbox(name string, receiver notifiers.Receiver) {
	d.outboxes[name] = outbox.New(receiver, journal{d}, d.log)
	d.outboxes[name].SetSilences(d.silences)
}

func (d *Dispatcher) setReceivers(receivers map[string]notifiers.Receiver) {
	for name, box := range d.outboxes {
		if receivers[name].Notifier == nil && !d.isAbsent(name) {
			if waiting := box.Stats().Waiting; waiting > 0 {
				d.log.Warn("a receiver has been removed; its unsent messages are kept in case it is put back",
					"receiver", name, "incidents", waiting, "for", policy.AbsenceLimit)
			}
			box.SetReceiver(notifiers.Receiver{})
			d.absentSince[name] = time.Now()
		}
	}
	for name, receiver := range receivers {
		delete(d.absentSince, name)
		if box := d.outboxes[name]; box != nil {
			box.SetReceiver(receiver)
		} else {
			d.addOutbox(name, receiver)
		}
	}
}

func (d *Dispatcher) isAbsent(receiver string) bool { return !d.absentSince[receiver].IsZero() }

// forgetAbsentReceivers frees all that is kept for the receivers that have been absent for too long.
func (d *Dispatcher) forgetAbsentReceivers(now time.Time) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for name, since := range d.absentSince {
		if now.Sub(since) < policy.AbsenceLimit {
			continue
		}
		box := d.outboxes[name]
		delete(d.outboxes, name)
		delete(d.absentSince, name)
		box.Discard(errRemoved)
		d.workers.Go(func() { drain(box) })

		notes := d.Notes(name)
		for key := range notes.All() {
			notes.Set(key, nil)
		}
	}
}

// Receivers returns the delivery counts of each receiver in the config, by its name.
func (d *Dispatcher) Receivers() map[string]outbox.Stats {
	d.mu.Lock()
	defer d.mu.Unlock()
	stats := map[string]outbox.Stats{}
	for name, box := range d.outboxes {
		if !d.isAbsent(name) {
			stats[name] = box.Stats()
		}
	}
	return stats
}

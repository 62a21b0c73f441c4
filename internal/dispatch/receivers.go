package dispatch

import (
	"errors"
	"time"

	"lagwatch/notifiers"
)

// A receiver that has left the config may be back in a moment. So its outbox stays, with no notifier, and with it
// the messages that would bring the receiver up to date.

var errRemoved = errors.New("the receiver was removed")

// outbox finds a receiver's outbox, or adds one for a receiver that is absent.
func (d *Dispatcher) outbox(name string) *notifiers.Outbox {
	if d.outboxes[name] == nil {
		d.addOutbox(name, nil)
		d.absentSince[name] = time.Now()
	}
	return d.outboxes[name]
}

func (d *Dispatcher) addOutbox(name string, notifier notifiers.Notifier) {
	d.outboxes[name] = notifiers.NewOutbox(notifier, journal{d}, d.log)
	d.outboxes[name].SetSilences(d.silences)
}

func (d *Dispatcher) setNotifiers(receivers map[string]notifiers.Notifier) {
	for name, outbox := range d.outboxes {
		if receivers[name] == nil && !d.isAbsent(name) {
			if waiting := outbox.Stats().Waiting; waiting > 0 {
				d.log.Warn("a receiver has been removed; its unsent messages are kept in case it is put back",
					"receiver", name, "incidents", waiting, "for", notifiers.AbsenceLimit)
			}
			outbox.SetNotifier(nil)
			d.absentSince[name] = time.Now()
		}
	}
	for name, notifier := range receivers {
		delete(d.absentSince, name)
		if outbox := d.outboxes[name]; outbox != nil {
			outbox.SetNotifier(notifier)
		} else {
			d.addOutbox(name, notifier)
		}
	}
}

func (d *Dispatcher) isAbsent(receiver string) bool { return !d.absentSince[receiver].IsZero() }

// forgetAbsentReceivers frees all that is kept for the receivers that have been absent for too long.
func (d *Dispatcher) forgetAbsentReceivers(now time.Time) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for name, since := range d.absentSince {
		if now.Sub(since) < notifiers.AbsenceLimit {
			continue
		}
		outbox := d.outboxes[name]
		delete(d.outboxes, name)
		delete(d.absentSince, name)
		outbox.Discard(errRemoved)
		d.workers.Go(func() { drain(outbox) })

		notes := d.Notes(name)
		for key := range notes.All() {
			notes.Set(key, nil)
		}
	}
}

// Receivers returns the delivery counts of each receiver in the config, by its name.
func (d *Dispatcher) Receivers() map[string]notifiers.OutboxStats {
	d.mu.Lock()
	defer d.mu.Unlock()
	stats := map[string]notifiers.OutboxStats{}
	for name, outbox := range d.outboxes {
		if !d.isAbsent(name) {
			stats[name] = outbox.Stats()
		}
	}
	return stats
}

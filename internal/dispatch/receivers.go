package dispatch

import (
	"maps"
	"time"

	"lagwatch/notifiers"
	"lagwatch/notifiers/incident"
	"lagwatch/notifiers/outbox"
)

// A receiver that has left the config keeps its outbox, so that its pages can be closed. After a restart it can no longer be
// reached, since no secret is stored, unless another has its address. Its closings then wait in case it is put back.

// A receiver is one that is in the config, or has been.
type receiver struct {
	*outbox.Outbox
	reach     notifiers.Receiver
	removedAt time.Time // zero while it is in the config
}

func (d *Dispatcher) setReceiver(name string, reach notifiers.Receiver, isRemoved bool) {
	r := d.outboxes[name]
	if r == nil {
		r = &receiver{Outbox: outbox.New(notifiers.Receiver{}, source{d, name}, d.log)}
		d.outboxes[name] = r
	}
	if isRemoved {
		reach.Refresh = nil // its notes may be those of the address that has taken its place
	}
	r.reach = reach
	r.SetReceiver(reach)
	if !isRemoved {
		r.removedAt = time.Time{}
	} else if r.removedAt.IsZero() {
		r.removedAt = time.Now()
	}
}

func (d *Dispatcher) setReceivers(configured map[string]notifiers.Receiver) {
	for name, r := range maps.Clone(d.outboxes) {
		switch next, stays := configured[name]; {
		case !stays:
			d.setReceiver(name, r.reach, true)
		case next.Address != r.reach.Address && r.reach.Notifier != nil:
			d.setReceiver(incident.Former(name, r.reach.Address), r.reach, true)
		}
	}
	for name, reach := range configured {
		d.setReceiver(name, reach, false)
	}
	for name := range d.notes.receivers() {
		if d.outboxes[name] == nil { // so that its notes are forgotten in time
			d.setReceiver(name, notifiers.Receiver{}, true)
		}
	}
}

// outboxOf adds one for a receiver that this process has never had in its config.
func (d *Dispatcher) outboxOf(b incident.Behind) *receiver {
	if r := d.outboxes[b.Receiver]; r == nil || (r.reach.Notifier == nil && !r.removedAt.IsZero()) {
		var reach notifiers.Receiver
		for _, other := range d.outboxes {
			if b.Address != "" && other.reach.Address == b.Address {
				reach = other.reach
			}
		}
		if r == nil || reach.Notifier != nil {
			d.setReceiver(b.Receiver, reach, true)
		}
	}
	return d.outboxes[b.Receiver]
}

// forgetRemovedReceivers frees all that is kept for those that left long ago, and have no page left to close.
func (d *Dispatcher) forgetRemovedReceivers(now time.Time) {
	for name, r := range d.allOutboxes() {
		d.mu.Lock()
		isNeeded := r.removedAt.IsZero() || now.Sub(r.removedAt) < incident.AbsenceLimit
		d.mu.Unlock()
		if !isNeeded {
			d.withBooks(func(_ string, b *incident.Book) { isNeeded = isNeeded || b.Awaits(name) })
		}
		d.mu.Lock()
		if !isNeeded && !r.removedAt.IsZero() {
			delete(d.outboxes, name)
			d.workers.Go(func() { drain(r.Outbox) })
			notes := d.Notes(name)
			for key := range notes.All() {
				notes.Set(key, nil)
			}
		}
		d.mu.Unlock()
	}
}

func (d *Dispatcher) allOutboxes() map[string]*receiver {
	d.mu.Lock()
	defer d.mu.Unlock()
	return maps.Clone(d.outboxes)
}

// Receivers returns the state and the delivery counts of each receiver in the config, by its name.
func (d *Dispatcher) Receivers() map[string]outbox.Stats {
	d.mu.Lock()
	defer d.mu.Unlock()
	stats := map[string]outbox.Stats{}
	for name, r := range d.outboxes {
		if r.removedAt.IsZero() {
			stats[name] = r.Stats()
		}
	}
	return stats
}

// A source gives one receiver's outbox its messages.
type source struct {
	*Dispatcher
	receiver string
}

func (s source) Draft(subject notifiers.Subject, address string) *outbox.Draft {
	desk := s.deskOf(subject.Cluster)
	var draft *incident.Draft
	if desk != nil {
		desk.Use(func(b *incident.Book) { draft = b.Draft(subject.Group, s.receiver, address) })
	}
	if draft == nil {
		return nil
	}
	return &outbox.Draft{
		Message: draft.Message,
		IsWanted: func() (isWanted bool) {
			desk.Use(func(b *incident.Book) { isWanted = b.IsWanted(draft) })
			return isWanted
		},
		Postpone: func(err error) { desk.Use(func(b *incident.Book) { b.Postpone(draft, time.Now().UTC(), err) }) },
		Finish: func(err error) {
			s.log.Info("notified", "receiver", draft.Receiver, "cluster", draft.Cluster, "group", draft.Group, "reason", draft.Reason, "incident", draft.Incident())
			s.deliveries.add(draft.Message, err)
			desk.Use(func(b *incident.Book) { b.Finish(draft, time.Now().UTC(), err) })
		},
	}
}

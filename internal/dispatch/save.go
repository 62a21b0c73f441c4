package dispatch

import (
	"maps"

	"lagwatch/engine"
	"lagwatch/internal/pipeline"
	"lagwatch/internal/storage/store"
	"lagwatch/notifiers/incident"
)

// save stores what has changed in a loop or its book, and tells the outboxes who is behind. It does not wait.
func (d *Dispatcher) save(c pipeline.Changes) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.archive.add(c)
	changes := store.Changes{}
	for _, r := range c.Records {
		changes[store.Key{Kind: store.KindGroup, Cluster: c.Cluster, Group: r.Key}] = r.Alerts
		changes[store.Key{Kind: store.KindIncident, Cluster: c.Cluster, Group: r.Key}] = r.Story
	}
	for group, habit := range c.Habits {
		changes[store.Key{Kind: store.KindHabit, Cluster: c.Cluster, Group: group}] = habit
	}
	d.notes.move(c.Moves, changes)
	d.write(changes)

	for _, id := range c.CaughtUp {
		d.caughtUp[id] = true
	}
	for _, b := range c.Behind {
		if b.Urgency != 0 || d.outboxes[b.Receiver] != nil {
			d.outboxOf(b).SetBehind(b.Subject, b.Urgency)
		}
	}
}

// write gives each store its part of some changes at once, so that those of one group are saved together.
func (d *Dispatcher) write(changes store.Changes) {
	parts := map[*store.Store]store.Changes{}
	for key, value := range changes {
		s := d.storeOf(key.Cluster, key.Group)
		if parts[s] == nil {
			parts[s] = store.Changes{}
		}
		parts[s][key] = value
	}
	for s, part := range parts {
		s.Write(part, nil)
	}
}

// publish changes the settings of every book. Each loop also runs reload, which may be nil, before the same step.
// The caller holds d.mu.
func (d *Dispatcher) publish(change func(*incident.Settings), reload func(*engine.Engine)) {
	settings := new(*d.settings)
	change(settings)
	d.settings = settings
	for _, loop := range d.loops {
		loop.Update(func(e *engine.Engine, b *incident.Book) {
			b.Configure(settings)
			if reload != nil {
				reload(e)
			}
		})
	}
}

// deskOf gives nil for a cluster that has none. The caller must not hold d.mu.
func (d *Dispatcher) deskOf(cluster string) *pipeline.Desk {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.desks[cluster]
}

// withBook uses the book of a cluster, if there is one. The caller must not hold d.mu.
func (d *Dispatcher) withBook(cluster string, use func(*incident.Book)) {
	if desk := d.deskOf(cluster); desk != nil {
		desk.Use(use)
	}
}

// withBooks uses each book in turn. The caller must not hold d.mu.
func (d *Dispatcher) withBooks(use func(cluster string, b *incident.Book)) {
	d.mu.Lock()
	desks := maps.Clone(d.desks)
	d.mu.Unlock()
	for cluster, desk := range desks {
		desk.Use(func(b *incident.Book) { use(cluster, b) })
	}
}

package incident

import (
	"maps"
	"slices"
	"strings"
	"time"

	"lagwatch/engine/alerting"
	"lagwatch/notifiers"
	"lagwatch/rules"
)

// A page is closed where it was opened, whatever has become of its receiver.
//
//   - One that has been renamed has the same address. Its cursors move to the new name, and keep their keys.
//   - One that has been removed gets only the closings.
//   - One that a reload has given another address is both: the old address gets the closings, and the new one is told afresh.
//     A process that has never had the old address takes the new one to lead to the same place.

// AbsenceLimit is how long a closing waits for a receiver that has been removed and cannot be reached.
const AbsenceLimit = 24 * time.Hour

// Former names a receiver at an address that it no longer has. No name from a config has a line break.
func Former(receiver, address string) string { return receiver + "\n" + address }

func nameOf(receiver string) string {
	name, _, _ := strings.Cut(receiver, "\n")
	return name
}

// A Move says that a receiver has been renamed, so that its notes about a subject must move too.
type Move struct {
	notifiers.Subject
	From, To string
}

// followReceivers moves an incident's cursors to where their receivers are now.
func (b *Book) followReceivers(in *incident) {
	traits := b.settings.Traits
	for _, name := range slices.Sorted(maps.Keys(in.cursors)) {
		c := in.cursors[name]
		if c.Address == "" { // it was stored before addresses were
			c.Address = traits[name].Address
		}
		if c.Address == "" || (b.configured[name] && c.Address == traits[name].Address) {
			continue
		}

		isSuccessor := func(other string) bool { return traits[other].Address == c.Address && in.cursors[other] == nil }
		if i := slices.IndexFunc(b.settings.Routing.Receivers, isSuccessor); i >= 0 {
			to := b.settings.Routing.Receivers[i]
			b.move(in, name, to)
			b.changes.Moves = append(b.changes.Moves, Move{b.keyOf(in, name).Subject, name, to})
		} else if former := Former(name, c.Address); b.configured[name] && b.settings.Reachable[former] {
			b.move(in, name, former)
			in.cursors[name] = c.toldAfresh(traits[name].Address)
		} else if b.configured[name] {
			c.Address = traits[name].Address
			b.unsaved[in] = true
		}
	}
}

func (b *Book) move(in *incident, from, to string) {
	b.changes.Behind = append(b.changes.Behind, Behind{IncidentKey: b.keyOf(in, from)})
	c := in.cursors[from]
	delete(in.cursors, from)
	if older := in.cursors[to]; older != nil { // the address has been left twice
		for fingerprint := range older.Firing {
			c.doubt(fingerprint)
		}
		for fingerprint, a := range older.Resolved {
			put(&c.Resolved, fingerprint, a)
		}
	}
	in.cursors[to] = c
	b.unsaved[in] = true
}

// toldAfresh gives the cursor of an address that may lead to the same place, as when a secret has been replaced.
func (c *cursor) toldAfresh(address string) *cursor {
	fresh := &cursor{
		Resolved: maps.Clone(c.Resolved), ResolvedAt: c.ResolvedAt, Address: address, Key: c.Key,
		Incident: c.Incident, Since: c.Since, Onset: c.Onset, DueAt: c.DueAt, DeliveredAt: c.DeliveredAt, InStorm: c.InStorm, MostGroups: c.MostGroups,
	}
	for fingerprint := range c.Firing {
		fresh.doubt(fingerprint)
	}
	return fresh
}

// Awaits reports whether a receiver may still need a message.
func (b *Book) Awaits(receiver string) bool {
	for _, in := range b.incidents {
		if in.cursors[receiver] != nil {
			return true
		}
	}
	return false
}

// closeUnseen closes the page that a run whose state has been lost may have opened for a group.
func (b *Book) closeUnseen(group string, own map[string]string) {
	labels := map[string]string{"alertname": "ConsumerStalled", "severity": rules.Critical.String(), "cluster": b.engine.Cluster.Name, "group": group}
	maps.Copy(labels, own)
	a := alerting.Alert{
		Fingerprint: alerting.Fingerprint(labels), State: alerting.StateResolved, Severity: rules.Critical, Labels: labels,
		Annotations: map[string]string{"summary": group + " has caught up", "resolution": string(alerting.Recovered)},
		ActiveAt:    b.now, FiredAt: b.now, ResolvedAt: b.now,
	}
	for _, d := range b.settings.Routing.Destinations(labels) {
		traits := b.settings.Traits[d.Receiver]
		if !traits.IgnoresStrayResolves {
			continue
		}
		in := b.ensure(group)
		if in.severity() <= rules.Info && !b.closed.Contains(b.keyOf(in, d.Receiver)) {
			if in.cursors[d.Receiver] == nil {
				in.cursors[d.Receiver] = &cursor{Address: traits.Address, Since: b.now}
			}
			put(&in.cursors[d.Receiver].Resolved, a.Fingerprint, a)
		}
		b.review(in)
	}
}

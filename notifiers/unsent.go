package notifiers

import (
	"slices"

	"lagwatch/engine"
)

// enqueue lets newer state replace unsent state, except that a closing never replaces an
// opening: an incident that came and went while the receiver was down is still told.
// So a queue holds at most two messages.
func enqueue(queue []Message, messages ...Message) []Message {
	queue = slices.Clone(queue)
	for _, m := range messages {
		for len(queue) > 0 && (m.Firing() || queue[len(queue)-1].Reason != Opened) {
			queue, m = queue[:len(queue)-1], supersede(queue[len(queue)-1], m)
		}
		queue = append(queue, m)
	}
	return queue
}

// supersede keeps, of an unsent message, the resolves that the newer one does not repeat. It
// leaves out those of alerts that the receiver has not heard of.
func supersede(older, newer Message) Message {
	listed, unheard := map[string]bool{}, map[string]bool{}
	for _, a := range newer.Alerts {
		listed[a.Fingerprint] = true
	}
	for _, fingerprint := range older.fresh {
		unheard[fingerprint] = true
	}
	alerts := slices.Clone(newer.Alerts)
	newer.fresh = slices.Clone(newer.fresh)
	for _, a := range older.Alerts {
		if !listed[a.Fingerprint] && !isFiring(a) {
			alerts = append(alerts, a)
		} else if !isFiring(a) { // it is back, and the receiver thinks that it never left
			newer.fresh = slices.DeleteFunc(newer.fresh, func(fingerprint string) bool { return fingerprint == a.Fingerprint })
		}
	}
	newer.Alerts = slices.DeleteFunc(alerts, func(a engine.Alert) bool { return !isFiring(a) && unheard[a.Fingerprint] })
	newer.fresh = append(newer.fresh, slices.DeleteFunc(slices.Clone(older.fresh), func(fingerprint string) bool {
		return !slices.ContainsFunc(newer.Alerts, func(a engine.Alert) bool { return a.Fingerprint == fingerprint })
	})...)
	sortAlerts(newer.Alerts)
	if newer.Firing() && newer.Reason != Opened && (older.Reason == Opened || older.Reason == Escalated) {
		newer.Reason = older.Reason
	}
	newer.merged = true
	return newer
}

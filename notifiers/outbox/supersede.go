package outbox

import (
	"slices"

	"lagwatch/engine/alerting"
	"lagwatch/notifiers"
)

// enqueue adds messages to an incident's unsent ones. A newer message replaces an older one, except that a
// closing never replaces an opening: the receiver still learns of an incident that came and went while it was
// down, unless it was silenced. A queue therefore holds at most two messages.
func enqueue(queue []queued, messages ...queued) []queued {
	queue = slices.Clone(queue)
	for _, m := range messages {
		for len(queue) > 0 {
			last := queue[len(queue)-1]
			if last.Reason == notifiers.Opened && !last.silenced && !m.Firing() {
				break
			}
			queue = queue[:len(queue)-1]
			m = supersede(last, m)
		}
		queue = append(queue, m)
	}
	return queue
}

// supersede merges an unsent message into the newer one that replaces it.
func supersede(older, newer queued) queued {
	inNewer := map[string]bool{}
	for _, a := range newer.Alerts {
		inNewer[a.Fingerprint] = true
	}
	neverSent := map[string]bool{}
	for _, fingerprint := range older.NewAlerts {
		neverSent[fingerprint] = true
	}

	wasNews := map[string]bool{}
	for _, m := range []queued{older, newer} {
		for _, a := range m.Alerts {
			wasNews[a.Fingerprint] = wasNews[a.Fingerprint] || m.IsNews(a)
		}
	}

	// Keep the resolves that only the older message has.
	alerts := slices.Clone(newer.Alerts)
	newAlerts := slices.Clone(newer.NewAlerts)
	for _, a := range older.Alerts {
		switch {
		case notifiers.IsFiring(a):
		case inNewer[a.Fingerprint]: // the alert fired again, so for the receiver it never stopped and is not new
			newAlerts = slices.DeleteFunc(newAlerts, func(other string) bool { return other == a.Fingerprint })
		default:
			alerts = append(alerts, a)
		}
	}

	// Drop the resolves of alerts that the receiver never saw fire. Those that still fire are still new to it.
	alerts = slices.DeleteFunc(alerts, func(a alerting.Alert) bool { return !notifiers.IsFiring(a) && neverSent[a.Fingerprint] })
	for _, fingerprint := range older.NewAlerts {
		if slices.ContainsFunc(alerts, func(a alerting.Alert) bool { return a.Fingerprint == fingerprint }) {
			newAlerts = append(newAlerts, fingerprint)
		}
	}

	notifiers.SortAlerts(alerts)
	newer.Alerts = alerts
	newer.NewAlerts = newAlerts
	if older.OpensOrEscalates() && newer.Firing() && newer.Reason != notifiers.Opened {
		newer.Reason = older.Reason
	}
	newer.News = nil
	for _, a := range alerts {
		if newer.Reason != notifiers.Opened && notifiers.IsFiring(a) && wasNews[a.Fingerprint] {
			newer.News = append(newer.News, a.Fingerprint)
		}
	}
	newer.merged = true
	return newer
}

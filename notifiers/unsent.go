package notifiers

import "slices"

// enqueue lets newer state replace unsent state, except that a closing never replaces an
// opening: an incident that came and went while the receiver was down is still told.
// So a queue holds at most two messages.
func enqueue(queue []Message, messages ...Message) []Message {
	for _, m := range messages {
		for len(queue) > 0 && (m.Firing() || queue[len(queue)-1].Reason != Opened) {
			queue, m = queue[:len(queue)-1], supersede(queue[len(queue)-1], m)
		}
		queue = append(queue, m)
	}
	return queue
}

// supersede keeps, of an unsent message, the resolves that the newer one does not repeat.
func supersede(older, newer Message) Message {
	listed := map[string]bool{}
	for _, a := range newer.Alerts {
		listed[a.Fingerprint] = true
	}
	newer.Alerts = slices.Clone(newer.Alerts)
	for _, a := range older.Alerts {
		if !isFiring(a) && !listed[a.Fingerprint] {
			newer.Alerts = append(newer.Alerts, a)
		}
	}
	sortAlerts(newer.Alerts)
	if newer.Firing() && newer.Reason != Opened && (older.Reason == Opened || older.Reason == Escalated) {
		newer.Reason = older.Reason
	}
	return newer
}

// toldAlerts holds, for each open incident, the fingerprints that its receiver may have
// heard of. An attempt counts, since one that times out may still have arrived.
type toldAlerts map[incidentKey]map[string]bool

// attempt gives m without the resolves of alerts that fired only in superseded messages.
func (t toldAlerts) attempt(key incidentKey, m Message) Message {
	if t[key] == nil {
		t[key] = map[string]bool{}
	}
	all := m.Alerts
	m.Alerts = nil
	for _, a := range all {
		if isFiring(a) {
			t[key][a.Fingerprint] = true
		}
		if t[key][a.Fingerprint] {
			m.Alerts = append(m.Alerts, a)
		}
	}
	return m
}

// settle forgets the alerts whose resolve will not be attempted again.
func (t toldAlerts) settle(key incidentKey, m Message) {
	for _, a := range m.Alerts {
		if !isFiring(a) {
			delete(t[key], a.Fingerprint)
		}
	}
	if !m.Firing() {
		delete(t, key)
	}
}

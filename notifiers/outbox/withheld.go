package outbox

import (
	"slices"
	"time"

	"lagwatch/engine/alerting"
	"lagwatch/notifiers"
	"lagwatch/notifiers/silence"
)

// A silence also stops the messages that were already waiting when it began. They stay in their queues, because the
// policy counts them as sent, and go out if their alerts still fire when the silence ends.

// settleDelay is how long messages that were held back wait once their silence has ended, or their receiver is back.
// It lets the policy's newer messages arrive first, and replace them.
const settleDelay = 5 * time.Second

// SetSilences replaces the silences, which hold back the waiting messages about the alerts that they match.
func (o *Outbox) SetSilences(silences []silence.Silence) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.silences = silences
	for _, q := range o.queues {
		o.requeue(q, nil, q.messages...)
		if q.withheld && q.retry.Stop() {
			o.retryIn(q, settleDelay)
		}
	}
}

// silencedUntil gives the end of a silence that mutes a firing alert now, or the zero time.
func (o *Outbox) silencedUntil(a alerting.Alert) time.Time {
	if !notifiers.IsFiring(a) {
		return time.Time{}
	}
	return o.silences.MutedUntil(a.Labels, time.Now())
}

func (o *Outbox) isSilenced(a alerting.Alert) bool { return !o.silencedUntil(a).IsZero() }

// isMuted reports whether a silence keeps a message from being sent as it is.
func (o *Outbox) isMuted(m queued) bool {
	audible, rest := o.splitBySilence(m)
	return audible == nil || rest != nil
}

// splitBySilence gives the message that may be sent now, and the one that must wait. Either may be nil.
// As in the policy's messages, a silenced alert that the receiver already knows of is listed beside other news.
func (o *Outbox) splitBySilence(m queued) (audible, rest *queued) {
	if !slices.ContainsFunc(m.Alerts, o.isSilenced) {
		return &m, nil
	}
	isWithheld := func(a alerting.Alert) bool { return m.IsNews(a) && o.isSilenced(a) }
	withholds := slices.ContainsFunc(m.Alerts, isWithheld)
	now := m
	now.Alerts = slices.DeleteFunc(slices.Clone(m.Alerts), isWithheld)

	isWorthSending := func(a alerting.Alert) bool {
		return !notifiers.IsFiring(a) || (!o.isSilenced(a) && (m.IsNews(a) || !withholds))
	}
	switch {
	case !now.Firing() || !slices.ContainsFunc(now.Alerts, isWorthSending):
		return nil, &m
	case !withholds:
		return &m, nil
	}

	later := m
	later.Alerts = slices.DeleteFunc(slices.Clone(m.Alerts), func(a alerting.Alert) bool { return !notifiers.IsFiring(a) })
	later.At = m.At.Add(time.Millisecond) // so that it has an id of its own
	later.Reason = notifiers.AlertsJoined
	later.merged = true
	later.News = nil
	for _, a := range m.Alerts {
		if isWithheld(a) {
			later.News = append(later.News, a.Fingerprint)
		}
	}
	later.NewAlerts = slices.DeleteFunc(slices.Clone(m.NewAlerts), func(f string) bool { return !slices.Contains(later.News, f) })
	if m.Alerts[0].Severity > now.Alerts[0].Severity {
		later.Reason = notifiers.Escalated
		if now.Reason == notifiers.Escalated {
			now.Reason = notifiers.AlertsJoined
		}
	}
	return &now, &later
}

// withhold makes a queue wait until the first of the silences on its next message has ended.
func (o *Outbox) withhold(q *incidentQueue) {
	var until time.Time
	for _, a := range q.messages[0].Alerts {
		until = notifiers.Earliest(until, o.silencedUntil(a))
	}
	o.shelve(q, max(0, time.Until(until))+settleDelay)
}

// shelve makes a queue wait for something other than its receiver. Close does not wait for such a queue.
func (o *Outbox) shelve(q *incidentQueue, wait time.Duration) {
	if o.closing {
		o.remove(q)
		return
	}
	o.setWithheld(q, true)
	o.retryIn(q, wait)
}

func (o *Outbox) setWithheld(q *incidentQueue, withheld bool) {
	switch {
	case withheld && !q.withheld:
		o.withheld++
	case q.withheld && !withheld:
		o.withheld--
	}
	q.withheld = withheld
}

package notifiers

import (
	"slices"
	"time"

	"lagwatch/engine"
	"lagwatch/rules"
)

// An Unsent is a message that an outbox has yet to deliver.
type Unsent struct {
	Message
	Why     string // in words
	Failing bool   // it waits because its receiver has failed
}

// Unsent lists the waiting messages of at most so many incidents, for which wanted returns true.
func (o *Outbox) Unsent(limit int, wanted func(cluster, group string) bool) (unsent []Unsent) {
	o.mu.Lock()
	defer o.mu.Unlock()
	var keys []groupKey
	for key := range o.queues {
		if wanted(key.cluster, key.group) {
			keys = append(keys, key)
		}
	}
	slices.SortFunc(keys, groupKey.compare)

	for _, key := range keys[:min(len(keys), limit)] {
		q := o.queues[key]
		why, failing := o.whyUnsent(q)
		for _, m := range slices.Concat(q.messagesInFlight(), q.messages) {
			if len(m.Alerts) > 0 {
				unsent = append(unsent, Unsent{Message: m, Why: why, Failing: failing})
			}
		}
	}
	return unsent
}

func (q *incidentQueue) messagesInFlight() []Message {
	if q.attempt == nil {
		return nil
	}
	i := slices.IndexFunc(q.attempt.parts, func(p attemptPart) bool { return p.queue == q })
	return q.attempt.parts[i].taken
}

func (o *Outbox) whyUnsent(q *incidentQueue) (why string, failing bool) {
	switch {
	case o.notifier == nil:
		return "the receiver is no longer in the config", true
	case q.withheld:
		return "a silence holds it back", false
	case q.lastError != "":
		return q.lastError, true
	case q.attempt != nil:
		return "it is being sent", false
	case !o.journal.Holds(q.key.cluster, q.key.group):
		return "this replica is out of touch with the others, and may not send", true
	case time.Now().Before(o.pausedUntil) && o.stats.LastError != "":
		return "the receiver has asked for a pause: " + o.stats.LastError, true
	case slices.Contains(o.storm.held, q):
		return "many incidents have opened, so it waits for the next digest", false
	default:
		return "it waits behind other messages", false
	}
}

// Notified gives the receivers for which the policy has decided on a message that has an alert as firing, each with
// the time of its last such message. That message may not have been delivered.
func (p *Policy) Notified(a engine.Alert) map[string]time.Time {
	sentAt := map[string]time.Time{}
	if g := p.groups[groupKey{a.Cluster(), a.Incident()}]; g != nil {
		for receiver, in := range g.incidents {
			if in.Notified[a.Fingerprint] {
				sentAt[receiver] = in.SentAt
			}
		}
	}
	return sentAt
}

// A Stuck is a page that one receiver has failed to take.
type Stuck struct{ Receiver, Cluster, Group string }

// Stuck lists the incidents with a warning or critical alert that the receiver has yet to hear of, if an attempt to tell
// it has failed, or if they have waited since before some time. It is of use only for a receiver that is failing.
func (o *Outbox) Stuck(before time.Time) (stuck []Stuck) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, q := range o.queues {
		messages := slices.Concat(q.messagesInFlight(), q.messages)
		if q.withheld || len(messages) == 0 {
			continue
		}
		m := messages[len(messages)-1]
		pages := slices.ContainsFunc(m.Alerts, func(a engine.Alert) bool { return a.Severity > rules.Info && m.isNews(a) })
		if pages && (q.lastError != "" || m.At.Before(before)) {
			stuck = append(stuck, Stuck{m.Receiver, m.Cluster, m.Group})
		}
	}
	return stuck
}

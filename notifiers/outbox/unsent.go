package outbox

import (
	"slices"
	"time"

	"lagwatch/engine/alerting"
	"lagwatch/notifiers"
	"lagwatch/rules"
)

// An Unsent is a message that an outbox has yet to deliver.
type Unsent struct {
	notifiers.Message
	Why     string // in words
	Failing bool   // it waits because its receiver has failed
}

// Unsent lists the waiting messages of at most so many incidents, for which wanted returns true.
func (o *Outbox) Unsent(limit int, wanted func(notifiers.Subject) bool) (unsent []Unsent) {
	o.mu.Lock()
	defer o.mu.Unlock()
	var keys []notifiers.Subject
	for key := range o.queues {
		if wanted(key) {
			keys = append(keys, key)
		}
	}
	slices.SortFunc(keys, notifiers.Subject.Compare)

	for _, key := range keys[:min(len(keys), limit)] {
		q := o.queues[key]
		why, failing := o.whyUnsent(q)
		for _, m := range slices.Concat(q.messagesInFlight(), q.messages) {
			if len(m.Alerts) > 0 {
				unsent = append(unsent, Unsent{Message: m.Message, Why: why, Failing: failing})
			}
		}
	}
	return unsent
}

func (q *incidentQueue) messagesInFlight() []queued {
	if q.attempt == nil {
		return nil
	}
	i := slices.IndexFunc(q.attempt.parts, func(p attemptPart) bool { return p.queue == q })
	return q.attempt.parts[i].taken
}

func (o *Outbox) whyUnsent(q *incidentQueue) (why string, failing bool) {
	switch {
	case o.receiver.Notifier == nil:
		return "the receiver is no longer in the config", true
	case q.withheld:
		return "a silence holds it back", false
	case q.lastError != "":
		return q.lastError, true
	case q.attempt != nil:
		return "it is being sent", false
	case !o.journal.Holds(q.key.Cluster, q.key.Group):
		return "this replica is out of touch with the others, and may not send", true
	case time.Now().Before(o.pausedUntil) && o.stats.LastError != "":
		return "the receiver has asked for a pause: " + o.stats.LastError, true
	case slices.Contains(o.storm.held, q):
		return "many incidents have opened, so it waits for the next digest", false
	default:
		return "it waits behind other messages", false
	}
}

// Stuck lists the incidents with a warning or critical alert that the receiver has yet to hear of, if an attempt to tell
// it has failed, or if they have waited since before some time. It is of use only for a receiver that is failing.
func (o *Outbox) Stuck(before time.Time) (stuck []notifiers.IncidentKey) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, q := range o.queues {
		messages := slices.Concat(q.messagesInFlight(), q.messages)
		if q.withheld || len(messages) == 0 {
			continue
		}
		m := messages[len(messages)-1]
		pages := slices.ContainsFunc(m.Alerts, func(a alerting.Alert) bool { return a.Severity > rules.Info && m.IsNews(a) })
		if pages && (q.lastError != "" || m.At.Before(before)) {
			stuck = append(stuck, m.IncidentKey())
		}
	}
	return stuck
}

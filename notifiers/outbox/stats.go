package outbox

import (
	"errors"
	"maps"
	"net/http"
	"slices"
	"time"

	"lagwatch/notifiers"
)

// Stats counts what became of an outbox's messages, and says whether its receiver works.
type Stats struct {
	Sent     int64 `json:"sent"`
	Retried  int64 `json:"retried"`  // attempts that failed, and will be made again
	Rejected int64 `json:"rejected"` // times that the receiver refused a message, or some of its recipients
	Dropped  int64 `json:"dropped"`  // always 0, since the backlog is no longer than the incidents are many
	Waiting  int   `json:"waiting"`  // incidents on which the receiver is behind

	State     State  `json:"state"`
	StateText string `json:"state_text"` // one sentence, without a time

	// These are zero unless it is failing.
	FailingSince time.Time `json:"failing_since,omitzero"`
	LastError    string    `json:"last_error"`
	Refused      bool      `json:"refused"` // LastError will not go away by itself
}

// recordAttempt logs an attempt and updates the stats. It returns the least time to wait before the next attempt.
func (o *Outbox) recordAttempt(m notifiers.Message, err error) (wait time.Duration) {
	log := o.log.With("receiver", m.Receiver, "group", m.Group, "reason", m.Reason)
	o.verdict.record(err)
	if err == nil {
		log.Debug("sent")
		return 0
	}

	class := notifiers.ClassOf(err)
	if class == notifiers.PartlyDelivered {
		log.Error("a message has not reached all its recipients", "error", err)
		return 0
	}

	o.stats.Retried++
	if pause := pauseAskedBy(err); pause > 0 {
		o.pausedUntil = time.Now().Add(pause)
	}
	switch class {
	case notifiers.NeedsOperator:
		log.Error("cannot send until the receiver is mended", "error", err)
		return operatorRetry
	case notifiers.Rejected:
		o.stats.Rejected++
		log.Error("the receiver refuses a message in every form, and it will be tried again", "error", err)
	default:
		log.Warn("cannot send yet", "error", err)
	}
	return 0
}

// pauseAskedBy is 0 unless an error says that the whole receiver is busy.
func pauseAskedBy(err error) time.Duration {
	response, isResponse := errors.AsType[*notifiers.Error](err)
	switch {
	case isResponse && response.RetryAfter > 0:
		return min(response.RetryAfter, notifiers.LongestPause)
	case isResponse && response.Status == http.StatusTooManyRequests:
		return firstRetry
	default:
		return 0
	}
}

// An Unsent says why a receiver is still behind on an incident.
type Unsent struct {
	Why     string // in words
	Failing bool   // it waits because its receiver has failed
}

// Unsent gives at most so many of the incidents that wait.
func (o *Outbox) Unsent(limit int) map[notifiers.Subject]Unsent {
	o.mu.Lock()
	defer o.mu.Unlock()
	subjects := slices.SortedFunc(maps.Keys(o.backlog), notifiers.Subject.Compare)
	unsent := map[notifiers.Subject]Unsent{}
	for _, s := range subjects[:min(len(subjects), limit)] {
		unsent[s] = o.whyUnsent(o.backlog[s])
	}
	return unsent
}

// Why is Unsent for one incident.
func (o *Outbox) Why(s notifiers.Subject) (unsent Unsent, waits bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if e := o.backlog[s]; e != nil {
		return o.whyUnsent(e), true
	}
	return unsent, false
}

func (o *Outbox) whyUnsent(e *entry) Unsent {
	switch {
	case o.receiver.Notifier == nil:
		return Unsent{"the receiver is no longer in the config", true}
	case e.lastError != "":
		return Unsent{e.lastError, true}
	case e.attempt != nil:
		return Unsent{"it is being sent", false}
	case !o.source.Holds(e.Cluster, e.Group):
		return Unsent{"this replica is out of touch with the others, and may not send", true}
	case time.Now().Before(o.pausedUntil) && o.verdict.lastError != "":
		return Unsent{"the receiver has asked for a pause: " + o.verdict.lastError, true}
	default:
		return Unsent{"it waits behind other messages", false}
	}
}

// Stuck lists the incidents with a warning or critical alert that the receiver has yet to hear of, if an attempt to tell
// it has failed, or if they have waited since before some time. It is of use only for a receiver that is failing.
func (o *Outbox) Stuck(before time.Time) (stuck []notifiers.Subject) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for s, e := range o.backlog {
		if e.urgency.Wakes() && (e.lastError != "" || e.since.Before(before)) {
			stuck = append(stuck, s)
		}
	}
	return stuck
}

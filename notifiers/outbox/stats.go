package outbox

import (
	"cmp"
	"errors"
	"time"

	"lagwatch/notifiers"
)

// hangsAfter is how long a receiver may take over one message before it counts as failing. Only mail is waited for so long.
const hangsAfter = 30 * time.Second

// Stats counts what became of an outbox's messages.
type Stats struct {
	Sent     int64 `json:"sent"`
	Retried  int64 `json:"retried"`  // attempts that failed, and will be made again
	Rejected int64 `json:"rejected"` // times that the receiver refused a message, or some of its recipients
	Dropped  int64 `json:"dropped"`  // messages of incidents that came and went while the outbox was crowded
	Waiting  int   `json:"waiting"`  // incidents with unsent messages that are not silenced

	FailingSince time.Time `json:"failing_since,omitzero"` // zero if the last attempt succeeded, and no refused message waits
	LastError    string    `json:"last_error"`             // empty unless it is failing
	Refused      bool      `json:"refused"`                // LastError will not go away by itself
}

// recordAttempt logs an attempt and updates the stats. It returns the least time to wait before the next attempt.
func (o *Outbox) recordAttempt(m notifiers.Message, err error) (wait time.Duration) {
	log := o.log.With("receiver", m.Receiver, "group", m.Group, "reason", m.Reason)
	if err == nil {
		o.stats.FailingSince = time.Time{}
		o.stats.LastError = ""
		o.stats.Refused = false
		log.Debug("sent")
		return 0
	}

	class := notifiers.ClassOf(err)
	o.stats.FailingSince = cmp.Or(o.stats.FailingSince, time.Now().UTC())
	o.stats.LastError = err.Error()
	o.stats.Refused = class != notifiers.Transient
	if class == notifiers.PartlyDelivered {
		log.Error("a message has not reached all its recipients", "error", err)
		return 0
	}

	o.stats.Retried++
	if response, is := errors.AsType[*notifiers.Error](err); is && response.RetryAfter > 0 {
		wait = min(response.RetryAfter, notifiers.LongestPause)
		o.pausedUntil = time.Now().Add(wait)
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
	return wait
}

// Stats returns the outbox's counters. It may be called from any goroutine.
func (o *Outbox) Stats() Stats {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.stats.Waiting = len(o.queues) - o.withheld
	// A failure that could pass is over once nothing is left to try, as when its messages have gone to another replica.
	if o.stats.Waiting == 0 && !o.stats.Refused && !o.refreshFails {
		o.stats.FailingSince = time.Time{}
		o.stats.LastError = ""
	}

	// A receiver that takes other messages is still failing for the one that it refuses, or hangs on.
	stats := o.stats
	for _, q := range o.queues {
		switch {
		case q.withheld:
		case !q.refusedAt.IsZero():
			stats.FailingSince = notifiers.Earliest(stats.FailingSince, q.refusedAt)
			stats.LastError = q.lastError
			stats.Refused = true
		case q.attempt.hangs():
			stats.FailingSince = notifiers.Earliest(stats.FailingSince, q.attempt.leftAt)
			stats.LastError = cmp.Or(stats.LastError, "it has not answered yet")
		}
	}
	return stats
}

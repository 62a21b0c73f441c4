package outbox

import (
	"cmp"
	"time"

	"lagwatch/internal/text/human"
	"lagwatch/notifiers"
)

const (
	// hangsAfter is how long a receiver may take over one message before it counts as failing. Only mail is waited for so long.
	hangsAfter = 30 * time.Second
	// refusalLasts is how long a receiver counts as failing after a refusal, if nothing is waiting for it.
	// With no message to try, lagwatch cannot learn that it has been mended.
	refusalLasts = time.Hour
	// recallLasts is the same for a failure of the last run. The loops need a moment to find the messages that still wait.
	recallLasts = time.Minute
)

// A State says whether a receiver works. The API, the metrics and the alert about a failing receiver all go by it.
type State string

// The states of a receiver.
const (
	OK      State = "ok"      // it took the last message
	Failing State = "failing" // its last attempt failed, or it refuses or hangs on a message that still waits
	Untried State = "untried" // nothing has been tried since the start, or since its failure was forgotten
)

// A verdict is what the last attempt has shown. Its zero value stands for none.
type verdict struct {
	works bool

	failingSince time.Time
	lastError    string
	isRefusal    bool
	staleAt      time.Time // from when on the failure counts only while there is something to try again
}

func (v *verdict) record(err error) {
	if err == nil {
		*v = verdict{works: true}
		return
	}
	now := time.Now().UTC()
	*v = verdict{failingSince: cmp.Or(v.failingSince, now), lastError: err.Error(), isRefusal: notifiers.ClassOf(err) != notifiers.Transient}
	if v.isRefusal {
		v.staleAt = now.Add(refusalLasts)
	}
}

// RecallFailure takes over a failure that the last run had reported, unless an attempt has already shown more.
func (o *Outbox) RecallFailure(since time.Time, lastError string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.verdict == (verdict{}) {
		o.verdict = verdict{failingSince: since, lastError: lastError, staleAt: time.Now().Add(recallLasts)}
	}
}

// Stats returns the outbox's counters and its receiver's state. It may be called from any goroutine.
func (o *Outbox) Stats() Stats {
	o.mu.Lock()
	defer o.mu.Unlock()
	if !o.verdict.works && len(o.backlog) == 0 && !o.refreshFails && !time.Now().Before(o.verdict.staleAt) {
		o.verdict = verdict{}
	}
	stats, v := o.stats, o.verdict
	stats.Waiting, stats.FailingSince, stats.LastError, stats.Refused = len(o.backlog), v.failingSince, v.lastError, v.isRefusal

	// A receiver that takes other messages is still failing for the one that it refuses, or hangs on.
	for _, e := range o.backlog {
		switch {
		case !e.refusedAt.IsZero():
			stats.FailingSince = notifiers.Earliest(stats.FailingSince, e.refusedAt)
			stats.LastError = e.lastError
			stats.Refused = true
		case e.attempt.hangs():
			stats.FailingSince = notifiers.Earliest(stats.FailingSince, e.attempt.leftAt)
			stats.LastError = cmp.Or(stats.LastError, "it has not answered yet")
		}
	}
	return stats.withState(v.works)
}

// Add sums the stats of two replicas. The receiver is failing if it is for either, and otherwise works if it does for either.
func (s Stats) Add(other Stats) Stats {
	if !notifiers.Earliest(s.FailingSince, other.FailingSince).Equal(s.FailingSince) {
		s, other = other, s
	}
	s.Sent += other.Sent
	s.Retried += other.Retried
	s.Rejected += other.Rejected
	s.Dropped += other.Dropped
	s.Waiting += other.Waiting
	return s.withState(s.State == OK || other.State == OK)
}

func (s Stats) withState(works bool) Stats {
	waiting := "."
	if s.Waiting > 0 {
		waiting = ", and it has " + human.Count(float64(s.Waiting), "incident") + " waiting."
	}
	switch {
	case s.Refused:
		s.State, s.StateText = Failing, "It has refused a message"+waiting
	case !s.FailingSince.IsZero():
		s.State, s.StateText = Failing, "It did not take a message when lagwatch last tried"+waiting
	case works:
		s.State, s.StateText = OK, "It took the last message that lagwatch sent it."
	case s.Sent+s.Retried+s.Rejected == 0:
		s.State, s.StateText = Untried, "Nothing has been sent to it since lagwatch started, so nobody knows whether it works."
	default:
		s.State, s.StateText = Untried, "Nothing has been sent to it since it last failed, so nobody knows whether it works."
	}
	return s
}

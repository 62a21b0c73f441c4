package outbox

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"lagwatch/engine/alerting"
	"lagwatch/notifiers"
)

// overlapAfter is how long an attempt runs alone before the next may start beside it. A receiver that answers sooner
// gets one message at a time, so a crash can repeat only one.
const overlapAfter = 50 * time.Millisecond

// An attempt is one try at sending the first messages of one queue or, in a digest, of several.
// It is the notifier's gate. The outbox's lock guards its fields.
type attempt struct {
	outbox *Outbox
	parts  []attemptPart
	cancel context.CancelFunc

	leftAt      time.Time // when its latest request left; zero before the first
	isWaiting   bool      // for a rate limit, so that it can be cancelled without a doubt about what was sent
	mayHaveLeft bool      // the notifier has been told to go ahead
	withdrawn   bool      // it has been told to stop
}

// An attemptPart is what an attempt has taken from one queue.
type attemptPart struct {
	queue *incidentQueue
	taken []queued // these go back if the attempt fails
	sent  []queued // the same, less what is silenced
	rest  []queued // what is silenced, which goes back if the attempt succeeds
}

func (a *attempt) AwaitPace(ctx context.Context, limiter *rate.Limiter) error {
	a.setWaiting(true)
	defer a.setWaiting(false)
	return limiter.Wait(ctx)
}

func (a *attempt) setWaiting(isWaiting bool) {
	a.outbox.mu.Lock()
	defer a.outbox.mu.Unlock()
	a.isWaiting = isWaiting
}

func (a *attempt) StillWanted() error {
	a.outbox.mu.Lock()
	defer a.outbox.mu.Unlock()
	if slices.ContainsFunc(a.parts, a.outbox.isUnwanted) {
		a.withdrawn = true
		return notifiers.ErrWithdrawn
	}
	a.mayHaveLeft = true
	a.leftAt = time.Now().UTC()
	return nil
}

// hangs is false of a nil attempt.
func (a *attempt) hangs() bool {
	return a != nil && !a.isWaiting && !a.leftAt.IsZero() && time.Since(a.leftAt) > hangsAfter
}

func (o *Outbox) isUnwanted(p attemptPart) bool {
	q := p.queue
	if q.released || o.receiver.Notifier == nil || !o.journal.Holds(q.key.Cluster, q.key.Group) {
		return true
	}
	mayFireAgain := slices.ContainsFunc(q.messages, queued.Firing)
	return slices.ContainsFunc(p.sent, func(m queued) bool {
		resolves := slices.ContainsFunc(m.Alerts, func(a alerting.Alert) bool { return !notifiers.IsFiring(a) })
		return (resolves && mayFireAgain) || o.isMuted(m)
	})
}

// try makes an attempt by calling send. The caller holds o.mu, which try lets go of while it waits.
func (o *Outbox) try(ctx context.Context, parts []attemptPart, logged notifiers.Message, send func(context.Context, notifiers.Gate) error) {
	a := &attempt{outbox: o, parts: parts}
	sendCtx, cancel := context.WithCancel(ctx)
	defer cancel()
	a.cancel = cancel
	for _, p := range parts {
		p.queue.attempt = a
		p.queue.inFlight.Add(1)
		defer p.queue.inFlight.Done()
	}

	o.mu.Unlock()
	err := send(sendCtx, a)
	o.mu.Lock()

	for _, p := range parts {
		p.queue.attempt = nil
	}
	switch {
	case err == nil || notifiers.ClassOf(err) == notifiers.PartlyDelivered:
		o.recordAttempt(logged, err)
		o.finish(a, err)
	case ctx.Err() != nil: // interrupted by Close; the messages stay in the journal
	case a.withdrawn:
		o.putBack(a, o.ready.add)
	default:
		o.fail(a, logged, err)
	}
}

// fail has an attempt's messages tried again: at once if a plainer form is left to try, and otherwise after a pause.
func (o *Outbox) fail(a *attempt, logged notifiers.Message, err error) {
	a.mayHaveLeft = true
	isRejected, tried := notifiers.ClassOf(err) == notifiers.Rejected, a.parts[0].queue.form
	for _, p := range a.parts {
		o.noteFailure(p, err)
	}

	if isRejected && tried < notifiers.BareForm {
		o.stats.Rejected++
		o.log.Warn("the receiver refused a message, so it gets a plainer one", "receiver", logged.Receiver, "group", logged.Group, "error", err)
		o.putBack(a, func(q *incidentQueue) {
			q.form = tried + 1
			o.ready.add(q)
		})
		return
	}

	wait := o.recordAttempt(logged, err)
	o.putBack(a, func(q *incidentQueue) {
		if isRejected {
			q.form = notifiers.FullForm
			q.refusedAt = cmp.Or(q.refusedAt, time.Now().UTC())
		}
		o.retryIn(q, max(wait, q.backoff.NextBackOff()))
	})
}

func (o *Outbox) noteFailure(p attemptPart, err error) {
	if p.queue.lastError == "" {
		o.journal.Delayed(p.sent[0].Message, err)
	}
	p.queue.lastError = err.Error()
}

// putBack returns an attempt's messages to their queues. It calls schedule with each queue that is still this outbox's.
func (o *Outbox) putBack(a *attempt, schedule func(*incidentQueue)) {
	for _, p := range a.parts {
		q := p.queue
		if q.released {
			continue
		}
		for i := range p.taken {
			if a.mayHaveLeft {
				p.taken[i].NewAlerts = nil
			}
		}
		o.requeue(q, p.taken, q.messages...)
		schedule(q)
	}
}

// finish deletes an attempt's messages from the journal. Their queues go on only once that is saved.
func (o *Outbox) finish(a *attempt, err error) {
	for _, p := range a.parts {
		for _, m := range p.sent {
			if len(p.rest) == 0 {
				o.journal.Done(m.Message, err)
			} else {
				o.journal.PartDone(m.Message, err)
			}
			if err == nil {
				o.stats.Sent++
			} else {
				o.stats.Rejected++
			}
		}
		if len(p.rest) > 0 {
			o.requeue(p.queue, p.rest, p.queue.messages...)
		}
	}

	o.mu.Unlock()
	for _, p := range a.parts {
		o.journal.Flush(p.queue.key.Cluster, p.queue.key.Group)
	}
	o.mu.Lock()

	for _, p := range a.parts {
		q := p.queue
		q.backoff.Reset()
		q.lastError = ""
		q.form = notifiers.FullForm
		q.refusedAt = time.Time{}
		if len(q.messages) > 0 {
			o.ready.add(q)
		} else if !q.released {
			o.remove(q)
		}
	}
}

// A turn lets one worker at a time start an attempt.
type turn chan struct{}

// take waits for the turn. It returns the function that passes it on, or nil if ctx ends first.
func (t turn) take(ctx context.Context) (pass func()) {
	select {
	case t <- struct{}{}:
		return sync.OnceFunc(func() { <-t })
	case <-ctx.Done():
		return nil
	}
}

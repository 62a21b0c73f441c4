package outbox

import (
	"cmp"
	"context"
	"time"

	"golang.org/x/time/rate"

	"lagwatch/notifiers"
)

const (
	// overlapAfter is how long a request runs alone before the next may start beside it. A receiver that answers sooner
	// gets one message at a time, so a crash can repeat only one.
	overlapAfter = 50 * time.Millisecond
)

// An attempt is one try at bringing the receiver up to date on one incident. It is the notifier's gate.
type attempt struct {
	outbox   *Outbox
	entry    *entry
	receiver notifiers.Receiver
	ctx      context.Context //nolint:containedctx // it lasts as long as the attempt
	cancel   context.CancelFunc
	ended    chan struct{}
	draft    *Draft
	overlap  *time.Timer

	// The outbox's lock guards these.
	leftAt    time.Time // when its latest request left; zero before the first
	isWaiting bool      // for a rate limit, so that it can be cancelled without a doubt about what was sent
	withdrawn bool      // it has been told to stop
}

func (o *Outbox) newAttempt(ctx context.Context, e *entry) *attempt {
	a := &attempt{outbox: o, entry: e, receiver: o.receiver, ended: make(chan struct{})}
	a.ctx, a.cancel = context.WithCancel(ctx)
	return a
}

// AwaitPace keeps the turn, so that the next message is chosen as late as can be.
func (a *attempt) AwaitPace(ctx context.Context, limiter *rate.Limiter) error {
	a.overlap.Stop()
	a.locked(func() { a.isWaiting = true })
	defer a.locked(func() { a.isWaiting = false })
	defer a.overlap.Reset(overlapAfter)
	return limiter.Wait(ctx)
}

func (a *attempt) StillWanted() (err error) {
	o, e := a.outbox, a.entry
	isWanted := a.draft.IsWanted()
	a.locked(func() {
		if !isWanted || o.backlog[e.Subject] != e || !o.source.Holds(e.Cluster, e.Group) {
			a.withdrawn = true
			err = notifiers.ErrWithdrawn
		}
		a.leftAt = time.Now().UTC()
	})
	return err
}

func (a *attempt) locked(change func()) {
	a.outbox.mu.Lock()
	defer a.outbox.mu.Unlock()
	change()
}

// hangs is false of a nil attempt.
func (a *attempt) hangs() bool {
	return a != nil && !a.isWaiting && !a.leftAt.IsZero() && time.Since(a.leftAt) > hangsAfter
}

// abandon gives a request that has left some time, though the next owner cannot wait for as long as a mail server may take.
func (a *attempt) abandon() {
	if a.isWaiting {
		a.withdrawn = true
		a.cancel()
	} else {
		time.AfterFunc(hangsAfter, a.cancel)
	}
}

// make calls passTurn if the attempt takes long.
func (a *attempt) make(passTurn func()) {
	defer close(a.ended)
	defer a.cancel()
	o, e := a.outbox, a.entry
	a.locked(func() { e.urgency = 0 }) // the source sets it again, if there is something to say

	var wait time.Duration
	a.draft = o.source.Draft(e.Subject, a.receiver.Address)
	if a.draft != nil {
		o.source.Flush(e.Cluster, e.Group)
		a.overlap = time.AfterFunc(overlapAfter, passTurn)
		err := a.receiver.Notify(a.ctx, a, a.draft.InForm(e.form))
		a.overlap.Stop()
		wait = a.end(err)
	}

	o.mu.Lock()
	defer o.mu.Unlock()
	e.attempt = nil
	switch {
	case o.backlog[e.Subject] != e:
	case e.urgency == 0:
		o.remove(e)
	case wait > 0:
		o.retryIn(e, wait)
	default:
		o.makeReady(e)
	}
}

// end records how the attempt went, and gives the time to wait before the entry's next.
func (a *attempt) end(err error) (wait time.Duration) {
	o, e := a.outbox, a.entry
	isOver := err == nil || notifiers.ClassOf(err) == notifiers.PartlyDelivered
	o.mu.Lock()
	switch {
	case err == nil:
		o.recordAttempt(a.draft.Message, nil)
		o.stats.Sent++
	case isOver:
		o.recordAttempt(a.draft.Message, err)
		o.stats.Rejected++
	case a.withdrawn || a.ctx.Err() != nil:
		err = nil
	default:
		wait = a.fail(err)
	}
	if isOver {
		e.backoff.Reset()
		e.lastError, e.form, e.refusedAt, e.since = "", notifiers.FullForm, time.Time{}, time.Now()
	}
	o.mu.Unlock()

	if !isOver {
		a.draft.Postpone(err)
		return wait
	}
	a.draft.Finish(err)
	o.source.Flush(e.Cluster, e.Group)
	return 0
}

// fail has the message tried again at once, if a plainer form is left to try. It also does if the whole receiver is to pause,
// so that the most urgent message is the first after that.
func (a *attempt) fail(err error) (wait time.Duration) {
	o, e := a.outbox, a.entry
	e.lastError = err.Error()
	isRejected := notifiers.ClassOf(err) == notifiers.Rejected
	if isRejected && e.form < notifiers.BareForm {
		o.stats.Rejected++
		o.log.Warn("the receiver refused a message, so it gets a plainer one", "receiver", a.draft.Receiver, "group", e.Group, "error", err)
		e.form++
		return 0
	}
	if isRejected {
		e.form = notifiers.FullForm
		e.refusedAt = cmp.Or(e.refusedAt, time.Now().UTC())
	}
	wait = o.recordAttempt(a.draft.Message, err)
	if pauseAskedBy(err) > 0 {
		return wait
	}
	return max(wait, e.backoff.NextBackOff())
}

// Package outbox queues one receiver's messages, retries them, and sums up a storm of them in a digest.
//
// To survive a crash, the caller saves each message before it passes it to [Outbox.Send]. The outbox then reports to a
// [Journal] which of them no longer need to be kept.
package outbox

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v5"

	"lagwatch/notifiers"
	"lagwatch/notifiers/silence"
)

const (
	// Once so many incidents have unsent messages, one that opens and closes unsent is dropped. An open one never is.
	crowdedFrom  = 50_000
	workers      = 4 // so that one slow request does not hold up other incidents
	firstRetry   = time.Second
	longestRetry = time.Minute
	// operatorRetry is the wait after an error that will last until someone fixes a token or an address.
	operatorRetry = 5 * time.Minute
)

// An Outbox delivers one receiver's messages: at least once, and in order for each incident.
type Outbox struct {
	journal Journal
	log     *slog.Logger
	ready   *readyList
	turn    turn
	stop    context.CancelFunc
	workers sync.WaitGroup

	mu           sync.Mutex         // guards the fields below, and the queues
	receiver     notifiers.Receiver // it has no notifier while it is not in the config
	silences     silence.List
	withheld     int // queues that wait for a silence to end, or for a notifier
	queues       map[notifiers.Subject]*incidentQueue
	idle         chan struct{} // closed while there are no queues
	pausedUntil  time.Time     // set by Retry-After, which applies to the whole receiver
	refreshFails bool
	closing      bool
	storm        storm
	stats        Stats
}

// An incidentQueue holds the unsent messages of one incident. At any time it is in exactly one place: in
// Outbox.ready, with a worker, waiting for its retry timer, or held for a digest. That keeps its messages in order.
type incidentQueue struct {
	key        notifiers.Subject
	messages   []queued // not including those in flight
	backoff    *backoff.ExponentialBackOff
	retry      *time.Timer
	skipDigest bool           // send the next message by itself, even during a storm
	withheld   bool           // see Outbox.withheld
	lastError  string         // of its last attempt; empty unless that failed
	form       notifiers.Form // for its next attempt
	refusedAt  time.Time      // when its message was first refused in every form; else zero

	attempt  *attempt // nil unless a notifier has its messages
	inFlight sync.WaitGroup
	released bool // Release has removed it from Outbox.queues, so whoever holds it must drop it
}

// A queued is a message with what its queue has done to it.
type queued struct {
	notifiers.Message
	silenced bool // a silence has held it back
	merged   bool // it has superseded another message, so the journal's copy is out of date
}

// New starts to deliver to a receiver.
func New(receiver notifiers.Receiver, journal Journal, log *slog.Logger) *Outbox {
	ctx, stop := context.WithCancel(context.Background())
	o := &Outbox{
		journal:  journal,
		log:      log,
		ready:    newReadyList(),
		turn:     make(turn, 1),
		stop:     stop,
		receiver: receiver,
		queues:   map[notifiers.Subject]*incidentQueue{},
		idle:     make(chan struct{}),
	}
	close(o.idle)

	for range workers {
		o.workers.Go(func() { o.work(ctx) })
	}
	o.workers.Go(func() { o.refreshLoop(ctx) })
	return o
}

// SetReceiver changes how the receiver is reached, and at once retries the messages that are waiting.
// Without a notifier, the outbox keeps its messages and sends none.
func (o *Outbox) SetReceiver(receiver notifiers.Receiver) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.pausedUntil = time.Time{} // a Retry-After spoke for the old address
	if o.receiver.Notifier == nil && len(o.queues) > 0 {
		o.pausedUntil = time.Now().Add(settleDelay)
	}
	o.receiver = receiver
	o.retryNow()
}

// Send queues messages that are already saved in the journal. It never blocks.
func (o *Outbox) Send(messages ...notifiers.Message) {
	o.mu.Lock()
	defer o.mu.Unlock()

	for _, m := range messages {
		key := m.Subject()
		q := o.queues[key]
		if q == nil {
			q = o.addQueue(key)
		}
		o.storm.count(time.Now())
		o.requeue(q, q.messages, queued{Message: m})
		switch {
		case len(o.queues) > crowdedFrom && q.cameAndWent():
			o.drop(q)
		case q.withheld && q.retry.Stop():
			o.ready.add(q)
		}
	}
}

func (q *incidentQueue) cameAndWent() bool {
	return q.attempt == nil && len(q.messages) == 2 && q.messages[0].Reason == notifiers.Opened && !q.messages[1].Firing()
}

func (o *Outbox) drop(q *incidentQueue) {
	o.log.Error("an incident that has already ended is not sent, since too many wait",
		"receiver", q.messages[0].Receiver, "group", q.key.Group, "limit", crowdedFrom)
	for _, m := range q.messages {
		o.stats.Dropped++
		o.journal.Done(m.Message, errors.New("too many incidents are unsent"))
	}
	o.release(q)
}

func (o *Outbox) addQueue(key notifiers.Subject) *incidentQueue {
	if len(o.queues) == 0 {
		o.idle = make(chan struct{})
	}
	q := &incidentQueue{key: key, backoff: &backoff.ExponentialBackOff{
		InitialInterval:     firstRetry,
		MaxInterval:         longestRetry,
		Multiplier:          2,
		RandomizationFactor: 0.25,
	}}
	o.queues[key] = q
	o.ready.add(q)
	return q
}

// requeue sets a queue's messages to older followed by newer, merged by enqueue, and updates the journal to match.
func (o *Outbox) requeue(q *incidentQueue, older []queued, newer ...queued) {
	for _, messages := range [][]queued{older, newer} {
		for i, m := range messages {
			if audible, _ := o.splitBySilence(m); audible == nil {
				messages[i].silenced = true
			}
		}
	}
	q.messages = enqueue(older, newer...)

	var keep, forget []notifiers.Message
	for _, m := range slices.Concat(older, newer) {
		if !slices.ContainsFunc(q.messages, func(kept queued) bool { return kept.Serial == m.Serial }) {
			forget = append(forget, m.Message)
		}
	}
	for i := range q.messages {
		if m := &q.messages[i]; m.merged {
			keep = append(keep, m.Message)
			m.merged = false
		}
	}
	if len(keep)+len(forget) > 0 {
		o.journal.Replace(keep, forget)
	}
}

func (o *Outbox) work(ctx context.Context) {
	for ctx.Err() == nil {
		passTurn := o.turn.take(ctx)
		if passTurn == nil {
			return
		}
		if q := o.ready.take(ctx); q != nil {
			o.deliver(ctx, q, passTurn)
		}
		passTurn()
	}
}

// deliver makes one attempt to send a queue's first message. It calls passTurn if that takes long.
func (o *Outbox) deliver(ctx context.Context, q *incidentQueue, passTurn func()) {
	o.mu.Lock()
	defer o.mu.Unlock()

	if o.postpone(q) {
		return
	}
	o.requeue(q, nil, q.messages...) // a silence may have started since
	m, rest := o.splitBySilence(q.messages[0])
	if m == nil {
		o.withhold(q)
		return
	}
	q.messages[0].silenced = false
	if rest == nil && o.belongsInDigest(q) {
		o.holdForDigest(ctx, q)
		return
	}
	q.skipDigest = false

	part := attemptPart{queue: q, taken: []queued{q.messages[0]}, sent: []queued{*m}}
	if rest != nil {
		part.rest = []queued{*rest}
	}
	q.messages = q.messages[1:]
	if len(m.Alerts) == 0 { // supersede can leave a message with nothing to say
		o.finish(&attempt{parts: []attemptPart{part}}, nil)
		return
	}

	notifier, inForm := o.receiver.Notifier, m.InForm(q.form)
	o.try(ctx, []attemptPart{part}, m.Message, func(ctx context.Context, gate notifiers.Gate) error {
		overlap := time.AfterFunc(overlapAfter, passTurn)
		defer overlap.Stop()
		return notifier.Notify(ctx, gate, inForm)
	})
}

// postpone reports whether a queue's messages must not be sent now. Unless the queue has been released,
// it then schedules another try.
func (o *Outbox) postpone(q *incidentQueue) bool {
	o.setWithheld(q, false)
	switch pause := time.Until(o.pausedUntil); {
	case q.released:
	case o.receiver.Notifier == nil:
		o.shelve(q, time.Hour)
	case !o.journal.Holds(q.key.Cluster, q.key.Group):
		o.retryIn(q, time.Second)
	case pause > 0:
		o.retryIn(q, pause)
	default:
		return false
	}
	return true
}

func (o *Outbox) remove(q *incidentQueue) {
	o.setWithheld(q, false)
	delete(o.queues, q.key)
	if len(o.queues) == 0 {
		close(o.idle)
	}
}

func (o *Outbox) retryIn(q *incidentQueue, wait time.Duration) {
	q.retry = time.AfterFunc(wait, func() { o.ready.add(q) })
}

func (o *Outbox) retryNow() {
	for _, q := range o.queues {
		if q.retry != nil && q.retry.Stop() {
			o.ready.add(q)
		}
	}
}

// Close keeps delivering until every message is sent or ctx ends. Unsent messages stay in the journal.
// Send must not be called afterwards.
func (o *Outbox) Close(ctx context.Context) {
	o.mu.Lock()
	idle := o.idle
	o.closing = true
	o.retryNow() // there is no time to wait out a backoff
	o.storm.sendNow()
	o.mu.Unlock()

	select {
	case <-idle:
	case <-ctx.Done():
	}
	o.stop()
	o.workers.Wait()

	o.mu.Lock()
	defer o.mu.Unlock()
	for _, q := range o.queues {
		if q.retry != nil {
			q.retry.Stop()
		}
	}
}

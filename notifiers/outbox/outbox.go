// Package outbox brings one receiver up to date. It holds no message, but only the incidents on which the receiver is behind.
// It takes the most urgent, asks a [Source] what there is to say now, sends that, and tries again if it fails.
package outbox

import (
	"container/list"
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v5"

	"lagwatch/notifiers"
)

const (
	workers      = 4 // so that one slow request does not hold up other incidents
	firstRetry   = time.Second
	longestRetry = time.Minute
	// operatorRetry is the wait after an error that will last until someone fixes a token or an address.
	operatorRetry = 5 * time.Minute
)

// A Source knows what a receiver has yet to hear. It calls [Outbox.SetBehind] whenever that changes, as it does when a draft ends.
type Source interface {
	// Holds reports whether this process owns an incident now, and so may send its messages. It must not block.
	Holds(cluster, group string) bool
	// Draft gives the message for a receiver at some address, or nil if there is none.
	Draft(s notifiers.Subject, address string) *Draft
	// Flush waits until all that is known of an incident is saved. An outbox sends no draft before that, and starts no other
	// message before the end of the last is saved. So a crash loses nothing, and repeats only a message that was in flight.
	Flush(cluster, group string)
}

// A Draft is a message that the outbox must end with one of Finish and Postpone.
type Draft struct {
	notifiers.Message
	IsWanted func() bool
	Finish   func(err error) // it was delivered or, if err is not nil, given up on
	Postpone func(err error) // err is nil unless an attempt has failed
}

// An Outbox delivers one receiver's messages: at least once, and one at a time for each incident.
type Outbox struct {
	source  Source
	log     *slog.Logger
	turn    chan struct{} // lets one worker at a time choose and start an attempt
	wake    chan struct{} // holds a token once an entry may have become ready
	stop    context.CancelFunc
	workers sync.WaitGroup

	mu           sync.Mutex         // guards the fields below, and the entries
	receiver     notifiers.Receiver // it has no notifier if it has left the config, and cannot be reached
	backlog      map[notifiers.Subject]*entry
	ready        [notifiers.OwnAlert + 1]list.List // by urgency
	idle         chan struct{}                     // closed while the backlog is empty
	pausedUntil  time.Time                         // set by Retry-After, which applies to the whole receiver
	refreshFails bool
	verdict      verdict
	stats        Stats // only its counters are set
}

// An entry is an incident on which the receiver is behind. It is either ready, or with a worker, or waiting for its retry.
type entry struct {
	notifiers.Subject
	urgency notifiers.Urgency
	since   time.Time
	place   *list.Element // nil unless it is ready
	retry   *time.Timer
	attempt *attempt // nil unless a worker has it

	backoff   backoff.ExponentialBackOff
	lastError string         // of its last attempt; empty unless that failed
	form      notifiers.Form // for its next attempt
	refusedAt time.Time      // when its message was first refused in every form; else zero
}

// New starts to deliver to a receiver.
func New(receiver notifiers.Receiver, source Source, log *slog.Logger) *Outbox {
	ctx, stop := context.WithCancel(context.Background())
	o := &Outbox{
		receiver: receiver, source: source, log: log, stop: stop, turn: make(chan struct{}, 1), wake: make(chan struct{}, 1),
		backlog: map[notifiers.Subject]*entry{}, idle: make(chan struct{}),
	}
	close(o.idle)
	for range workers {
		o.workers.Go(func() { o.work(ctx) })
	}
	o.workers.Go(func() { o.refreshLoop(ctx) })
	return o
}

// SetReceiver changes how the receiver is reached, and at once retries the messages that are waiting.
func (o *Outbox) SetReceiver(receiver notifiers.Receiver) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.receiver = receiver
	o.pausedUntil = time.Time{}     // a Retry-After spoke for the old address
	o.verdict.staleAt = time.Time{} // the reload may have mended it
	o.retryNow()
}

// SetBehind says how urgently the receiver needs a message about a subject, or with 0 that it needs none. It never blocks.
func (o *Outbox) SetBehind(s notifiers.Subject, urgency notifiers.Urgency) {
	o.mu.Lock()
	defer o.mu.Unlock()
	switch e := o.backlog[s]; {
	case e == nil && urgency != 0:
		if len(o.backlog) == 0 {
			o.idle = make(chan struct{})
		}
		o.backlog[s] = &entry{Subject: s, urgency: urgency, since: time.Now()}
		o.backlog[s].backoff = backoff.ExponentialBackOff{InitialInterval: firstRetry, MaxInterval: longestRetry, Multiplier: 2, RandomizationFactor: 0.25}
		o.makeReady(o.backlog[s])
	case e == nil || e.urgency == urgency:
	case e.attempt != nil:
		e.urgency = urgency
	case urgency == 0:
		o.remove(e)
	case e.place != nil:
		o.ready[e.urgency].Remove(e.place)
		e.urgency = urgency
		o.makeReady(e)
	default:
		e.urgency = urgency
	}
}

func (o *Outbox) makeReady(e *entry) {
	e.retry = nil
	e.place = o.ready[e.urgency].PushBack(e)
	o.wakeWorker()
}

func (o *Outbox) wakeWorker() {
	select {
	case o.wake <- struct{}{}:
	default:
	}
}

func (o *Outbox) remove(e *entry) {
	if e.place != nil {
		o.ready[e.urgency].Remove(e.place)
	}
	if e.retry != nil {
		e.retry.Stop()
	}
	delete(o.backlog, e.Subject)
	if len(o.backlog) == 0 {
		close(o.idle)
	}
}

func (o *Outbox) retryIn(e *entry, wait time.Duration) {
	var timer *time.Timer
	timer = time.AfterFunc(wait, func() {
		o.mu.Lock()
		defer o.mu.Unlock()
		if o.backlog[e.Subject] == e && e.retry == timer {
			o.makeReady(e)
		}
	})
	e.retry = timer
}

func (o *Outbox) retryNow() {
	for _, e := range o.backlog {
		if e.retry != nil {
			e.retry.Stop()
			o.makeReady(e)
		}
	}
	o.wakeWorker()
}

func (o *Outbox) work(ctx context.Context) {
	for ctx.Err() == nil {
		select {
		case o.turn <- struct{}{}:
			passTurn := sync.OnceFunc(func() { <-o.turn })
			if a := o.await(ctx); a != nil {
				a.make(passTurn)
			}
			passTurn()
		case <-ctx.Done():
		}
	}
}

// await waits until a message may be sent, and gives nil if ctx ends first. Only the worker that has the turn calls it.
func (o *Outbox) await(ctx context.Context) *attempt {
	for {
		a, pause := o.begin(ctx)
		if a != nil {
			return a
		}
		var resumed <-chan time.Time
		if pause > 0 {
			resumed = time.After(pause)
		}
		select {
		case <-o.wake:
		case <-resumed:
		case <-ctx.Done():
			return nil
		}
	}
}

// begin takes the most urgent entry that is ready. If it takes none, it gives how long the receiver's pause still lasts.
func (o *Outbox) begin(ctx context.Context) (a *attempt, pause time.Duration) {
	o.mu.Lock()
	defer o.mu.Unlock()
	pause = time.Until(o.pausedUntil)
	if pause > 0 || o.receiver.Notifier == nil {
		return nil, pause
	}
	for urgency := notifiers.OwnAlert; urgency > 0; urgency-- {
		for ready := &o.ready[urgency]; ready.Len() > 0; {
			e, _ := ready.Remove(ready.Front()).(*entry)
			e.place = nil
			if o.source.Holds(e.Cluster, e.Group) {
				e.attempt = o.newAttempt(ctx, e)
				return e.attempt, 0
			}
			o.retryIn(e, time.Second)
		}
	}
	return nil, 0
}

// Release stops delivering some incidents, which another replica is to take over. The function wait returns once none of
// their messages is in flight.
func (o *Outbox) Release(released func(cluster, group string) bool) (wait func()) {
	o.mu.Lock()
	defer o.mu.Unlock()
	var attempts []*attempt
	for s, e := range o.backlog {
		if !released(s.Cluster, s.Group) {
			continue
		}
		o.remove(e)
		if a := e.attempt; a != nil {
			attempts = append(attempts, a)
			a.abandon()
		}
	}
	return func() {
		for _, a := range attempts {
			<-a.ended
		}
	}
}

// Close keeps delivering until the receiver is up to date or ctx ends.
func (o *Outbox) Close(ctx context.Context) {
	o.mu.Lock()
	idle, canSend := o.idle, o.receiver.Notifier != nil
	o.retryNow() // there is no time to wait out a backoff
	o.mu.Unlock()

	if canSend {
		select {
		case <-idle:
		case <-ctx.Done():
		}
	}
	o.stop()
	o.workers.Wait()
}

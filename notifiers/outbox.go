package notifiers

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v5"
)

const (
	maxLanes     = 50_000 // incidents with something unsent
	workers      = 4      // so that one slow request does not hold up other incidents
	firstRetry   = time.Second
	longestRetry = time.Minute
	// operatorRetry is for a refusal that will last until someone mends a token or an address.
	operatorRetry = 5 * time.Minute
)

// OutboxStats counts what became of an outbox's messages.
type OutboxStats struct {
	Sent     int64 `json:"sent"`
	Retried  int64 `json:"retried"`  // attempts that failed, and will be made again
	Rejected int64 `json:"rejected"` // refused for good by the receiver
	Dropped  int64 `json:"dropped"`  // the outbox was full
	Waiting  int   `json:"waiting"`  // incidents with something unsent

	FailingSince time.Time `json:"failing_since,omitzero"` // zero if the last attempt succeeded
	LastError    string    `json:"last_error"`             // since then
	Refused      bool      `json:"refused"`                // that error will not pass with time
}

// An Outbox delivers one receiver's messages: at least once, and in order for each incident.
type Outbox struct {
	journal Journal
	log     *slog.Logger
	ready   chan *lane // has room for every lane
	stop    context.CancelFunc
	workers sync.WaitGroup

	mu          sync.Mutex
	notifier    Notifier
	lanes       map[groupKey]*lane
	idle        chan struct{} // closed while there are no lanes
	pausedUntil time.Time     // by Retry-After, which speaks for the whole receiver
	closing     bool
	storm       storm
	stats       OutboxStats
}

// A lane is the unsent messages of one incident. It is in ready, or with a worker, or
// waiting on retry, or in the storm, and never in two of these.
type lane struct {
	key     groupKey
	queue   []Message // without those in flight
	backoff *backoff.ExponentialBackOff
	retry   *time.Timer
	alone   bool // its next message goes by itself, storm or not

	inFlight sync.WaitGroup
	released bool // it is in lanes no more, and is dropped wherever it turns up
}

// NewOutbox starts to deliver through notifier. journal and log may be nil.
func NewOutbox(notifier Notifier, journal Journal, log *slog.Logger) *Outbox {
	ctx, stop := context.WithCancel(context.Background())
	o := &Outbox{
		notifier: notifier, journal: cmp.Or[Journal](journal, noJournal{}), log: cmp.Or(log, slog.New(slog.DiscardHandler)), stop: stop,
		ready: make(chan *lane, maxLanes), lanes: map[groupKey]*lane{}, idle: make(chan struct{}),
	}
	close(o.idle)
	for range workers {
		o.workers.Go(func() { o.work(ctx) })
	}
	o.workers.Go(func() { o.refresh(ctx) })
	return o
}

// SetNotifier changes how the receiver is reached, and tries again what is waiting.
func (o *Outbox) SetNotifier(notifier Notifier) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.notifier = notifier
	o.retryNow()
}

// Send queues messages that the journal already holds, and never waits.
func (o *Outbox) Send(messages ...Message) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, m := range messages {
		key := groupKey{m.Cluster, m.Group}
		l := o.lanes[key]
		if l == nil && len(o.lanes) == maxLanes {
			o.stats.Dropped++
			o.log.Error("a message is lost: too many incidents are unsent", "receiver", m.Receiver, "group", m.Group, "limit", maxLanes)
			o.journal.Done(m, errors.New("too many incidents are unsent"))
			continue
		} else if l == nil {
			if len(o.lanes) == 0 {
				o.idle = make(chan struct{})
			}
			l = &lane{key: key, backoff: &backoff.ExponentialBackOff{
				InitialInterval: firstRetry, MaxInterval: longestRetry, Multiplier: 2, RandomizationFactor: 0.25,
			}}
			o.lanes[key] = l
			o.ready <- l
		}
		o.storm.count(time.Now())
		o.requeue(l, l.queue, m)
	}
}

// requeue keeps the journal in step with what supersedes what.
func (o *Outbox) requeue(l *lane, first []Message, then ...Message) {
	var keep, forget []Message
	l.queue = enqueue(first, then...)
	for _, m := range slices.Concat(first, then) {
		if !slices.ContainsFunc(l.queue, func(kept Message) bool { return kept.Serial == m.Serial }) {
			forget = append(forget, m)
		}
	}
	for i := range l.queue {
		if m := &l.queue[i]; m.merged {
			m.merged, keep = false, append(keep, *m)
		}
	}
	if len(keep)+len(forget) > 0 {
		o.journal.Replace(keep, forget)
	}
}

func (o *Outbox) work(ctx context.Context) {
	for ctx.Err() == nil {
		select {
		case l := <-o.ready:
			o.deliver(ctx, l)
		case <-ctx.Done():
		}
	}
}

// deliver makes one attempt at a lane's first message.
func (o *Outbox) deliver(ctx context.Context, l *lane) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if !o.holds(l) {
		return
	}
	if pause := time.Until(o.pausedUntil); pause > 0 {
		o.retryIn(l, pause)
		return
	}
	if o.gathers(ctx, l) {
		return
	}
	m, notifier := l.queue[0], o.notifier
	l.queue = l.queue[1:]
	l.inFlight.Add(1)
	defer l.inFlight.Done()
	var err error
	if len(m.Alerts) > 0 { // otherwise all that it had to say has been taken back
		o.mu.Unlock()
		err = notifier.Notify(ctx, m)
		o.mu.Lock()
	}
	if ctx.Err() == nil || err == nil {
		o.settle(l, []Message{m}, err, o.noteAttempt(m, err))
	}
}

// noteAttempt gives the least time to wait before the next.
func (o *Outbox) noteAttempt(m Message, err error) (wait time.Duration) {
	log := o.log.With("receiver", m.Receiver, "group", m.Group, "reason", m.Reason)
	if err == nil {
		o.stats.FailingSince = time.Time{}
		o.stats.LastError = ""
		o.stats.Refused = false
		log.Debug("sent")
		return 0
	}
	o.stats.FailingSince, o.stats.LastError = cmp.Or(o.stats.FailingSince, time.Now().UTC()), err.Error()
	o.stats.Refused = errors.Is(err, ErrRejected)
	if o.stats.Refused {
		log.Error("a message is lost", "error", err)
		return 0
	}
	o.stats.Retried++
	if refused := (*refusal)(nil); errors.As(err, &refused) {
		wait = refused.retryAfter
		if wait > 0 {
			o.pausedUntil = time.Now().Add(wait)
		}
		if refused.class == needsOperator {
			o.stats.Refused = true
			log.Error("cannot send until the receiver is mended", "error", err)
			return operatorRetry
		}
	}
	log.Warn("cannot send yet", "error", err)
	return wait
}

// settle takes the outcome of an attempt at some of a lane's messages.
func (o *Outbox) settle(l *lane, attempted []Message, err error, wait time.Duration) {
	if err != nil && !errors.Is(err, ErrRejected) {
		if l.released {
			return
		}
		for i := range attempted {
			attempted[i].fresh = nil // an attempt that failed may still have arrived
		}
		o.requeue(l, attempted, l.queue...)
		o.retryIn(l, max(wait, l.backoff.NextBackOff()))
		return
	}
	for _, m := range attempted {
		o.journal.Done(m, err)
		if err == nil {
			o.stats.Sent++
		} else {
			o.stats.Rejected++
		}
	}
	l.backoff.Reset()
	if len(l.queue) > 0 {
		o.ready <- l
	} else if !l.released {
		o.remove(l)
	}
}

func (o *Outbox) remove(l *lane) {
	delete(o.lanes, l.key)
	if len(o.lanes) == 0 {
		close(o.idle)
	}
}

func (o *Outbox) retryIn(l *lane, wait time.Duration) {
	l.retry = time.AfterFunc(wait, func() { o.ready <- l })
}

func (o *Outbox) retryNow() {
	for _, l := range o.lanes {
		if l.retry != nil && l.retry.Stop() {
			o.ready <- l
		}
	}
}

// Stats may be called from any goroutine.
func (o *Outbox) Stats() OutboxStats {
	o.mu.Lock()
	defer o.mu.Unlock()
	stats := o.stats
	stats.Waiting = len(o.lanes)
	return stats
}

// Close goes on delivering until nothing is unsent or ctx ends. What is left stays in the
// journal. Send must not be called afterwards.
func (o *Outbox) Close(ctx context.Context) {
	o.mu.Lock()
	idle := o.idle
	o.closing = true
	o.retryNow() // there is no time to wait out a backoff
	o.storm.hurry()
	o.mu.Unlock()
	select {
	case <-idle:
	case <-ctx.Done():
	}
	o.stop()
	o.workers.Wait()

	o.mu.Lock()
	defer o.mu.Unlock()
	for _, l := range o.lanes {
		if l.retry != nil {
			l.retry.Stop()
		}
	}
}

package notifiers

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v5"
)

const (
	maxLanes     = 50_000 // incidents with something unsent
	workers      = 4      // so that one slow request does not hold up other incidents
	firstRetry   = time.Second
	longestRetry = time.Minute
)

// OutboxStats counts what became of an outbox's messages.
type OutboxStats struct {
	Sent     int64
	Retried  int64 // attempts that failed, and will be made again
	Rejected int64 // refused for good by the receiver
	Dropped  int64 // the outbox was full
	Waiting  int   // incidents with something unsent
}

// An Outbox delivers one receiver's messages: at least once, and in order for each
// incident. It keeps them in memory only.
type Outbox struct {
	notifier Notifier
	log      *slog.Logger
	ready    chan *lane // has room for every lane
	stop     context.CancelFunc
	workers  sync.WaitGroup

	mu          sync.Mutex
	lanes       map[incidentKey]*lane
	told        toldAlerts
	idle        chan struct{} // closed while there are no lanes
	pausedUntil time.Time     // by Retry-After, which speaks for the whole receiver
	stats       OutboxStats
}

// A lane is the unsent messages of one incident. It is in ready, or with a worker, or
// waiting on retry, and never in two of these.
type lane struct {
	key     incidentKey
	queue   []Message // without the one in flight
	backoff *backoff.ExponentialBackOff
	retry   *time.Timer
}

// NewOutbox starts to deliver through notifier. log may be nil.
func NewOutbox(notifier Notifier, log *slog.Logger) *Outbox {
	ctx, stop := context.WithCancel(context.Background())
	o := &Outbox{
		notifier: notifier, log: cmp.Or(log, slog.New(slog.DiscardHandler)), stop: stop,
		ready: make(chan *lane, maxLanes), lanes: map[incidentKey]*lane{}, told: toldAlerts{}, idle: make(chan struct{}),
	}
	close(o.idle)
	for range workers {
		o.workers.Go(func() { o.work(ctx) })
	}
	return o
}

// Send queues a message, and never waits.
func (o *Outbox) Send(m Message) {
	o.mu.Lock()
	defer o.mu.Unlock()
	key := incidentKey{m.Receiver, m.Cluster, m.Group}
	l := o.lanes[key]
	if l == nil {
		if len(o.lanes) == maxLanes {
			o.stats.Dropped++
			o.log.Error("a message is lost: too many incidents are unsent", "receiver", m.Receiver, "group", m.Group, "limit", maxLanes)
			return
		}
		if len(o.lanes) == 0 {
			o.idle = make(chan struct{})
		}
		l = &lane{key: key, backoff: &backoff.ExponentialBackOff{
			InitialInterval: firstRetry, MaxInterval: longestRetry, Multiplier: 2, RandomizationFactor: 0.25,
		}}
		o.lanes[key] = l
		o.ready <- l
	}
	l.queue = enqueue(l.queue, m)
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
	if pause := time.Until(o.pausedUntil); pause > 0 {
		o.retryIn(l, pause)
		return
	}
	m, rest := o.told.attempt(l.key, l.queue[0]), l.queue[1:]
	if l.queue = rest; len(m.Alerts) == 0 {
		o.finish(l, m)
		return
	}

	o.mu.Unlock()
	err := o.notifier.Notify(ctx, m)
	o.mu.Lock()

	switch log := o.log.With("receiver", m.Receiver, "group", m.Group, "reason", m.Reason); {
	case err == nil:
		o.stats.Sent++
		log.Debug("sent")
		o.finish(l, m)
	case errors.Is(err, ErrRejected):
		o.stats.Rejected++
		log.Error("a message is lost", "error", err)
		o.finish(l, m)
	case ctx.Err() == nil:
		wait := l.backoff.NextBackOff()
		if refused := (*statusError)(nil); errors.As(err, &refused) && refused.retryAfter > 0 {
			wait, o.pausedUntil = max(wait, refused.retryAfter), time.Now().Add(refused.retryAfter)
		}
		o.stats.Retried++
		log.Warn("cannot send yet", "error", err, "retry_in", wait.Round(100*time.Millisecond))
		l.queue = enqueue([]Message{m}, l.queue...)
		o.retryIn(l, wait)
	}
}

func (o *Outbox) retryIn(l *lane, wait time.Duration) {
	l.retry = time.AfterFunc(wait, func() { o.ready <- l })
}

func (o *Outbox) finish(l *lane, m Message) {
	o.told.settle(l.key, m)
	if l.backoff.Reset(); len(l.queue) > 0 {
		o.ready <- l
		return
	}
	if delete(o.lanes, l.key); len(o.lanes) == 0 {
		close(o.idle)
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

// Close goes on delivering until nothing is unsent or ctx ends, and logs what is then left.
// Send must not be called afterwards.
func (o *Outbox) Close(ctx context.Context) {
	o.mu.Lock()
	idle := o.idle
	for _, l := range o.lanes {
		if l.retry != nil && l.retry.Stop() { // there is no time to wait out a backoff
			o.ready <- l
		}
	}
	o.mu.Unlock()
	select {
	case <-idle:
	case <-ctx.Done():
	}
	o.stop()
	o.workers.Wait()

	o.mu.Lock()
	defer o.mu.Unlock()
	for key, l := range o.lanes {
		if l.retry != nil {
			l.retry.Stop()
		}
		o.log.Error("a message is lost: it was still unsent at shutdown", "receiver", key.receiver, "group", key.group)
	}
}

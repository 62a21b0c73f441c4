package offsets

import (
	"sync"
	"time"
)

// queueLimit is how many events may wait before producers do. Nothing is ever dropped.
const queueLimit = 4096

// A queue gathers events from every broker until the loop takes them as one step.
type queue struct {
	arrived chan struct{}

	mu      sync.Mutex
	room    sync.Cond
	waiting []Event
	taken   []Event // the last step's, reused for the one after next
	closed  bool
}

func newQueue() *queue {
	q := &queue{arrived: make(chan struct{}, 1)}
	q.room.L = &q.mu
	return q
}

// push adds events to one step, even where that passes the limit: a batch must not be
// judged half applied.
func (q *queue) push(events ...Event) {
	if len(events) == 0 {
		return
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	for len(q.waiting) >= queueLimit && !q.closed {
		q.room.Wait()
	}
	if !q.closed {
		q.waiting = append(q.waiting, events...)
		signal(q.arrived)
	}
}

func (q *queue) take() []Event {
	q.mu.Lock()
	defer q.mu.Unlock()
	select {
	case <-q.arrived:
	default:
	}
	clear(q.taken)
	q.taken, q.waiting = q.waiting, q.taken[:0]
	q.room.Broadcast()
	return q.taken
}

func (q *queue) close() {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.closed = true
	q.room.Broadcast()
}

// A clock gives instants that always increase, in whole microseconds so that a
// recording holds them exactly. It follows the wall clock forward, as after a suspend,
// but never back.
type clock struct {
	mu      sync.Mutex
	last    time.Time // without a monotonic reading
	reading time.Time // the time.Now behind last
}

func (c *clock) now() time.Time {
	c.mu.Lock()
	defer c.mu.Unlock()
	reading := time.Now()
	now := reading.UTC().Truncate(time.Microsecond)
	if !c.reading.IsZero() {
		elapsed := reading.Sub(c.reading).Truncate(time.Microsecond)
		if steady := c.last.Add(max(elapsed, time.Microsecond)); steady.After(now) {
			now = steady
		}
	}
	c.last = now
	c.reading = reading
	return now
}

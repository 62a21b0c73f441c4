package offsets

import "sync"

// queueLimit is how many events may wait before those who push have to wait too. Nothing is ever dropped.
const queueLimit = 2048

// A queue gathers events from every broker until the loop takes them as one step.
type queue struct {
	arrived chan struct{} // holds a token while events are waiting

	mu      sync.Mutex
	room    sync.Cond // signalled when the queue is emptied or closed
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

// take returns the waiting events, which are valid until the next call.
func (q *queue) take() []Event {
	q.mu.Lock()
	defer q.mu.Unlock()

	select {
	case <-q.arrived:
	default:
	}
	clear(q.taken)
	q.taken, q.waiting = q.waiting, q.taken
	q.waiting = q.waiting[:0]
	q.room.Broadcast()
	return q.taken
}

// close frees the goroutines that wait to push, and drops whatever is pushed later.
func (q *queue) close() {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.closed = true
	q.room.Broadcast()
}

// signal leaves a token in a channel of capacity one, unless a token is there already.
func signal(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

package outbox

import (
	"context"
	"sync"
)

// A readyList holds the queues that wait for a worker, in order. Unlike a channel it has no limit, so adding never blocks.
type readyList struct {
	added chan struct{} // holds a token once the list may have grown

	mu     sync.Mutex
	queues []*incidentQueue
}

func newReadyList() *readyList { return &readyList{added: make(chan struct{}, 1)} }

func (l *readyList) add(q *incidentQueue) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.queues = append(l.queues, q)
	select {
	case l.added <- struct{}{}:
	default:
	}
}

// take waits for a queue, and returns nil if ctx ends first. Only the worker that has the turn calls it.
func (l *readyList) take(ctx context.Context) *incidentQueue {
	for {
		if q := l.pop(); q != nil {
			return q
		}
		select {
		case <-l.added:
		case <-ctx.Done():
			return nil
		}
	}
}

func (l *readyList) pop() *incidentQueue {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.queues) == 0 {
		return nil
	}
	q := l.queues[0]
	l.queues[0] = nil
	l.queues = l.queues[1:]
	return q
}

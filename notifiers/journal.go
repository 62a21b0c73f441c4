package notifiers

import "time"

// A Journal keeps unsent messages across a restart, and identifies them by their Serial. Its methods must not block.
type Journal interface {
	// Holds reports whether this process owns an incident now, and so may send its messages. While it returns
	// false, the messages wait.
	Holds(cluster, group string) bool
	// Replace atomically stores some of an incident's messages and deletes others.
	Replace(keep, forget []Message)
	// Done deletes a message that was delivered or, if err is not nil, given up on.
	Done(m Message, err error)
}

type noJournal struct{}

func (noJournal) Holds(_, _ string) bool { return true }
func (noJournal) Replace(_, _ []Message) {}
func (noJournal) Done(Message, error)    {}

// postponeIfNotOwned reports whether a queue's messages must not be sent now. Unless the queue has been released,
// it then schedules another try. The caller holds o.mu.
func (o *Outbox) postponeIfNotOwned(q *incidentQueue) bool {
	if q.released {
		return true
	}
	if !o.journal.Holds(q.key.cluster, q.key.group) {
		o.retryIn(q, time.Second)
		return true
	}
	return false
}

// Release stops delivering some incidents, and leaves their unsent messages in the journal for another outbox.
// The function wait returns once none of their messages is in flight.
func (o *Outbox) Release(released func(cluster, group string) bool) (wait func()) {
	o.mu.Lock()
	defer o.mu.Unlock()

	var queues []*incidentQueue
	for key, q := range o.queues {
		if released(key.cluster, key.group) {
			q.released = true
			queues = append(queues, q)
			o.remove(q)
		}
	}
	return func() {
		for _, q := range queues {
			q.inFlight.Wait()
		}
	}
}

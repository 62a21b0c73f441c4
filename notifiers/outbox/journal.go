package outbox

import (
	"time"

	"lagwatch/notifiers"
)

// A Journal keeps unsent messages across a restart, and identifies them by their Serial. Only Flush may block.
type Journal interface {
	// Holds reports whether this process owns an incident now, and so may send its messages. While it returns
	// false, the messages wait.
	Holds(cluster, group string) bool
	// Replace atomically stores some of an incident's messages and deletes others.
	Replace(keep, forget []notifiers.Message)
	// Done deletes a message that was delivered or, if err is not nil, given up on.
	Done(m notifiers.Message, err error)
	// PartDone is Done for a part of a message, when a silence holds back the rest. The message stays.
	PartDone(m notifiers.Message, err error)
	// Delayed is called for the first of a row of failures, after which the message is tried again.
	Delayed(m notifiers.Message, err error)
	// Flush waits until what the journal has been told of an incident is saved. An outbox starts no other message
	// before the end of the last is saved, so a crash repeats only a message that was in flight.
	Flush(cluster, group string)
}

// Release stops delivering some incidents, and leaves their unsent messages in the journal for another outbox.
// The function wait returns once none of their messages is in flight.
func (o *Outbox) Release(released func(cluster, group string) bool) (wait func()) {
	o.mu.Lock()
	defer o.mu.Unlock()

	var queues []*incidentQueue
	for key, q := range o.queues {
		if released(key.Cluster, key.Group) {
			queues = append(queues, q)
			o.release(q)
		}
	}
	return func() {
		for _, q := range queues {
			q.inFlight.Wait()
		}
	}
}

func (o *Outbox) release(q *incidentQueue) {
	q.released = true
	o.remove(q)
	if q.retry != nil {
		q.retry.Stop()
	}
	if a := q.attempt; a != nil && a.isWaiting {
		a.withdrawn = true
		a.cancel()
	} else if a != nil {
		time.AfterFunc(hangsAfter, a.cancel) // the next owner cannot wait for as long as a mail server may take
	}
}

// Discard gives up on every message that is waiting, for a receiver that has gone for good.
func (o *Outbox) Discard(reason error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, q := range o.queues {
		for _, m := range q.messages {
			o.journal.Done(m.Message, reason)
		}
		o.release(q)
	}
}

package notifiers

import "time"

// A Journal keeps unsent messages across a restart, by their Serial. Its methods must not wait.
type Journal interface {
	// Holds reports whether an incident's messages may be sent now. They wait while it says no.
	Holds(cluster, group string) bool
	// Replace stores some of an incident's messages and forgets others, both or neither.
	Replace(keep, forget []Message)
	// Done forgets a message that was delivered, or with an error, given up on.
	Done(m Message, err error)
}

type noJournal struct{}

func (noJournal) Holds(_, _ string) bool { return true }
func (noJournal) Replace(_, _ []Message) {}
func (noJournal) Done(Message, error)    {}

// holds puts off a lane that may not be sent now.
func (o *Outbox) holds(l *lane) bool {
	held := !l.released && o.journal.Holds(l.key.cluster, l.key.group)
	if !held && !l.released {
		o.retryIn(l, time.Second)
	}
	return held
}

// Release leaves some incidents' unsent messages in the journal, for another outbox. wait returns
// once none of them is in flight.
func (o *Outbox) Release(released func(cluster, group string) bool) (wait func()) {
	o.mu.Lock()
	defer o.mu.Unlock()
	var lanes []*lane
	for key, l := range o.lanes {
		if released(key.cluster, key.group) {
			l.released = true
			lanes = append(lanes, l)
			o.remove(l)
		}
	}
	return func() {
		for _, l := range lanes {
			l.inFlight.Wait()
		}
	}
}

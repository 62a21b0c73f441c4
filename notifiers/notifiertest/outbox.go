package notifiertest

import (
	"log/slog"
	"sync"
	"testing"
	"time"

	"lagwatch/notifiers"
	"lagwatch/notifiers/outbox"
)

// An Outbox is a real one, whose source gives it the messages of each subject as they were passed to Send.
type Outbox struct {
	*outbox.Outbox

	mu       sync.Mutex
	waiting  map[notifiers.Subject][]notifiers.Message
	leaseEnd time.Time
}

// StartOutbox gives one that is closed with the test.
func StartOutbox(t *testing.T, r notifiers.Receiver) *Outbox {
	o := &Outbox{waiting: map[notifiers.Subject][]notifiers.Message{}}
	o.Outbox = outbox.New(r, o, slog.New(slog.DiscardHandler))
	t.Cleanup(func() { o.Close(t.Context()) })
	return o
}

// Send makes the receiver behind on some messages, all of which are as urgent as a page.
func (o *Outbox) Send(messages ...notifiers.Message) { o.SendAs(notifiers.Page, messages...) }

// SendAs is Send for another urgency.
func (o *Outbox) SendAs(urgency notifiers.Urgency, messages ...notifiers.Message) {
	for _, m := range messages {
		o.mu.Lock()
		o.waiting[m.Subject()] = append(o.waiting[m.Subject()], m)
		o.mu.Unlock()
		o.SetBehind(m.Subject(), urgency)
	}
}

// HoldUntil ends the lease at some time. Until it is called, the lease never ends.
func (o *Outbox) HoldUntil(end time.Time) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.leaseEnd = end
}

// Holds implements [outbox.Source].
func (o *Outbox) Holds(_, _ string) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.leaseEnd.IsZero() || time.Now().Before(o.leaseEnd)
}

// Flush implements [outbox.Source].
func (*Outbox) Flush(_, _ string) {}

// Draft implements [outbox.Source].
func (o *Outbox) Draft(s notifiers.Subject, _ string) *outbox.Draft {
	end := func(sent int) {
		o.mu.Lock()
		o.waiting[s] = o.waiting[s][sent:]
		isBehind := len(o.waiting[s]) > 0
		o.mu.Unlock()
		if isBehind {
			o.SetBehind(s, notifiers.CrowdedPage)
		}
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	if len(o.waiting[s]) == 0 {
		return nil
	}
	return &outbox.Draft{Message: o.waiting[s][0], IsWanted: func() bool { return true }, Finish: func(error) { end(1) }, Postpone: func(error) { end(0) }}
}

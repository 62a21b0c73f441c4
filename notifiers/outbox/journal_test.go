package outbox_test

import (
	"context"
	"log/slog"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"lagwatch/notifiers"
	"lagwatch/notifiers/notifiertest"
	"lagwatch/notifiers/outbox"
)

// A leasedJournal holds every incident until its lease ends.
type leasedJournal struct {
	mu    sync.Mutex
	until time.Time
	done  []string
}

func (j *leasedJournal) Holds(_, _ string) bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	return time.Now().Before(j.until)
}

func (j *leasedJournal) Done(m notifiers.Message, _ error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.done = append(j.done, m.Group+": "+string(m.Reason))
}

func (*leasedJournal) Replace(_, _ []notifiers.Message)  {}
func (*leasedJournal) PartDone(notifiers.Message, error) {}
func (*leasedJournal) Delayed(notifiers.Message, error)  {}
func (*leasedJournal) Flush(_, _ string)                 {}

func (j *leasedJournal) after(d time.Duration, lease time.Duration) []string {
	time.Sleep(d)
	j.mu.Lock()
	defer j.mu.Unlock()
	j.until = time.Now().Add(lease)
	return slices.Sorted(slices.Values(j.done))
}

func TestMessagesWaitForTheLeaseAndReleasedOnesStayInTheJournal(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		j := &leasedJournal{}
		o := outbox.New(notifiers.Receiver{Notifier: notifierFunc(func(context.Context, notifiers.Message) error {
			time.Sleep(5 * time.Second)
			return nil
		})}, j, slog.New(slog.DiscardHandler))
		defer o.Close(t.Context())
		o.Send(notifiertest.NewMessage("stays", notifiers.Opened, "+C"), notifiertest.NewMessage("leaves", notifiers.Opened, "+C"), notifiertest.NewMessage("leaves", notifiers.Closed, "-C"))
		if done := j.after(time.Minute, time.Hour); len(done) > 0 {
			t.Fatalf("sent without a lease: %q", done)
		}
		time.Sleep(2 * time.Second)
		o.Release(func(_, group string) bool { return group == "leaves" })()
		if done := j.after(0, time.Hour); !slices.Contains(done, "leaves: first notification") {
			t.Errorf("the release did not wait for what was in flight: %q", done)
		}
		if done := j.after(time.Minute, 0); !slices.Equal(done, []string{"leaves: first notification", "stays: first notification"}) || o.Stats().Waiting > 0 {
			t.Errorf("sent %q, with %+v", done, o.Stats())
		}
	})
}

func TestAFailureIsOverOnceItsMessagesAreReleased(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		o, _ := open(t, down)
		o.Send(notifiertest.NewMessage("g", notifiers.Opened, "+W"))
		time.Sleep(time.Minute)
		before := o.Stats()
		o.Release(func(_, _ string) bool { return true })()
		if after := o.Stats(); before.FailingSince.IsZero() || !after.FailingSince.IsZero() {
			t.Errorf("before: %+v; after: %+v", before, after)
		}
	})
}

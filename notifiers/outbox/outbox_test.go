package outbox_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"lagwatch/notifiers"
	"lagwatch/notifiers/notifiertest"
	"lagwatch/notifiers/outbox"
)

// A receiver answers as a test tells it to, in synctest's time.
type receiver struct {
	mu        sync.Mutex
	answer    func(notifiers.Message) error
	attempts  []time.Time
	delivered []notifiers.Message
}

func (r *receiver) answers(answer func(notifiers.Message) error) {
	synctest.Wait()
	r.mu.Lock()
	defer r.mu.Unlock()
	r.answer = answer
}

type notifierFunc func(context.Context, notifiers.Message) error

func (f notifierFunc) Notify(ctx context.Context, _ notifiers.Gate, m notifiers.Message) error {
	return f(ctx, m)
}

func open(t *testing.T, answer func(notifiers.Message) error) (*notifiertest.Outbox, *receiver) {
	r := &receiver{answer: answer}
	return notifiertest.StartOutbox(t, notifiers.Receiver{Notifier: r}), r
}

func (r *receiver) Notify(_ context.Context, _ notifiers.Gate, m notifiers.Message) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.attempts = append(r.attempts, time.Now())
	err := r.answer(m)
	if err == nil {
		r.delivered = append(r.delivered, m)
	}
	return err
}

func (r *receiver) expect(t *testing.T, want ...string) {
	t.Helper()
	time.Sleep(10 * time.Minute)
	r.mu.Lock()
	defer r.mu.Unlock()
	var got []string
	for _, m := range r.delivered {
		got = append(got, notifiertest.Describe(m))
	}
	r.delivered = nil
	if !slices.Equal(got, want) {
		t.Errorf("\n got %q\nwant %q", got, want)
	}
}

func up(notifiers.Message) error   { return nil }
func down(notifiers.Message) error { return errors.New("connection refused") }

func hasOnly(stats, want outbox.Stats) bool {
	want.StateText = stats.StateText
	return stats == want && stats.StateText != ""
}

func TestReplicasAgreeOnOneStateInEitherOrder(t *testing.T) {
	untried, works := outbox.Stats{State: outbox.Untried}, outbox.Stats{State: outbox.OK}
	fails := outbox.Stats{State: outbox.Failing, FailingSince: notifiertest.Dawn, LastError: "first"}
	failsLater := outbox.Stats{State: outbox.Failing, FailingSince: notifiertest.Dawn.Add(time.Hour), LastError: "second"}
	for _, pair := range [][2]outbox.Stats{{untried, untried}, {works, untried}, {fails, works}, {fails, untried}, {fails, failsLater}} {
		if want, other := pair[0], pair[1]; !hasOnly(want.Add(other), want) || !hasOnly(other.Add(want), want) {
			t.Errorf("%+v and %+v", want.Add(other), other.Add(want))
		}
	}
}

func TestRetriesBackOffAndNeverGiveUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		o, r := open(t, down)
		o.Send(notifiertest.NewMessage("g", notifiers.Opened, "+W"))
		time.Sleep(24 * time.Hour)
		r.answers(up)
		r.expect(t, "first notification: +W")
		n := len(r.attempts)
		first, last := r.attempts[1].Sub(r.attempts[0]), r.attempts[n-1].Sub(r.attempts[n-2])
		if stats := o.Stats(); first > 2*time.Second || last < 45*time.Second || last > 76*time.Second || !hasOnly(stats, outbox.Stats{Sent: 1, Retried: int64(n - 1), State: outbox.OK}) {
			t.Errorf("waits from %v to %v; %+v", first, last, stats)
		}
	})
}

func TestRetryAfterPausesTheWholeReceiver(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		o, r := open(t, func(notifiers.Message) error {
			return &notifiers.Error{RetryAfter: 90 * time.Second}
		})
		o.Send(notifiertest.NewMessage("a", notifiers.Opened, "+W"))
		r.answers(up)
		o.Send(notifiertest.NewMessage("b", notifiers.Opened, "+W"))
		r.expect(t, "first notification: +W", "first notification: +W")
		if wait := r.attempts[1].Sub(r.attempts[0]); wait != 90*time.Second {
			t.Errorf("the next attempt came after %v", wait)
		}
	})
}

func TestOneBadIncidentHoldsUpNoOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		o, r := open(t, func(m notifiers.Message) error {
			return map[string]error{"failing": &notifiers.Error{Class: notifiers.Transient}, "rejected": &notifiers.Error{Class: notifiers.Rejected}}[m.Group]
		})
		for _, group := range []string{"failing", "rejected", "fine"} {
			o.Send(notifiertest.NewMessage(group, notifiers.Opened, "+W"))
		}
		r.expect(t, "first notification: +W")
		if stats := o.Stats(); stats.Rejected == 0 || stats.Waiting != 2 || !stats.Refused {
			t.Errorf("%+v", stats)
		}
	})
}

func TestAHungReceiverNeverBlocksSendOrClose(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		o := notifiertest.StartOutbox(t, notifiers.Receiver{Notifier: notifierFunc(func(ctx context.Context, _ notifiers.Message) error {
			<-ctx.Done()
			return ctx.Err()
		})})
		began, m := time.Now(), notifiertest.NewMessage("", notifiers.Opened, "+W")
		for i := range 50_000 {
			m.Group = fmt.Sprint(i)
			o.Send(m)
		}
		ctx, cancel := context.WithTimeout(t.Context(), 5*time.Second)
		defer cancel()
		o.Close(ctx)
		if stats := o.Stats(); time.Since(began) != 5*time.Second || !hasOnly(stats, outbox.Stats{Waiting: 50_000, State: outbox.Untried}) {
			t.Errorf("after %v: %+v", time.Since(began), stats)
		}
	})
}

func TestCloseTriesOnceMoreWithoutWaitingOutTheBackoff(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		o, r := open(t, down)
		o.Send(notifiertest.NewMessage("g", notifiers.Opened, "+W"))
		time.Sleep(time.Hour)
		r.answers(up)
		began := time.Now()
		o.Close(t.Context())
		if time.Since(began) != 0 || o.Stats().Sent != 1 {
			t.Errorf("after %v: %+v", time.Since(began), o.Stats())
		}
	})
}

func TestTheMostUrgentMessageIsTheNextThatABusyReceiverTakes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		o, r := open(t, func(notifiers.Message) error { return &notifiers.Error{Status: http.StatusTooManyRequests} })
		for i := range 1000 {
			o.SendAs(notifiers.CrowdedPage, notifiertest.NewMessage(fmt.Sprint(i), notifiers.Opened, "+W"))
		}
		time.Sleep(time.Minute + time.Millisecond)
		o.SendAs(notifiers.Update, notifiertest.NewMessage("over", notifiers.Closed, "-W"))
		o.SendAs(notifiers.OwnAlert, notifiertest.NewMessage("", notifiers.Opened, "+C"))
		tries := o.Stats().Retried
		r.answers(up)
		time.Sleep(time.Second)
		synctest.Wait()
		r.mu.Lock()
		defer r.mu.Unlock()
		if tries > 70 || len(r.delivered) != 1002 || r.delivered[0].Group != "" || r.delivered[1].Group != "over" {
			t.Errorf("after %d tries, it took %d messages, and first %+v", tries, len(r.delivered), r.delivered[:2])
		}
	})
}

func TestRetryAfterIsBoundedAndEndsWithAReload(t *testing.T) {
	for reloads, want := range map[bool]time.Duration{false: notifiers.LongestPause, true: time.Second} {
		synctest.Test(t, func(t *testing.T) {
			o, r := open(t, func(notifiers.Message) error { return &notifiers.Error{RetryAfter: time.Hour} })
			o.Send(notifiertest.NewMessage("g", notifiers.Opened, "+W"))
			r.answers(up)
			time.Sleep(time.Second)
			if reloads {
				o.SetReceiver(notifiers.Receiver{Notifier: r})
			}
			r.expect(t, "first notification: +W")
			if wait := r.attempts[1].Sub(r.attempts[0]); wait != want {
				t.Errorf("it waited %v, want %v", wait, want)
			}
		})
	}
}

func TestMessagesWaitForTheLeaseAndAReleaseWaitsForWhatIsInFlight(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		o := notifiertest.StartOutbox(t, notifiers.Receiver{Notifier: notifierFunc(func(context.Context, notifiers.Message) error {
			time.Sleep(5 * time.Second)
			return nil
		})})
		o.HoldUntil(time.Now())
		o.Send(notifiertest.NewMessage("stays", notifiers.Opened, "+C"), notifiertest.NewMessage("leaves", notifiers.Opened, "+C"))
		time.Sleep(time.Minute)
		if stats := o.Stats(); stats.Sent > 0 {
			t.Fatalf("sent without a lease: %+v", stats)
		}
		o.HoldUntil(time.Now().Add(time.Hour))
		time.Sleep(2 * time.Second)
		o.Release(func(_, _ string) bool { return true })()
		if stats := o.Stats(); !hasOnly(stats, outbox.Stats{Sent: 2, State: outbox.OK}) {
			t.Errorf("the release did not wait for what was in flight: %+v", stats)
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
		if after := o.Stats(); before.FailingSince.IsZero() || !after.FailingSince.IsZero() || after.State != outbox.Untried {
			t.Errorf("before: %+v; after: %+v", before, after)
		}
	})
}

package outbox_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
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

func open(t *testing.T, answer func(notifiers.Message) error) (*outbox.Outbox, *receiver) {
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

func TestWhatAReceiverHearsAfterAnOutage(t *testing.T) {
	opening := notifiertest.NewMessage("g", notifiers.Opened, "+W1")
	for name, test := range map[string]struct {
		notified bool // of the opening, before the outage
		missed   []notifiers.Message
		want     []string
	}{
		"only the newest state": {false,
			[]notifiers.Message{opening, notifiertest.NewMessage("g", notifiers.AlertsJoined, "+W1", "+W2"), notifiertest.NewMessage("g", notifiers.AlertsLeft, "+W1", "-W2")},
			[]string{"first notification: +W1"}},
		"an incident that came and went": {false,
			[]notifiers.Message{opening, notifiertest.NewMessage("g", notifiers.AlertsJoined, "+W1", "+W2"), notifiertest.NewMessage("g", notifiers.Closed, "-W1", "-W2")},
			[]string{"first notification: +W1 +W2", "all alerts resolved: -W1 -W2"}},
		"a resolve that was in a superseded message": {true,
			[]notifiers.Message{notifiertest.NewMessage("g", notifiers.AlertsJoined, "+W2", "-W1"), notifiertest.NewMessage("g", notifiers.Closed, "-W2")},
			[]string{"all alerts resolved: -W1 -W2"}},
		"an incident that closed and opened again": {true,
			[]notifiers.Message{notifiertest.NewMessage("g", notifiers.Closed, "-W1"), notifiertest.NewMessage("g", notifiers.Opened, "+W2")},
			[]string{"first notification: +W2 -W1"}},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				o, r := open(t, up)
				if test.notified {
					o.Send(opening)
					r.expect(t, notifiertest.Describe(opening))
				}
				r.answers(down)
				for _, m := range test.missed {
					o.Send(m)
					synctest.Wait()
				}
				r.answers(up)
				r.expect(t, test.want...)
			})
		})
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
		if stats := o.Stats(); first > 2*time.Second || last < 45*time.Second || last > 76*time.Second || stats != (outbox.Stats{Sent: 1, Retried: int64(n - 1)}) {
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
		for i := range outbox.CrowdedFrom + 1 {
			m.Group = fmt.Sprint(i)
			o.Send(m)
		}
		o.Send(notifiertest.NewMessage("brief", notifiers.Opened, "+W"), notifiertest.NewMessage("brief", notifiers.Closed, "-W")) // only what has ended may be dropped
		ctx, cancel := context.WithTimeout(t.Context(), 5*time.Second)
		defer cancel()
		o.Close(ctx)
		if stats := o.Stats(); time.Since(began) != 5*time.Second || stats != (outbox.Stats{Dropped: 2, Waiting: outbox.CrowdedFrom + 1}) {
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

func TestAFlakyReceiverEndsUpKnowingThatEveryIncidentOpenedAndClosed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		luck, script := rand.New(rand.NewPCG(1, 1)), rand.New(rand.NewPCG(2, 2))
		o, r := open(t, func(notifiers.Message) error {
			return []error{nil, &notifiers.Error{Class: notifiers.Transient}}[luck.IntN(2)]
		})
		const groups = 200
		for _, next := range [][]string{{string(notifiers.Opened), "+W1"}, {string(notifiers.AlertsJoined), "+W1", "+W2"}, {string(notifiers.AlertsLeft), "+W2", "-W1"}, {string(notifiers.Closed), "-W2"}} {
			for _, i := range script.Perm(groups) {
				o.Send(notifiertest.NewMessage(fmt.Sprint(i), notifiers.Reason(next[0]), next[1:]...))
				time.Sleep(time.Duration(script.IntN(20)) * time.Millisecond)
			}
		}
		o.Close(context.Background())

		opened, believed := map[string]int{}, map[string]bool{}
		for _, m := range r.delivered {
			if m.Reason == notifiers.Opened {
				opened[m.Group]++
			}
			for _, a := range m.Alerts {
				believed[a.Fingerprint] = true
				if !notifiers.IsFiring(a) {
					delete(believed, a.Fingerprint)
				}
			}
		}
		for i := range groups {
			if opened[fmt.Sprint(i)] != 1 {
				t.Errorf("group %d opened %d times", i, opened[fmt.Sprint(i)])
			}
		}
		if len(believed) > 0 {
			t.Errorf("never resolved: %v", believed)
		}
	})
}

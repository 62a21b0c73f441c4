package notifiers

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

	"lagwatch/engine"
)

// message takes alerts as describe gives them.
func message(group string, reason Reason, alerts ...string) Message {
	m := Message{Receiver: "pager", Cluster: "prod", Group: group, At: dawn.Add(time.Minute), Since: dawn, Reason: reason}
	for _, a := range alerts {
		m.Alerts = append(m.Alerts, newAlert(group, a[1:], map[byte]engine.State{'+': engine.StateFiring, '-': engine.StateResolved}[a[0]]))
		if a[0] == '+' && (reason == Opened || (reason == AlertsJoined && a == alerts[len(alerts)-1])) {
			m.newAlerts = append(m.newAlerts, group+a[1:])
		}
	}
	return m
}

// A receiver answers as a test tells it to, in synctest's time.
type receiver struct {
	mu        sync.Mutex
	answer    func(Message) error
	attempts  []time.Time
	delivered []Message
}

func (r *receiver) answers(answer func(Message) error) {
	synctest.Wait()
	r.mu.Lock()
	defer r.mu.Unlock()
	r.answer = answer
}

type notifierFunc func(context.Context, Message) error

func (f notifierFunc) Notify(ctx context.Context, m Message) error { return f(ctx, m) }

func open(t *testing.T, answer func(Message) error) (*Outbox, *receiver) {
	r := &receiver{answer: answer}
	o := NewOutbox(notifierFunc(func(_ context.Context, m Message) error {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.attempts = append(r.attempts, time.Now())
		err := r.answer(m)
		if err == nil {
			r.delivered = append(r.delivered, m)
		}
		return err
	}), nil, nil)
	t.Cleanup(func() { o.Close(t.Context()) })
	return o, r
}

func (r *receiver) expect(t *testing.T, want ...string) {
	t.Helper()
	time.Sleep(10 * time.Minute)
	r.mu.Lock()
	defer r.mu.Unlock()
	var got []string
	for _, m := range r.delivered {
		got = append(got, describe(m))
	}
	r.delivered = nil
	if !slices.Equal(got, want) {
		t.Errorf("\n got %q\nwant %q", got, want)
	}
}

func up(Message) error   { return nil }
func down(Message) error { return errors.New("connection refused") }

func TestWhatAReceiverHearsAfterAnOutage(t *testing.T) {
	opening := message("g", Opened, "+W1")
	for name, test := range map[string]struct {
		notified bool // of the opening, before the outage
		missed   []Message
		want     []string
	}{
		"only the newest state": {false,
			[]Message{opening, message("g", AlertsJoined, "+W1", "+W2"), message("g", AlertsLeft, "+W1", "-W2")},
			[]string{"first notification: +W1"}},
		"an incident that came and went": {false,
			[]Message{opening, message("g", AlertsJoined, "+W1", "+W2"), message("g", Closed, "-W1", "-W2")},
			[]string{"first notification: +W1 +W2", "all alerts resolved: -W1 -W2"}},
		"a resolve that was in a superseded message": {true,
			[]Message{message("g", AlertsJoined, "+W2", "-W1"), message("g", Closed, "-W2")},
			[]string{"all alerts resolved: -W1 -W2"}},
		"an incident that closed and opened again": {true,
			[]Message{message("g", Closed, "-W1"), message("g", Opened, "+W2")},
			[]string{"first notification: +W2 -W1"}},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				o, r := open(t, up)
				if test.notified {
					o.Send(opening)
					r.expect(t, describe(opening))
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
		o.Send(message("g", Opened, "+W"))
		time.Sleep(24 * time.Hour)
		r.answers(up)
		r.expect(t, "first notification: +W")
		n := len(r.attempts)
		first, last := r.attempts[1].Sub(r.attempts[0]), r.attempts[n-1].Sub(r.attempts[n-2])
		if stats := o.Stats(); first > 2*time.Second || last < 45*time.Second || last > 76*time.Second || stats != (OutboxStats{Sent: 1, Retried: int64(n - 1)}) {
			t.Errorf("waits from %v to %v; %+v", first, last, stats)
		}
	})
}

func TestRetryAfterPausesTheWholeReceiver(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		o, r := open(t, func(Message) error {
			return &receiverError{retryAfter: 90 * time.Second}
		})
		o.Send(message("a", Opened, "+W"))
		r.answers(up)
		o.Send(message("b", Opened, "+W"))
		r.expect(t, "first notification: +W", "first notification: +W")
		if wait := r.attempts[1].Sub(r.attempts[0]); wait != 90*time.Second {
			t.Errorf("the next attempt came after %v", wait)
		}
	})
}

func TestOneBadIncidentHoldsUpNoOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		o, r := open(t, func(m Message) error {
			return map[string]error{"failing": errorForStatus(500), "rejected": errorForStatus(400)}[m.Group]
		})
		for _, group := range []string{"failing", "rejected", "fine"} {
			o.Send(message(group, Opened, "+W"))
		}
		r.expect(t, "first notification: +W")
		if stats := o.Stats(); stats.Rejected == 0 || stats.Waiting != 2 || !stats.Refused {
			t.Errorf("%+v", stats)
		}
	})
}

func TestAHungReceiverNeverBlocksSendOrClose(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		o := NewOutbox(notifierFunc(func(ctx context.Context, _ Message) error {
			<-ctx.Done()
			return ctx.Err()
		}), nil, nil)
		began, m := time.Now(), message("", Opened, "+W")
		for i := range crowdedFrom + 1 {
			m.Group = fmt.Sprint(i)
			o.Send(m)
		}
		o.Send(message("brief", Opened, "+W"), message("brief", Closed, "-W")) // only what has ended may be dropped
		ctx, cancel := context.WithTimeout(t.Context(), 5*time.Second)
		defer cancel()
		o.Close(ctx)
		if stats := o.Stats(); time.Since(began) != 5*time.Second || stats != (OutboxStats{Dropped: 2, Waiting: crowdedFrom + 1}) {
			t.Errorf("after %v: %+v", time.Since(began), stats)
		}
	})
}

func TestCloseTriesOnceMoreWithoutWaitingOutTheBackoff(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		o, r := open(t, down)
		o.Send(message("g", Opened, "+W"))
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
		o, r := open(t, func(Message) error { return []error{nil, errorForStatus(503)}[luck.IntN(2)] })
		const groups = 200
		for _, next := range [][]string{{string(Opened), "+W1"}, {string(AlertsJoined), "+W1", "+W2"}, {string(AlertsLeft), "+W2", "-W1"}, {string(Closed), "-W2"}} {
			for _, i := range script.Perm(groups) {
				o.Send(message(fmt.Sprint(i), Reason(next[0]), next[1:]...))
				time.Sleep(time.Duration(script.IntN(20)) * time.Millisecond)
			}
		}
		o.Close(context.Background())

		opened, believed := map[string]int{}, map[string]bool{}
		for _, m := range r.delivered {
			if m.Reason == Opened {
				opened[m.Group]++
			}
			for _, a := range m.Alerts {
				believed[a.Fingerprint] = true
				if !isFiring(a) {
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

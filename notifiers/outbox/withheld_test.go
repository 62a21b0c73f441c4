package outbox_test

import (
	"encoding/json"
	"testing"
	"testing/synctest"
	"time"

	"lagwatch/notifiers"
	"lagwatch/notifiers/notifiertest"
	"lagwatch/notifiers/silence"
)

func TestASilenceStopsWhatIsAlreadyWaiting(t *testing.T) {
	escalation := notifiertest.NewMessage("g", notifiers.Escalated, "+C", "+W")
	escalation.News = []string{"gC"}
	for name, test := range map[string]struct {
		waiting       []notifiers.Message
		silence       string
		meanwhile     []notifiers.Message
		during, after []string
	}{
		"a page goes out when the silence ends": {
			waiting: []notifiers.Message{notifiertest.NewMessage("g", notifiers.Opened, "+C")}, silence: "group=g",
			after: []string{"first notification: +C"}},
		"a page whose alert resolves meanwhile wakes nobody": {
			waiting: []notifiers.Message{notifiertest.NewMessage("g", notifiers.Opened, "+C")}, silence: "group=g", meanwhile: []notifiers.Message{notifiertest.NewMessage("g", notifiers.Closed, "-C")},
			during: []string{"all alerts resolved: -C"}},
		"nor does one that had resolved before": {
			waiting: []notifiers.Message{notifiertest.NewMessage("g", notifiers.Opened, "+C"), notifiertest.NewMessage("g", notifiers.Closed, "-C")}, silence: "group=g",
			during: []string{"all alerts resolved: -C"}},
		"a resolve is not stopped": {
			waiting: []notifiers.Message{notifiertest.NewMessage("g", notifiers.AlertsLeft, "+C", "-W")}, silence: "group=g",
			during: []string{"some alerts resolved: +C -W"}},
		"the other alerts of a page go out": {
			waiting: []notifiers.Message{notifiertest.NewMessage("g", notifiers.Opened, "+C", "+W")}, silence: "severity=critical",
			during: []string{"first notification: +W"}, after: []string{"severity rose: +C +W"}},
		"an escalation waits whole": {
			waiting: []notifiers.Message{escalation}, silence: "severity=critical",
			after: []string{"severity rose: +C +W"}},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				o, r := open(t, down)
				for _, m := range test.waiting {
					stored, _ := json.Marshal(m) // as if a restart came between
					var restored notifiers.Message
					if err := json.Unmarshal(stored, &restored); err != nil {
						t.Fatal(err)
					}
					o.Send(restored)
				}
				synctest.Wait()
				o.SetSilences([]silence.Silence{{Matchers: notifiertest.Matchers(t, test.silence), EndsAt: time.Now().Add(15 * time.Minute)}})
				r.answers(up)
				time.Sleep(time.Minute)
				o.Send(test.meanwhile...)
				r.expect(t, test.during...)
				if waiting := o.Stats().Waiting; waiting > 0 {
					t.Errorf("%d incidents count as waiting for the receiver", waiting)
				}
				r.expect(t, test.after...)
			})
		})
	}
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

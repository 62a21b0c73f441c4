package notifiers

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

func silenceOf(t *testing.T, matcher string, lasts time.Duration) []Silence {
	var m Matcher
	if err := m.UnmarshalText([]byte(matcher)); err != nil {
		t.Fatal(err)
	}
	return []Silence{{Matchers: []Matcher{m}, EndsAt: time.Now().Add(lasts)}}
}

func TestASilenceStopsWhatIsAlreadyWaiting(t *testing.T) {
	escalation := message("g", Escalated, "+C", "+W")
	escalation.news = []string{"gC"}
	for name, test := range map[string]struct {
		waiting       []Message
		silence       string
		meanwhile     []Message
		during, after []string
	}{
		"a page goes out when the silence ends": {
			waiting: []Message{message("g", Opened, "+C")}, silence: "group=g",
			after: []string{"first notification: +C"}},
		"a page whose alert resolves meanwhile wakes nobody": {
			waiting: []Message{message("g", Opened, "+C")}, silence: "group=g", meanwhile: []Message{message("g", Closed, "-C")},
			during: []string{"all alerts resolved: -C"}},
		"nor does one that had resolved before": {
			waiting: []Message{message("g", Opened, "+C"), message("g", Closed, "-C")}, silence: "group=g",
			during: []string{"all alerts resolved: -C"}},
		"a resolve is not stopped": {
			waiting: []Message{message("g", AlertsLeft, "+C", "-W")}, silence: "group=g",
			during: []string{"some alerts resolved: +C -W"}},
		"the other alerts of a page go out": {
			waiting: []Message{message("g", Opened, "+C", "+W")}, silence: "severity=critical",
			during: []string{"first notification: +W"}, after: []string{"severity rose: +C +W"}},
		"an escalation waits whole": {
			waiting: []Message{escalation}, silence: "severity=critical",
			after: []string{"severity rose: +C +W"}},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				o, r := open(t, down)
				for _, m := range test.waiting {
					stored, _ := m.MarshalBinary() // as if a restart came between
					if err := m.UnmarshalBinary(stored); err != nil {
						t.Fatal(err)
					}
					o.Send(m)
				}
				synctest.Wait()
				o.SetSilences(silenceOf(t, test.silence, 15*time.Minute))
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

func TestAStoredMessageKeepsItsNews(t *testing.T) {
	const stored = `{"receiver":"pager","reason":"severity rose","alerts":[{"fingerprint":"a","state":"firing"},` +
		`{"fingerprint":"b","state":"firing"}],"serial":7,"news":["b"]}`
	var m Message
	if err := m.UnmarshalBinary([]byte(stored)); err != nil || m.Serial != 7 || m.isNews(m.Alerts[0]) || !m.isNews(m.Alerts[1]) {
		t.Errorf("%+v, %v", m, err)
	}
}

func TestRetryAfterIsBoundedAndEndsWithAReload(t *testing.T) {
	for reloads, want := range map[bool]time.Duration{false: longestPause, true: time.Second} {
		synctest.Test(t, func(t *testing.T) {
			o, r := open(t, func(Message) error { return &receiverError{retryAfter: time.Hour} })
			o.Send(message("g", Opened, "+W"))
			r.answers(up)
			time.Sleep(time.Second)
			if reloads {
				o.SetNotifier(o.notifier)
			}
			r.expect(t, "first notification: +W")
			if wait := r.attempts[1].Sub(r.attempts[0]); wait != want {
				t.Errorf("it waited %v, want %v", wait, want)
			}
		})
	}
}

// A wantedFor lets a message pass so many checks.
type wantedFor struct{ checks atomic.Int32 }

func (w *wantedFor) confirm() error {
	if w.checks.Add(-1) < 0 {
		return errWithdrawn
	}
	return nil
}

func TestEveryNotifierChecksItsMessageBeforeAndAfterItConnects(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if body, err := io.ReadAll(r.Body); err == nil {
			t.Errorf("this was sent: %s", body)
		}
	}))
	defer server.Close()
	for kind, open := range everyNotifier {
		for checks := range int32(2) {
			if kind == "heartbeat" || kind == "email" { // smtp_test.go does the same in SMTP
				continue
			}
			wanted := &wantedFor{}
			wanted.checks.Store(checks)
			n, _ := open(server.URL)
			if n.Notify(context.WithValue(t.Context(), attemptKey{}, wanted), message("g", Closed, "-C")) == nil {
				t.Errorf("%s gave no error", kind)
			}
		}
	}
}

func TestAResolveThatWaitsForItsPaceIsOvertaken(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := &standIn{t: t}
		s.serve = func(_ http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			s.log = append(s.log, string(body))
		}
		n, _ := NewWebhook(Webhook{URL: "http://127.0.0.1", PerMinute: 1})
		s.reach(n.(*webhook).client)
		o := NewOutbox(n, nil, nil)
		defer o.Close(t.Context())
		o.Send(message("other", Opened, "+C"), message("g", Closed, "-C"))
		time.Sleep(30 * time.Second)
		o.Send(message("g", Opened, "+C"))
		s.expect(`"group":"other"`, `"first notification"`)
	})
}

func TestAlertmanagerIsNotRefreshedWithWhatItWasNeverSent(t *testing.T) {
	notes := &testNotes{}
	n, _ := NewAlertmanager([]string{"http://127.0.0.1:9"}, Access{}, notes)
	withdrawn := context.WithValue(t.Context(), attemptKey{}, &wantedFor{})
	if err := n.Notify(withdrawn, message("g", Opened, "+C")); !errors.Is(err, errWithdrawn) || len(notes.All()) > 0 {
		t.Errorf("after %v, it would post %s", err, notes.All())
	}
}

func TestASlackThreadInALostChannelStartsAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var errs []string
		o, slack := newSlack(t, &testNotes{}, &errs)
		o.Send(message("g", Opened, "+W"))
		slack.expect(`^postMessage ts= thread= `)
		errs = []string{"is_inactive"}
		o.Send(message("g", Closed, "-W"))
		slack.expect(`^postMessage ts= thread= .*RESOLVED`)
	})
}

func TestASlackWebhookDropsOnlyABadPayload(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		http.Error(w, strings.ReplaceAll(r.URL.Path[1:], "-", "_"), http.StatusBadRequest)
	}))
	defer server.Close()
	for word, dropped := range map[string]bool{"invalid-payload": true, "no-active-hooks": false, "channel-not-found": false} {
		n, _ := NewSlack(server.URL+"/"+word, nil, nil)
		if err := n.Notify(t.Context(), message("g", Opened, "+W")); err == nil || errors.Is(err, ErrRejected) != dropped {
			t.Errorf("%s: %v", word, err)
		}
	}
}

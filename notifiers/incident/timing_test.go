package incident

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"lagwatch/engine/alerting"
	"lagwatch/notifiers"
	"lagwatch/notifiers/notifiertest"
	"lagwatch/notifiers/policy"
)

// play runs lines such as "90s +W1 -C ~W1=no_members", with the timers between them and
// for five hours after.
func play(t *testing.T, p *testBook, script []string) (sent []notifiers.Message) {
	t.Helper()
	for _, line := range append(script, "5h") {
		words := strings.Fields(line)
		elapsed, err := time.ParseDuration(words[0])
		if err != nil {
			t.Fatal(err)
		}
		at := notifiertest.Dawn.Add(elapsed)
		for due := p.Due(); !due.IsZero() && due.Before(at); due = p.Due() {
			sent = append(sent, p.step(due, nil)...)
		}
		var transitions []alerting.Transition
		for _, word := range words[1:] {
			name, cause, changed := strings.Cut(word[1:], "=")
			tr := alerting.Transition{Kind: alerting.Fired, Alert: notifiertest.Alert("g", name, alerting.StateFiring)}
			if changed {
				tr.Kind = alerting.Changed
				tr.Alert.Annotations["cause"] = cause
			} else if word[0] == '-' {
				tr.Kind = alerting.Resolved
				tr.Alert.State = alerting.StateResolved
			}
			transitions = append(transitions, tr)
		}
		sent = append(sent, p.step(at, transitions)...)
	}
	return sent
}

func TestWhenMessagesAreSent(t *testing.T) {
	for name, test := range map[string]struct{ script, want []string }{
		"an incident is one opening and one closing": {
			[]string{"1.5s +W2 +C +W1", "10m -C -W1 -W2"},
			[]string{"1.5s first notification: +C +W1 +W2", "10m0s all alerts resolved: -C -W1 -W2"}},
		"an info alert comes and goes unannounced beside a graver one": {
			[]string{"0s +C", "2m +I", "4m +W", "6m -I", "10m -C -W"},
			[]string{"0s first notification: +C", "4m0s new alerts added: +C +W +I", "10m0s all alerts resolved: -C -W -I"}},
		"a rise in severity goes at once": {
			[]string{"0s +W", "5s +C", "10s -C -W"},
			[]string{"0s first notification: +W", "5s severity rose: +C +W", "10s all alerts resolved: -C -W"}},
		"alerts that join wait out the minute, on a whole second": {
			[]string{"0.5s +W1", "10s +W2", "20s +I", "5m +W3", "5m1s -W1 -W2 -W3 -I"},
			[]string{"500ms first notification: +W1", "1m1s new alerts added: +W1 +W2 +I", "5m0s new alerts added: +W1 +W2 +W3 +I", "5m1s all alerts resolved: -W1 -W2 -W3 -I"}},
		"an alert that nobody was notified of gets no resolve": {
			[]string{"0s +W1", "10s +W2", "20s -W2", "10m -W1"},
			[]string{"0s first notification: +W1", "10m0s all alerts resolved: -W1"}},
		"an alert that leaves and comes back is no news": {
			[]string{"0s +C +W", "10s -C", "20s +C", "10m -C -W"},
			[]string{"0s first notification: +C +W", "10m0s all alerts resolved: -C -W"}},
		"alerts that resolve close together share the closing": {
			[]string{"0s +C +W", "10m -W", "10m9s -C"},
			[]string{"0s first notification: +C +W", "10m9s all alerts resolved: -C -W"}},
		"an alert that leaves is reported once": {
			[]string{"0s +C +W", "10m -C", "20m -W"},
			[]string{"0s first notification: +C +W", "10m15s some alerts resolved: +W -C", "20m0s all alerts resolved: -W"}},
		"one alert giving way to another keeps the incident open": {
			[]string{"0s +W1", "10s -W1 +W2", "10m -W2"},
			[]string{"0s first notification: +W1", "1m0s new alerts added: +W2 -W1", "10m0s all alerts resolved: -W2"}},
		"a new cause must hold for a minute": {
			[]string{"0s +W", "5m ~W=unknown", "5m30s ~W=stalled", "10m ~W=no_members", "20m ~W=none", "30m -W"},
			[]string{"0s first notification: +W", "11m0s cause changed: +W", "30m0s all alerts resolved: -W"}},
		"an open incident is recalled every four hours": {
			[]string{"0s +W"},
			[]string{"0s first notification: +W", "4h0m0s repeat interval elapsed: +W"}},
		"an info alert holds no page open, and does not seem to reopen it": {
			[]string{"0s +C", "2m +I", "10m -C"},
			[]string{"0s first notification: +C", "10m0s all alerts resolved: -C", "4h10m0s first notification: +I"}},
		"one that the receiver knows of still gets its resolve": {
			[]string{"0s +I", "2m +C", "10m -C", "20m -I"},
			[]string{"0s first notification: +I", "2m0s severity rose: +C +I", "10m0s all alerts resolved: -C", "20m0s all alerts resolved: -I"}},
		"an incident within one step is nothing": {[]string{"0s +W -W"}, nil},
	} {
		t.Run(name, func(t *testing.T) {
			var got []string
			for _, m := range play(t, newBook(policy.Routing{Receivers: []string{"pager"}}), test.script) {
				got = append(got, fmt.Sprint(m.At.Sub(notifiertest.Dawn), " ", notifiertest.Describe(m)))
			}
			if !slices.Equal(got, test.want) {
				t.Errorf("\n got %q\nwant %q", got, test.want)
			}
		})
	}
}

func TestAnIncidentThatComesBackSaysSo(t *testing.T) {
	var reopened []int
	for _, m := range play(t, newBook(policy.Routing{Receivers: []string{"pager"}}), []string{"0s +W", "1m -W", "2m +W", "3m -W", "4m +W", "5m -W", "2h +W"}) {
		if m.Reason == notifiers.Opened {
			reopened = append(reopened, m.Reopened)
		}
	}
	if !slices.Equal(reopened, []int{0, 1, 2, 0}) {
		t.Errorf("reopened: %v", reopened)
	}
}

func TestAnIncidentThatHasCalmedDownClosesAtOnce(t *testing.T) {
	script := []string{"0s +W", "1m -W", "2m +W", "3m -W", "4m +W", "5m -W", "6m +W", "7m -W", "21m +W", "30m -W"}
	var closedAt []time.Duration
	for _, m := range play(t, newBook(policy.Routing{Receivers: []string{"pager"}}), script) {
		if m.Reason == notifiers.Closed {
			closedAt = append(closedAt, m.At.Sub(notifiertest.Dawn)/time.Minute)
		}
	}
	if !slices.Equal(closedAt, []time.Duration{1, 3, 5, 17, 30}) {
		t.Errorf("closed at the minutes %d", closedAt)
	}
}

func TestALongOutageClosesAtOnceEvenAfterFlapping(t *testing.T) {
	p := newBook(policy.Routing{Receivers: []string{"pager"}})
	play := func(from, to time.Duration) []notifiers.Message {
		alert := notifiertest.Alert("g", "W", alerting.StateFiring)
		alert.FiredAt = notifiertest.Dawn.Add(from)
		p.step(alert.FiredAt, []alerting.Transition{{Kind: alerting.Fired, Alert: alert}})
		alert.State = alerting.StateResolved
		alert.ResolvedAt = notifiertest.Dawn.Add(to)
		return p.step(alert.ResolvedAt, []alerting.Transition{{Kind: alerting.Resolved, Alert: alert}})
	}
	for i := range time.Duration(flapsAfter) {
		play(2*i*time.Minute, (2*i+1)*time.Minute)
	}
	if sent := play(7*time.Minute, time.Hour); len(sent) != 1 || sent[0].Reason != notifiers.Closed || sent[0].Reopened != flapsAfter {
		t.Errorf("at its end it sent %+v", sent)
	}
}

func TestNoOpenIncidentIsForgottenHoweverManyThereAre(t *testing.T) {
	p := newBook(policy.Routing{Receivers: []string{"b", "a"}})
	const groups = maxClosed + 100
	for _, phase := range []struct {
		kind  alerting.TransitionKind
		state alerting.State
		want  notifiers.Reason
	}{{alerting.Fired, alerting.StateFiring, notifiers.Opened}, {alerting.Resolved, alerting.StateResolved, notifiers.Closed}} {
		var transitions []alerting.Transition
		for i := range groups {
			transitions = append(transitions, alerting.Transition{Kind: phase.kind, Alert: notifiertest.Alert(fmt.Sprint(i), "W", phase.state)})
		}
		sent := p.step(notifiertest.Dawn, transitions)
		ordered := slices.IsSortedFunc(sent, func(a, b notifiers.Message) int {
			return strings.Compare(a.Group+" "+a.Receiver, b.Group+" "+b.Receiver)
		})
		if len(sent) != 2*groups || !ordered || slices.ContainsFunc(sent, func(m notifiers.Message) bool { return m.Reason != phase.want }) {
			t.Errorf("%d messages for %q; ordered: %v", len(sent), phase.want, ordered)
		}
	}
}

func TestTimesFromAClockThatWasAheadHoldBackNoMessage(t *testing.T) {
	routing := policy.Routing{Receivers: []string{"chat"}}
	ahead := newBook(routing)
	ahead.step(notifiertest.Dawn.Add(8*time.Hour), []alerting.Transition{{Alert: notifiertest.Alert("g", "C1", alerting.StateFiring)}})
	p := newBook(routing)
	if _, err := p.Restore([]Record{ahead.records["g"]}); err != nil {
		t.Fatal(err)
	}
	expectSent(t, play(t, p, []string{"0s", "2m +C2", "3m -C1 -C2"}), "2m0s chat new alerts added: +C1 +C2", "3m0s chat all alerts resolved: -C1 -C2")
}

func TestANewOriginIsAnnouncedAndRecoveriesAreNot(t *testing.T) {
	p := newBook(policy.Routing{Receivers: []string{"pager"}})
	var sent []string
	step := func(after time.Duration, kind alerting.TransitionKind, link *alerting.Link) {
		a := notifiertest.Alert("g", "C", alerting.StateFiring)
		a.Diagnosis.Link = link
		messages := p.step(notifiertest.Dawn.Add(after), []alerting.Transition{{Kind: kind, Alert: a}})
		for _, m := range append(messages, p.step(notifiertest.Dawn.Add(after+time.Minute), nil)...) {
			sent = append(sent, fmt.Sprintf("%v %s", m.At.Sub(notifiertest.Dawn), m.Reason))
		}
	}
	step(0, alerting.Fired, nil)
	step(2*time.Minute, alerting.Changed, &alerting.Link{Origin: "host 192.0.2.7", Related: []string{"a", "b"}})
	step(4*time.Minute, alerting.Changed, &alerting.Link{Origin: "host 192.0.2.7", Related: []string{"a"}})
	step(6*time.Minute, alerting.Changed, nil)
	if got := strings.Join(sent, "; "); got != "0s first notification; 3m0s link to other groups changed; 7m0s link to other groups changed" {
		t.Error(got)
	}
}

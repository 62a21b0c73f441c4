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
	"lagwatch/notifiers/silence"
)

func expectSent(t *testing.T, sent []notifiers.Message, want ...string) {
	t.Helper()
	var got []string
	for _, m := range sent {
		got = append(got, fmt.Sprint(m.At.Sub(notifiertest.Dawn), " ", m.Receiver, " ", notifiertest.Describe(m)))
	}
	if !slices.Equal(got, want) {
		t.Errorf("\n got %q\nwant %q", got, want)
	}
}

func TestRoutesGiveEachReceiverItsOwnIncident(t *testing.T) {
	routing := policy.Routing{Receivers: []string{"chat", "pager", "other"}, Routes: []policy.Route{
		{Match: notifiertest.Matchers(t, "severity=critical"), Receivers: []string{"pager"}, Continue: true},
		{Match: notifiertest.Matchers(t, "severity=info")},
		{Receivers: []string{"chat"}, RepeatInterval: time.Hour},
		{Receivers: []string{"other"}},
	}}
	expectSent(t, play(t, newBook(routing), []string{"0s +W +I", "5m +C", "10m -C", "80m -W"}),
		"0s chat first notification: +W",
		"5m0s chat severity rose: +C +W", "5m0s pager first notification: +C",
		"10m0s pager all alerts resolved: -C", "10m15s chat some alerts resolved: +W -C",
		"1h10m15s chat repeat interval elapsed: +W", "1h20m0s chat all alerts resolved: -W")
}

var pagerOnly = policy.Routing{Receivers: []string{"pager"}}

func TestASilenceHoldsBackAllButResolves(t *testing.T) {
	p := newBook(pagerOnly)
	p.change(func(s *Settings) {
		s.Silences = []silence.Silence{{Matchers: notifiertest.Matchers(t, "group=g"), StartsAt: notifiertest.Dawn.Add(time.Minute), EndsAt: notifiertest.Dawn.Add(270 * time.Minute)}}
	})
	expectSent(t, play(t, p, []string{"0s +W1", "2m +C", "3m +W2", "4m -W2", "250m -W1"}),
		"0s pager first notification: +W1", "4h10m0s pager all alerts resolved: -W1", "4h30m0s pager first notification: +C")
}

func TestAMutedBlindAlertIsAnnouncedOnceItIsUnmuted(t *testing.T) {
	p := newBook(pagerOnly)
	blind := notifiertest.Alert("", "C", alerting.StateFiring)
	blind.Labels["alertname"] = alerting.BlindAlert

	p.MuteBlindAlert(true)
	expectSent(t, p.step(notifiertest.Dawn, []alerting.Transition{{Kind: alerting.Fired, Alert: blind}}))
	expectSent(t, play(t, p, []string{"1m +W", "2m -W"}), "1m0s pager first notification: +W", "2m0s pager all alerts resolved: -W")

	p.MuteBlindAlert(false)
	expectSent(t, p.step(notifiertest.Dawn.Add(6*time.Hour), nil), "6h0m0s pager first notification: +LagwatchBlind")

	p.MuteBlindAlert(true)
	blind.State = alerting.StateResolved
	expectSent(t, p.step(notifiertest.Dawn.Add(7*time.Hour), []alerting.Transition{{Kind: alerting.Resolved, Alert: blind}}),
		"7h0m0s pager all alerts resolved: -LagwatchBlind")
}

func TestASilenceCanLastUntilTheGroupHasCaughtUp(t *testing.T) {
	p := newBook(pagerOnly)
	p.change(func(s *Settings) {
		s.Silences = []silence.Silence{{ID: "replay", Matchers: notifiertest.Matchers(t, "group=g"), EndsAt: notifiertest.Dawn.Add(24 * time.Hour), UntilCaughtUp: true}}
	})
	for _, step := range []struct{ line, over string }{{"1m +I", ""}, {"2m +C", ""}, {"3m +W -C", ""}, {"4m -W", "replay"}} {
		expectSent(t, play(t, p, []string{step.line}))
		if strings.Join(p.caughtUp, "") != step.over {
			t.Errorf("after %s, want %q to be over", step.line, step.over)
		}
	}
}

func TestAMuteWindowRunsOverMidnightInItsOwnZone(t *testing.T) {
	// Dawn is 22:00 on a Friday there.
	night := policy.MuteWindow{Days: []time.Weekday{time.Friday}, From: 22*time.Hour + 30*time.Minute, To: time.Hour, Zone: time.FixedZone("", -5*3600)}
	routing := policy.Routing{Receivers: []string{"chat"}, Routes: []policy.Route{{Receivers: []string{"chat"}, Mute: []policy.MuteWindow{night}}}}
	expectSent(t, play(t, newBook(routing), []string{"0s +W1", "40m -W1", "50m +W2"}),
		"0s chat first notification: +W1", "40m0s chat all alerts resolved: -W1", "3h0m0s chat first notification: +W2")
	if routing.Muted(policy.Destination{Receiver: "chat", Route: 1}, notifiertest.Dawn.Add(25*time.Hour)) {
		t.Error("it holds on Saturday night")
	}
}

func TestANewRouteNotifiesItsReceiverAndTheOldOneStillGetsItsResolve(t *testing.T) {
	to := func(name string) policy.Routing {
		return policy.Routing{Receivers: []string{"a", "b"}, Routes: []policy.Route{{Receivers: []string{name}}}}
	}
	p := newBook(to("a"))
	sent := p.step(notifiertest.Dawn, []alerting.Transition{{Alert: notifiertest.Alert("g", "C", alerting.StateFiring)}})
	p.step(notifiertest.Dawn.Add(time.Second), nil)
	p.change(func(s *Settings) { s.Routing = to("b") })
	expectSent(t, append(sent, play(t, p, []string{"1m", "2m -C"})...),
		"0s a first notification: +C", "1m0s b first notification: +C", "2m0s a all alerts resolved: -C", "2m0s b all alerts resolved: -C")
}

func TestAGroupThatKeepsOpeningAndClosingIsDamped(t *testing.T) {
	var script []string
	for i := range 20 {
		script = append(script, fmt.Sprint(4*i, "m +C"), fmt.Sprint(4*i+2, "m -C"))
	}
	sent := play(t, newBook(pagerOnly), script)
	expectSent(t, sent[6:], "12m0s pager first notification: +C", "1h28m0s pager all alerts resolved: -C")
}

func TestAPageThatNoReceiverTakesGoesToAStandIn(t *testing.T) {
	routing := policy.Routing{
		Receivers: []string{"broken", "chat", "mail", "pager"},
		Routes:    []policy.Route{{Match: notifiertest.Matchers(t, "severity=critical"), Receivers: []string{"pager"}}, {Receivers: []string{"pager", "mail"}}},
	}
	failures := Failures{Receivers: map[string]bool{"pager": true, "broken": true}, Pages: map[notifiers.IncidentKey]bool{{Receiver: "pager", Subject: notifiers.Subject{Cluster: "prod", Group: "g"}}: true}}
	for alert, want := range map[string][]string{"C": {"chat", "pager"}, "W": {"mail", "pager"}} {
		p := newBook(routing)
		p.change(func(s *Settings) { s.Failures = failures })
		told := map[notifiers.Reason][]string{}
		for _, m := range play(t, p, []string{"0s +" + alert, "10m -" + alert}) {
			told[m.Reason] = append(told[m.Reason], m.Receiver)
		}
		if !slices.Equal(told[notifiers.Opened], want) || !slices.Equal(told[notifiers.Closed], want) {
			t.Errorf("%s: %v", alert, told)
		}
	}
}

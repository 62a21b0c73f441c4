package policy

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"lagwatch/engine/alerting"
	"lagwatch/notifiers"
	"lagwatch/notifiers/notifiertest"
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
	routing := Routing{Receivers: []string{"chat", "pager", "other"}, Routes: []Route{
		{Match: notifiertest.Matchers(t, "severity=critical"), Receivers: []string{"pager"}, Continue: true},
		{Match: notifiertest.Matchers(t, "severity=info")},
		{Receivers: []string{"chat"}, RepeatInterval: time.Hour},
		{Receivers: []string{"other"}},
	}}
	expectSent(t, play(t, New(routing, noLatestAlerts), []string{"0s +W +I", "5m +C", "10m -C", "80m -W"}),
		"0s chat first notification: +W",
		"5m0s chat severity rose: +C +W", "5m0s pager first notification: +C",
		"10m0s pager all alerts resolved: -C", "10m15s chat some alerts resolved: +W -C",
		"1h10m15s chat repeat interval elapsed: +W", "1h20m0s chat all alerts resolved: -W")
}

func TestOwnAlertsAlwaysReachSomeoneElse(t *testing.T) {
	routing := Routing{Receivers: []string{"a", "b"}, Routes: []Route{{Match: notifiertest.Matchers(t, "severity=warning"), Receivers: []string{"a"}}}}
	for want, labels := range map[string]map[string]string{
		"[{a 0}]": {"group": "g"}, "[{a 0} {b 0}]": {"severity": "critical"}, "[{b 0}]": {"severity": "warning", "receiver": "a"},
	} {
		if got := fmt.Sprint(routing.Destinations(labels)); got != want {
			t.Errorf("%v goes to %s, want %s", labels, got, want)
		}
	}
}

var pagerOnly = Routing{Receivers: []string{"pager"}}

func TestASilenceHoldsBackAllButResolves(t *testing.T) {
	p := New(pagerOnly, noLatestAlerts)
	p.SetSilences([]silence.Silence{{Matchers: notifiertest.Matchers(t, "group=g"), StartsAt: notifiertest.Dawn.Add(time.Minute), EndsAt: notifiertest.Dawn.Add(270 * time.Minute)}})
	expectSent(t, play(t, p, []string{"0s +W1", "2m +C", "3m +W2", "4m -W2", "250m -W1"}),
		"0s pager first notification: +W1", "4h10m0s pager all alerts resolved: -W1", "4h30m0s pager first notification: +C")
}

func TestAMutedBlindAlertIsAnnouncedOnceItIsUnmuted(t *testing.T) {
	p := New(pagerOnly, noLatestAlerts)
	blind := notifiertest.Alert("", "C", alerting.StateFiring)
	blind.Labels["alertname"] = alerting.BlindAlert

	p.MuteBlindAlert(true)
	expectSent(t, p.Step(notifiertest.Dawn, []alerting.Transition{{Kind: alerting.Fired, Alert: blind}}))
	expectSent(t, play(t, p, []string{"1m +W", "2m -W"}), "1m0s pager first notification: +W", "2m0s pager all alerts resolved: -W")

	p.MuteBlindAlert(false)
	expectSent(t, p.Step(notifiertest.Dawn.Add(6*time.Hour), nil), "6h0m0s pager first notification: +LagwatchBlind")

	p.MuteBlindAlert(true)
	blind.State = alerting.StateResolved
	expectSent(t, p.Step(notifiertest.Dawn.Add(7*time.Hour), []alerting.Transition{{Kind: alerting.Resolved, Alert: blind}}),
		"7h0m0s pager all alerts resolved: -LagwatchBlind")
}

func TestASilenceCanLastUntilTheGroupHasCaughtUp(t *testing.T) {
	p := New(pagerOnly, noLatestAlerts)
	p.SetSilences([]silence.Silence{{ID: "replay", Matchers: notifiertest.Matchers(t, "group=g"), EndsAt: notifiertest.Dawn.Add(24 * time.Hour), UntilCaughtUp: true}})
	for _, step := range []struct{ line, over string }{{"1m +I", ""}, {"2m +C", ""}, {"3m +W -C", ""}, {"4m -W", "replay"}} {
		expectSent(t, play(t, p, []string{step.line}))
		if strings.Join(p.TakeCaughtUp(), "") != step.over {
			t.Errorf("after %s, want %q to be over", step.line, step.over)
		}
	}
}

func TestAMuteWindowRunsOverMidnightInItsOwnZone(t *testing.T) {
	// Dawn is 22:00 on a Friday there.
	night := MuteWindow{Days: []time.Weekday{time.Friday}, From: 22*time.Hour + 30*time.Minute, To: time.Hour, Zone: time.FixedZone("", -5*3600)}
	routing := Routing{Receivers: []string{"chat"}, Routes: []Route{{Receivers: []string{"chat"}, Mute: []MuteWindow{night}}}}
	expectSent(t, play(t, New(routing, noLatestAlerts), []string{"0s +W1", "40m -W1", "50m +W2"}),
		"0s chat first notification: +W1", "40m0s chat all alerts resolved: -W1", "3h0m0s chat first notification: +W2")
	if night.contains(notifiertest.Dawn.Add(25 * time.Hour)) {
		t.Error("it holds on Saturday night")
	}
}

func TestANewRouteNotifiesItsReceiverAndTheOldOneStillGetsItsResolve(t *testing.T) {
	to := func(name string) Routing {
		return Routing{Receivers: []string{"a", "b"}, Routes: []Route{{Receivers: []string{name}}}}
	}
	p := New(to("a"), noLatestAlerts)
	sent := p.Step(notifiertest.Dawn, []alerting.Transition{{Alert: notifiertest.Alert("g", "C", alerting.StateFiring)}})
	p.SetRouting(to("b"))
	expectSent(t, append(sent, play(t, p, []string{"1m", "2m -C"})...),
		"0s a first notification: +C", "1m0s b first notification: +C", "2m0s a all alerts resolved: -C", "2m0s b all alerts resolved: -C")
}

func TestAGroupThatKeepsOpeningAndClosingIsDamped(t *testing.T) {
	var script []string
	for i := range 20 {
		script = append(script, fmt.Sprint(4*i, "m +C"), fmt.Sprint(4*i+2, "m -C"))
	}
	sent := play(t, New(pagerOnly, noLatestAlerts), script)
	expectSent(t, sent[6:], "12m0s pager first notification: +C", "1h28m0s pager all alerts resolved: -C")
}

func TestAPageThatNoReceiverTakesGoesToAStandIn(t *testing.T) {
	routing := Routing{
		Receivers: []string{"broken", "chat", "mail", "pager"},
		Routes:    []Route{{Match: notifiertest.Matchers(t, "severity=critical"), Receivers: []string{"pager"}}, {Receivers: []string{"pager", "mail"}}},
	}
	failures := Failures{Receivers: map[string]bool{"pager": true, "broken": true}, Pages: map[notifiers.IncidentKey]bool{{Receiver: "pager", Subject: notifiers.Subject{Cluster: "prod", Group: "g"}}: true}}
	for alert, want := range map[string][]string{"C": {"chat", "pager"}, "W": {"mail", "pager"}} {
		p := New(routing, noLatestAlerts)
		p.SetFailures(failures)
		told := map[notifiers.Reason][]string{}
		for _, m := range play(t, p, []string{"0s +" + alert, "10m -" + alert}) {
			told[m.Reason] = append(told[m.Reason], m.Receiver)
		}
		if !slices.Equal(told[notifiers.Opened], want) || !slices.Equal(told[notifiers.Closed], want) {
			t.Errorf("%s: %v", alert, told)
		}
	}
}

func TestOnlyARouteThatSaysSoSendsAnAlertNowhere(t *testing.T) {
	routing := Routing{
		Receivers: []string{"platform", "dba"},
		Routes: []Route{
			{Match: notifiertest.Matchers(t, "severity=info")},
			{Match: notifiertest.Matchers(t, "team=lab", "tier=gold"), Receivers: []string{"dba"}},
			{Match: notifiertest.Matchers(t, "owner=dba"), Receivers: []string{"dba"}},
			{Match: notifiertest.Matchers(t, "alertname=DiskFull"), Receivers: []string{"dba"}},
		},
		Teams: map[string]TeamRouting{"lab": {Labels: map[string][]string{"owner": {"dba"}, "tier": {"gold"}, "alertname": {"DiskFull"}}}},
	}
	for _, test := range []struct {
		labels map[string]string
		want   string
	}{
		{map[string]string{"group": "g"}, "[{platform 0}]"},
		{map[string]string{"group": "g", "severity": "info"}, "[]"},
		{map[string]string{"topic": "t", "severity": "info"}, "[]"},
		{map[string]string{"group": "g", "owner": "dba"}, "[{dba 3}]"},
		{map[string]string{"group": "g", "owner": "dba", "team": "lab"}, "[{platform 0}]"},
		{map[string]string{"group": "g", "alertname": "DiskFull", "team": "lab"}, "[{platform 0}]"},
		{map[string]string{"group": "g", "tier": "gold", "team": "lab"}, "[{dba 2}]"},
	} {
		if got := fmt.Sprint(routing.Destinations(test.labels)); got != test.want {
			t.Errorf("%v goes to %s, want %s", test.labels, got, test.want)
		}
	}
}

package notifiers

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"lagwatch/engine"
)

func matchers(t *testing.T, texts ...string) []Matcher {
	t.Helper()
	all := make([]Matcher, len(texts))
	for i, text := range texts {
		if err := all[i].UnmarshalText([]byte(text)); err != nil {
			t.Fatal(err)
		}
	}
	return all
}

func expectSent(t *testing.T, sent []Message, want ...string) {
	t.Helper()
	var got []string
	for _, m := range sent {
		got = append(got, fmt.Sprint(m.At.Sub(dawn), " ", m.Receiver, " ", describe(m)))
	}
	if !slices.Equal(got, want) {
		t.Errorf("\n got %q\nwant %q", got, want)
	}
}

func TestMatchers(t *testing.T) {
	labels := map[string]string{"group": `a "b"`, "team": "data"}
	for text, want := range map[string]bool{
		`team=data`: true, ` team = "data" `: true, `team!=data`: false, `team=~da`: false, `team=~"da.*"`: true, `team!~x|data`: false,
		`group="a \"b\""`: true, `topic=`: true, `topic!=x`: true,
	} {
		m := matchers(t, text)
		if again := matchers(t, m[0].String()); matchesAll(m, labels) != want || matchesAll(again, labels) != want {
			t.Errorf("%s should be %v", text, want)
		}
	}
}

func TestRoutesGiveEachReceiverItsOwnIncident(t *testing.T) {
	routing := Routing{Receivers: []string{"chat", "pager", "other"}, Routes: []Route{
		{Match: matchers(t, "severity=critical"), Receivers: []string{"pager"}, Continue: true},
		{Match: matchers(t, "severity=info")},
		{Receivers: []string{"chat"}, RepeatInterval: time.Hour},
		{Receivers: []string{"other"}},
	}}
	expectSent(t, play(t, NewPolicy(routing, noLatestAlerts), []string{"0s +W +I", "5m +C", "10m -C", "80m -W"}),
		"0s chat first notification: +W",
		"5m0s chat severity rose: +C +W", "5m0s pager first notification: +C",
		"10m0s pager all alerts resolved: -C", "10m15s chat some alerts resolved: +W -C",
		"1h10m15s chat repeat interval elapsed: +W", "1h20m0s chat all alerts resolved: -W")
}

func TestOwnAlertsAlwaysReachSomeoneElse(t *testing.T) {
	routing := Routing{Receivers: []string{"a", "b"}, Routes: []Route{{Match: matchers(t, "severity=warning"), Receivers: []string{"a"}}}}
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
	p := NewPolicy(pagerOnly, noLatestAlerts)
	p.SetSilences([]Silence{{Matchers: matchers(t, "group=g"), StartsAt: dawn.Add(time.Minute), EndsAt: dawn.Add(270 * time.Minute)}})
	expectSent(t, play(t, p, []string{"0s +W1", "2m +C", "3m +W2", "4m -W2", "250m -W1"}),
		"0s pager first notification: +W1", "4h10m0s pager all alerts resolved: -W1", "4h30m0s pager first notification: +C")
}

func TestAMutedBlindAlertIsAnnouncedOnceItIsUnmuted(t *testing.T) {
	p := NewPolicy(pagerOnly, noLatestAlerts)
	blind := newAlert("", "C", engine.StateFiring)
	blind.Labels["alertname"] = engine.BlindAlert

	p.MuteBlindAlert(true)
	expectSent(t, p.Step(dawn, []engine.Transition{{Kind: engine.Fired, Alert: blind}}))
	expectSent(t, play(t, p, []string{"1m +W", "2m -W"}), "1m0s pager first notification: +W", "2m0s pager all alerts resolved: -W")

	p.MuteBlindAlert(false)
	expectSent(t, p.Step(dawn.Add(6*time.Hour), nil), "6h0m0s pager first notification: +LagwatchBlind")

	p.MuteBlindAlert(true)
	blind.State = engine.StateResolved
	expectSent(t, p.Step(dawn.Add(7*time.Hour), []engine.Transition{{Kind: engine.Resolved, Alert: blind}}),
		"7h0m0s pager all alerts resolved: -LagwatchBlind")
}

func TestASilenceCanLastUntilTheGroupHasCaughtUp(t *testing.T) {
	p := NewPolicy(pagerOnly, noLatestAlerts)
	p.SetSilences([]Silence{{ID: "replay", Matchers: matchers(t, "group=g"), EndsAt: dawn.Add(24 * time.Hour), UntilCaughtUp: true}})
	for _, step := range []struct{ line, over string }{{"1m +I", ""}, {"2m +C", ""}, {"3m +W -C", ""}, {"4m -W", "replay"}} {
		expectSent(t, play(t, p, []string{step.line}))
		if strings.Join(p.TakeCaughtUp(), "") != step.over {
			t.Errorf("after %s, want %q to be over", step.line, step.over)
		}
	}
}

func TestAMuteWindowRunsOverMidnightInItsOwnZone(t *testing.T) {
	// dawn is 22:00 on a Friday there.
	night := MuteWindow{Days: []time.Weekday{time.Friday}, From: 22*time.Hour + 30*time.Minute, To: time.Hour, Zone: time.FixedZone("", -5*3600)}
	routing := Routing{Receivers: []string{"chat"}, Routes: []Route{{Receivers: []string{"chat"}, Mute: []MuteWindow{night}}}}
	expectSent(t, play(t, NewPolicy(routing, noLatestAlerts), []string{"0s +W1", "40m -W1", "50m +W2"}),
		"0s chat first notification: +W1", "40m0s chat all alerts resolved: -W1", "3h0m0s chat first notification: +W2")
	if night.contains(dawn.Add(25 * time.Hour)) {
		t.Error("it holds on Saturday night")
	}
}

func TestANewRouteNotifiesItsReceiverAndTheOldOneStillGetsItsResolve(t *testing.T) {
	to := func(name string) Routing {
		return Routing{Receivers: []string{"a", "b"}, Routes: []Route{{Receivers: []string{name}}}}
	}
	p := NewPolicy(to("a"), noLatestAlerts)
	sent := p.Step(dawn, []engine.Transition{{Alert: newAlert("g", "C", engine.StateFiring)}})
	p.SetRouting(to("b"))
	expectSent(t, append(sent, play(t, p, []string{"1m", "2m -C"})...),
		"0s a first notification: +C", "1m0s b first notification: +C", "2m0s a all alerts resolved: -C", "2m0s b all alerts resolved: -C")
}

func TestAGroupThatKeepsOpeningAndClosingIsDamped(t *testing.T) {
	var script []string
	for i := range 20 {
		script = append(script, fmt.Sprint(4*i, "m +C"), fmt.Sprint(4*i+2, "m -C"))
	}
	sent := play(t, NewPolicy(pagerOnly, noLatestAlerts), script)
	expectSent(t, sent[6:], "12m0s pager first notification: +C", "1h28m0s pager all alerts resolved: -C")
}

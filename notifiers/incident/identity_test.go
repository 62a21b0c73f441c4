package incident

import (
	"slices"
	"testing"
	"time"

	"lagwatch/engine/alerting"
	"lagwatch/notifiers"
	"lagwatch/notifiers/notifiertest"
	"lagwatch/notifiers/policy"
	"lagwatch/notifiers/silence"
)

// handOn gives the transitions in which an heir takes the place of one alert of app-000.
func (f *fleet) handOn(from, to string, before, after func(*alerting.Alert)) []alerting.Transition {
	both := slices.Concat(f.alerts("-"+from, 0, 1, before), f.alerts("+"+to, 0, 1, after))
	both[0].Heir = both[1].Alert.Fingerprint
	return both
}

func (f *fleet) summary() Summary { return f.notes.Summaries[len(f.notes.Summaries)-1] }

func TestANewOwnerGetsTheIncidentUnacknowledgedAndTheOldOnesPageStaysOpen(t *testing.T) {
	f := newFleet(t)
	f.play(time.Minute, f.alerts("+C", 0, 1, ofTeam("red")))
	id := f.expect("red/pager", `CRITICAL`).Incident()
	f.Acknowledge(id, "someone in red", nil)
	f.play(time.Minute, f.handOn("C", "CRenamed", ofTeam("red"), ofTeam("red")))
	f.expect("red/pager", `CRITICAL`)
	if f.summary().Acknowledged == nil {
		t.Error("a new name has ended the acknowledgement")
	}

	f.play(time.Hour, f.handOn("CRenamed", "CRenamed", ofTeam("red"), ofTeam("blue")))
	f.expect("blue/pager", `^2m0s CRITICAL.*Incident: `+id)
	f.expect("red/pager", `CRITICAL`)
	if s := f.summary(); s.ID != id || s.Acknowledged != nil || s.Labels["team"] != "blue" || !slices.Contains(s.Formerly, "team=red") {
		t.Errorf("%+v", s)
	}
	f.play(time.Minute, f.alerts("-CRenamed", 0, 1, ofTeam("blue")))
	f.expect("red/pager", `RESOLVED.*Incident: `+id)
	f.expect("blue/pager", `RESOLVED`)
}

func TestAnAcknowledgementEndsWhenTheIncidentGetsWorseThanItWasThen(t *testing.T) {
	f := newFleet(t)
	f.play(time.Minute, f.alerts("+C", 0, 1), f.alerts("+W", 0, 1))
	f.play(time.Minute, f.alerts("-C", 0, 1))
	f.Acknowledge(f.summary().ID, "on call", nil)
	f.play(5 * time.Hour)
	f.play(5*time.Hour, f.alerts("+C", 0, 1))
	f.expect("pager", `CRITICAL`, `some alerts resolved`, `severity rose`, `Reminder`)
	if ack := f.summary().Acknowledged; ack != nil {
		t.Errorf("%+v", ack)
	}
}

func TestAPageIsClosedWhereItWasOpened(t *testing.T) {
	for name, test := range map[string]struct {
		receiver, address string
		want              []string
	}{
		"renamed":     {"oncall", "pager", []string{"oncall all alerts resolved"}},
		"removed":     {"chat", "chat", []string{"chat first notification", "chat all alerts resolved", "pager all alerts resolved"}},
		"readdressed": {"pager", "elsewhere", []string{"pager first notification", "pager all alerts resolved", "pager all alerts resolved"}},
	} {
		f := newFleet(t)
		only := func(receiver, address string) {
			f.change(func(s *Settings) {
				s.Routing = policy.Routing{Receivers: []string{receiver}}
				s.Traits = map[string]notifiers.Traits{receiver: {Address: address}}
				s.Reachable = map[string]bool{Former("pager", "pager"): true}
			})
		}
		only("pager", "pager")
		f.play(time.Minute, f.alerts("+C", 0, 1))
		opening := f.expect("pager", `CRITICAL`)
		only(test.receiver, test.address)
		f.play(time.Hour)
		f.play(time.Minute, f.alerts("-C", 0, 1))

		var got []string
		for _, m := range f.heard {
			got = append(got, m.Receiver+" "+string(m.Reason))
		}
		if !slices.Equal(got, test.want) || f.heard[len(f.heard)-1].GroupKey() != opening.GroupKey() || len(f.incidents) > 0 {
			t.Errorf("%s: %q, the last of them as %s", name, got, f.heard[len(f.heard)-1].GroupKey())
		}
	}
}

func TestWhatAReceiverHearsAfterAnOutage(t *testing.T) {
	for name, test := range map[string]struct {
		before, meanwhile []string
		want              string
	}{
		"only the newest state":          {nil, []string{"+W1", "+W2", "-W2"}, "first notification: +W1 -W2"},
		"an incident that came and went": {nil, []string{"+W1", "-W1"}, "all alerts resolved: -W1"},
		"each resolve":                   {[]string{"+W1"}, []string{"+W2", "-W1", "-W2"}, "all alerts resolved: -W1 -W2"},
		"one that closed and came back":  {[]string{"+W1"}, []string{"-W1", "+W2"}, "first notification: +W2 -W1"},
		"a rise in severity":             {[]string{"+W"}, []string{"+C", "+W2"}, "severity rose: +C +W +W2"},
	} {
		f := newFleet(t)
		for i, change := range slices.Concat(test.before, test.meanwhile) {
			f.down["pager"] = i >= len(test.before)
			f.play(2*time.Minute, f.alerts(change, 0, 1))
		}
		f.heard, f.down["pager"] = nil, false
		f.play(time.Hour)
		if got := notifiertest.Describe(f.expect("pager", "")); got != test.want {
			t.Errorf("%s: %s", name, got)
		}
	}
}

func TestASilenceStopsWhatIsWaitingAndAllButTheClosing(t *testing.T) {
	f := newFleet(t)
	f.down["pager"] = true
	f.play(time.Minute, f.alerts("+C", 0, 1), f.alerts("+W", 0, 1))
	f.expect("hook", `CRITICAL`)
	draft := f.Draft("app-000", "pager", "pager")
	f.change(func(s *Settings) {
		s.Silences = silence.List{{Matchers: notifiertest.Matchers(t, "group=app-000"), EndsAt: f.now.Add(time.Hour)}}
	})
	f.play(time.Second)
	if f.IsWanted(draft) {
		t.Error("a page that waits for its pace would still be sent")
	}
	f.Postpone(draft, f.now, nil)
	f.down["pager"] = false

	f.play(10*time.Minute, f.alerts("-W", 0, 1))
	f.expect("hook")
	f.expect("pager")
	f.play(time.Minute, f.alerts("-C", 0, 1))
	f.expect("hook", `RESOLVED`)
}

func TestAClosingThatWaitsIsOvertakenByItsAlertsReturn(t *testing.T) {
	f := newFleet(t)
	f.play(time.Minute, f.alerts("+C", 0, 1))
	f.down["pager"] = true
	f.play(time.Second, f.alerts("-C", 0, 1))
	draft := f.Draft("app-000", "pager", "pager")
	wasWanted := f.IsWanted(draft)
	f.play(time.Second, f.alerts("+C", 0, 1))
	if !wasWanted || f.IsWanted(draft) {
		t.Errorf("it was wanted: %v; it still is: %v", wasWanted, f.IsWanted(draft))
	}
}

func TestAFlappingPageIsOneIncident(t *testing.T) {
	f := newFleet(t)
	for range flapsAfter + 3 {
		f.play(time.Minute, f.alerts("+C", 0, 1))
		f.play(time.Minute, f.alerts("-C", 0, 1))
	}
	page := f.expect("pager", slices.Repeat([]string{""}, 2*flapsAfter+1)...)
	if s := f.summary(); s.ID != page.Incident() || s.Rules["C"] != 3 {
		t.Errorf("the open page is of %s, and the last incident is %+v", page.Incident(), s)
	}
}

func TestAReviewHasTheCauseThatPagedAndCountsWhatWasDelivered(t *testing.T) {
	f := newFleet(t)
	f.down["hook"] = true
	f.play(time.Minute, f.alerts("+W", 0, 1, withCause("slow_consumer")))
	f.play(time.Minute, f.alerts("+C", 0, 1, withCause("stuck_partition")))
	f.play(time.Second, f.alerts("+WSkipped", 0, 1, withCause("skipped")))
	f.play(time.Minute, f.alerts("-W", 0, 1), f.alerts("-C", 0, 1), f.alerts("-WSkipped", 0, 1))
	if s := f.summary(); s.Cause != "stuck_partition" || s.Pages != len(f.heard) || s.ClosedAt == nil {
		t.Errorf("%d messages were delivered, and it is filed as %+v", len(f.heard), s)
	}
}

package incident

import (
	"fmt"
	"maps"
	"regexp"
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

// A fleet is a book whose receivers are a pager that hears of storms, a webhook that does not, and two teams' pagers.
type fleet struct {
	*testBook
	t     *testing.T
	now   time.Time
	heard []notifiers.Message
}

func newFleet(t *testing.T) *fleet {
	routing := policy.Routing{
		Receivers: []string{"pager", "hook", "red/pager", "blue/pager"}, Always: []string{"pager", "hook"},
		Teams: map[string]policy.TeamRouting{"red": {Receivers: []string{"red/pager"}}, "blue": {Receivers: []string{"blue/pager"}}},
	}
	f := &fleet{testBook: newBook(routing), t: t, now: notifiertest.Dawn}
	f.change(func(s *Settings) {
		s.Traits = map[string]notifiers.Traits{}
		for _, name := range routing.Receivers {
			s.Traits[name] = notifiers.Traits{Address: name, HearsStorms: name != "hook"}
		}
	})
	return f
}

// alerts gives a transition for each group from app-FROM up to app-TO, such as "+C" or "-W".
func (f *fleet) alerts(change string, from, to int, edits ...func(*alerting.Alert)) (all []alerting.Transition) {
	for i := from; i < to; i++ {
		t := alerting.Transition{Kind: alerting.Fired, Alert: notifiertest.Alert(fmt.Sprintf("app-%03d", i), change[1:], alerting.StateFiring)}
		t.Alert.ActiveAt, t.Alert.FiredAt = f.now, f.now
		t.Alert.Diagnosis.Cause = "stalled"
		if change[0] == '-' {
			t.Kind, t.Alert.State = alerting.Resolved, alerting.StateResolved
		}
		for _, edit := range edits {
			edit(&t.Alert)
		}
		all = append(all, t)
	}
	return all
}

func ofTeam(team string) func(*alerting.Alert) {
	return func(a *alerting.Alert) {
		a.Labels[alerting.TeamLabel] = team
		a.Fingerprint += team
	}
}

func withCause(cause string) func(*alerting.Alert) {
	return func(a *alerting.Alert) { a.Annotations["cause"], a.Diagnosis.Cause = cause, cause }
}

// play applies some transitions, and lets time pass.
func (f *fleet) play(d time.Duration, transitions ...[]alerting.Transition) {
	f.heard = append(f.heard, f.step(f.now, slices.Concat(transitions...))...)
	f.now = f.now.Add(d)
	for due := f.Due(); !due.IsZero() && !due.After(f.now); due = f.Due() {
		f.heard = append(f.heard, f.step(due, nil)...)
	}
}

// expect holds what a receiver has heard since the last call to some patterns.
func (f *fleet) expect(receiver string, want ...string) (last notifiers.Message) {
	f.t.Helper()
	var got []string
	f.heard = slices.DeleteFunc(f.heard, func(m notifiers.Message) bool {
		if m.Receiver == receiver {
			last = m
			got = append(got, fmt.Sprintf("%v %s", m.At.Sub(notifiertest.Dawn), m.Text().Plain()))
		}
		return m.Receiver == receiver
	})
	if !slices.EqualFunc(got, want, func(got, want string) bool { return regexp.MustCompile("(?s)" + want).MatchString(got) }) {
		f.t.Errorf("%s has heard %d messages:\n%.700q\nwant %q", receiver, len(got), got[:min(len(got), 5)], want)
	}
	return last
}

func TestAStormIsOnePageUntilItsLastGroupHasRecovered(t *testing.T) {
	f := newFleet(t)
	f.play(10*time.Second, f.alerts("+C", 0, 100))
	opening := f.expect("pager", `^8s CRITICAL: 100 groups have stalled together.*100 of them share the cause stalled.*app-000, .* and 85 more.*Next step: Look first`)
	f.expect("hook", slices.Repeat([]string{`^0s CRITICAL: app-`}, 100)...)

	f.play(time.Minute, f.alerts("+C", 100, 120), f.alerts("-C", 0, 10))
	f.expect("pager", `^1m8s CRITICAL: 110 groups have stalled`)
	f.play(time.Hour, f.alerts("-C", 10, 119))
	f.expect("pager", `CRITICAL: Still in trouble: 1 of the storm's 110 groups.*Groups: app-119\.`)
	f.play(time.Hour, f.alerts("-C", 119, 120))
	closing := f.expect("pager", `RESOLVED: The storm is over for 110 groups`)

	if opening.GroupKey() != closing.GroupKey() || opening.Incident() == "" || opening.Incident() != closing.Incident() || len(f.incidents) > 0 {
		t.Errorf("it opened as %+v, closed as %+v, and left %d incidents", opening, closing, len(f.incidents))
	}
	if last := f.expect("hook", slices.Repeat([]string{""}, 140)...); last.Alerts[0].Annotations[notifiers.StormAnnotation] != opening.Incident() {
		t.Errorf("a group's own message does not name its storm: %+v", last)
	}
}

func TestAPageThatIsNoPartOfAStormIsNamedAtOnce(t *testing.T) {
	f := newFleet(t)
	f.play(40*time.Second, f.alerts("+C", 0, 100), f.alerts("+C", 500, 501, withCause("stuck_partition")))
	f.play(time.Second, f.alerts("+C", 600, 601))
	f.expect("pager", `^0s CRITICAL: app-500 `, `^8s CRITICAL: 100 groups`, `^40s CRITICAL: app-600 `)
}

func TestNineIncidentsAreNoStorm(t *testing.T) {
	f := newFleet(t)
	f.play(time.Minute, f.alerts("+C", 0, stormSize-1))
	f.expect("pager", slices.Repeat([]string{`^0s CRITICAL: app-`}, stormSize-1)...)
}

func TestOneOutageWithSeveralCausesIsOneStorm(t *testing.T) {
	f := newFleet(t)
	f.play(5*time.Second, f.alerts("+W", 0, 30))
	f.play(time.Minute, f.alerts("+W", 30, 45, withCause("no_members")))
	f.play(time.Second, f.alerts("+CDataLost", 40, 41, withCause("data_loss")))
	f.expect("pager", `WARNING: 45 groups.*30 of them share the cause stalled. 15 of them share the cause no_members`,
		`CRITICAL: 45 groups.*severity rose.*CDataLost on 1.*Groups: app-040, app-000`)
}

func TestATeamHearsOfItsOwnPartOfAStorm(t *testing.T) {
	f := newFleet(t)
	f.play(time.Minute, f.alerts("+C", 0, 3, ofTeam("red")), f.alerts("+C", 3, 4, ofTeam("blue")), f.alerts("+C", 4, 50))
	storm := f.expect("red/pager", `^8s CRITICAL: 3 groups.*the storm has 50 groups. Groups: app-000, app-001, app-002\.`).Incident()
	f.expect("blue/pager", `^30s CRITICAL: app-003 `)
	f.expect("pager", `50 groups`)

	f.Acknowledge(storm, "someone in red", []string{"red"})
	f.play(4 * time.Hour)
	f.expect("red/pager")
	f.expect("pager", `Reminder`)

	f.play(slowestStormUpdate, f.alerts("-C", 0, 3, ofTeam("red")))
	f.expect("red/pager", `RESOLVED: The storm is over for 3 groups.*It goes on for 47 groups`)
	f.expect("pager", `47 of the storm's 50`)
}

func TestAStormIsAcknowledgedAndSilencedAsOne(t *testing.T) {
	f := newFleet(t)
	f.play(time.Minute, f.alerts("+W", 0, 20))
	storm := f.expect("pager", `20 groups`).Incident()
	f.heard = nil
	f.Acknowledge(storm, "on call", nil)
	f.play(5 * time.Hour)

	s := silence.Silence{Matchers: notifiertest.Matchers(t, "storm="+storm), EndsAt: f.now.Add(time.Hour)}
	f.change(func(settings *Settings) { settings.Silences = silence.List{s} })
	f.play(59*time.Minute, f.alerts("+C", 0, 20))
	f.expect("hook")
	f.expect("pager")
	f.play(2 * time.Minute)
	f.expect("pager", `CRITICAL: 20 groups`)
}

func TestNobodyIsWokenForAStormThatHasPassed(t *testing.T) {
	f := newFleet(t)
	f.down["hook"] = true
	f.play(5*time.Second, f.alerts("+C", 0, 20))
	f.play(time.Minute, f.alerts("-C", 0, 20))
	f.down["hook"] = false
	f.play(time.Minute)
	f.expect("pager")
	f.expect("hook", slices.Repeat([]string{`RESOLVED`}, 20)...)
}

func TestManyInfoAlertsAreOneMessageAndHoldNoStormOpen(t *testing.T) {
	f := newFleet(t)
	f.play(time.Minute, f.alerts("+IdleMembers", 0, 30))
	f.expect("pager", `INFO: 30 groups have IdleMembers`)
	f.play(time.Minute, f.alerts("+C", 0, 20))
	f.expect("pager", `INFO: 10 groups have`, `CRITICAL: 20 groups`)
	f.play(time.Second, f.alerts("-C", 0, 20))
	f.expect("pager", `RESOLVED: The storm is over for 20 groups`)
}

func TestAStormThatItsPagerDoesNotTakeGoesToAStandIn(t *testing.T) {
	f := newFleet(t)
	f.change(func(s *Settings) { s.Routing.Always = nil })
	f.down["red/pager"] = true
	f.play(time.Minute, f.alerts("+C", 0, 20, ofTeam("red")))
	stuck := notifiers.IncidentKey{Receiver: "red/pager", Subject: notifiers.Subject{Cluster: "prod", Group: alerting.StormPrefix + "0"}}
	f.change(func(s *Settings) {
		s.Failures = Failures{Receivers: map[string]bool{"red/pager": true}, Pages: map[notifiers.IncidentKey]bool{stuck: true}}
	})
	f.play(time.Minute)
	f.expect("pager", `CRITICAL: 20 groups`)
}

func TestAStormOutlastsARestartAndTheLossOfItsState(t *testing.T) {
	f := newFleet(t)
	f.play(time.Minute, f.alerts("+C", 0, 20))
	opening := f.expect("pager", `20 groups`)

	restarted := newFleet(t)
	restarted.now = f.now
	if _, err := restarted.Restore(slices.Collect(maps.Values(f.records))); err != nil {
		t.Fatal(err)
	}
	restarted.play(time.Hour)
	restarted.play(time.Minute, f.alerts("-C", 0, 20))
	closing := restarted.expect("pager", `RESOLVED: The storm is over for 20`)

	afresh := newFleet(t)
	afresh.now = f.now
	afresh.play(time.Minute, afresh.alerts("+C", 0, 20))
	if again := afresh.expect("pager", `20 groups`); closing.GroupKey() != opening.GroupKey() || again.GroupKey() != opening.GroupKey() {
		t.Errorf("it opened as %s, closed as %s, and was found again as %s", opening.GroupKey(), closing.GroupKey(), again.GroupKey())
	}
}

func TestReplicasThatCannotReachEachOtherCloseNoStormAndLoseNoPage(t *testing.T) {
	a, b := newFleet(t), newFleet(t)
	a.Own([]int32{0}, 2)
	b.Own([]int32{1}, 2)
	pass := func(seconds int, inTouch bool) {
		for range seconds {
			a.Hear(map[bool][]*Report{true: {b.Report()}}[inTouch])
			b.Hear(map[bool][]*Report{true: {a.Report()}}[inTouch])
			a.play(time.Second)
			b.play(time.Second)
		}
	}
	a.play(0, a.alerts("+C", 0, 20))
	pass(2, true)
	b.play(0, b.alerts("+C", 20, 35))
	pass(60, true)
	a.expect("pager", `35 groups`)

	a.play(0, a.alerts("-C", 0, 20))
	pass(int(doubtFor.Seconds())-10, false)
	a.expect("pager")
	b.expect("pager")
	pass(60, false)
	b.expect("pager", `CRITICAL: 15 groups`)
}

func TestAGroupThatWasPagedForBeforeItsStormSaysThatTheStormGoesOn(t *testing.T) {
	f := newFleet(t)
	f.play(time.Second, f.alerts("+C", 0, 1))
	f.play(10*time.Second, f.alerts("+C", 1, 30))
	f.play(10*time.Second, f.alerts("-C", 0, 10))
	f.expect("pager", `CRITICAL: app-000 `, `30 groups`, `RESOLVED: app-000 .*goes on, with 20 groups`)
}

func TestAClosingDoesNotCountItsOwnGroupAsStillInTheStorm(t *testing.T) {
	f := newFleet(t)
	f.play(time.Minute+time.Millisecond, f.alerts("+C", 0, 12))
	f.expect("hook", slices.Repeat([]string{"CRITICAL"}, 12)...)
	f.play(time.Minute, f.alerts("-C", 0, 11))
	f.expect("hook", slices.Repeat([]string{`goes on, with 1 group\.`}, 11)...)
	f.play(time.Minute, f.alerts("-C", 11, 12))
	if last := f.expect("hook", "RESOLVED: app-011").Text().Plain(); strings.Contains(last, "goes on") {
		t.Error(last)
	}
}

func TestALargeStormIsSavedALittleAtATimeButNeverAfterItsMessage(t *testing.T) {
	f := newFleet(t)
	f.Step(f.now, f.alerts("+C", 0, 3*recordsPerSecond))
	first := len(f.Take().Records)
	for key, in := range f.incidents {
		if f.unsaved[in] && f.Draft(key, "hook", "hook") != nil {
			if records := f.Take().Records; len(records) != 1 || records[0].Key != key {
				t.Errorf("before the message about %s, %d records are saved", key, len(records))
			}
			break
		}
	}
	f.down["hook"] = true
	f.play(time.Minute)
	if first != recordsPerSecond || len(f.unsaved) > 0 {
		t.Errorf("%d were saved at first, and %d never", first, len(f.unsaved))
	}
}

func TestTheAcknowledgementOfALargeStormIsSavedAtOnce(t *testing.T) {
	f := newFleet(t)
	f.down["hook"] = true
	f.play(time.Minute, f.alerts("+C", 0, 2*recordsPerSecond))
	f.Acknowledge(f.expect("pager", `2,000 groups`).Incident(), "on call", nil)
	if saved := len(f.Take().Records); saved <= 2*recordsPerSecond {
		t.Errorf("only %d records are saved", saved)
	}
}

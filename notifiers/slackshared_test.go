package notifiers

import (
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"lagwatch/engine"
)

const sickHost = "host 192.0.2.7"

// linked gives a message whose firing alerts have an origin.
func linked(origin, group string, reason Reason, alerts ...string) Message {
	m := message(group, reason, alerts...)
	for i := range m.Alerts {
		m.Alerts[i].Diagnosis.Link = &engine.Link{Origin: origin, Related: []string{"a", "b", "c"}, Began: dawn, Evidence: "They slowed."}
	}
	return m
}

func TestGroupsWithOneOriginShareAThread(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		notes := &testNotes{}
		o, slack := newSlack(t, notes, new([]string))
		o.Send(linked(sickHost, "a", Opened, "+C"), linked(sickHost, "b", Opened, "+C"))
		slack.expect(
			`^postMessage ts= thread= broadcast= <!here> .* CRITICAL: 1 group in trouble from host 192.0.2.7. They slowed.`,
			`^postMessage ts= thread=1 broadcast= 🔴 CRITICAL: a is behind`,
			`^update ts=1 .* 2 groups in trouble from host`,
			`^postMessage ts= thread=1 broadcast= <!here> .* b is behind`)

		o, slack = newSlack(t, notes, new([]string)) // as after a restart, with an opening still in flight
		o.Send(linked(sickHost, "b", Opened, "+C"))
		slack.expect(`^update ts=1 .* 2 groups`)
		o.Send(linked(sickHost, "a", LinkChanged, "+C"))
		slack.expect(`^update ts=1 .* 2 groups`)
		o.Send(message("a", Closed, "-C"))
		slack.expect(`^update ts=1 .*CRITICAL: 1 group in`, `^postMessage ts= thread=1 broadcast= ✅ RESOLVED: a`)
		o.Send(message("b", Closed, "-C"))
		slack.expect(`^update ts=1 .*RESOLVED: the trouble from host`, `^postMessage ts= thread=1 broadcast= ✅ RESOLVED: b`)
		if len(notes.All()) > 0 {
			t.Errorf("still remembered: %s", notes.All())
		}
	})
}

func TestAGroupMovesIntoASharedThreadAndOutAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		o, slack := newSlack(t, &testNotes{}, new([]string))
		o.Send(message("a", Opened, "+C"))
		slack.expect(`^postMessage ts= thread= .* a is behind`)
		o.Send(linked(sickHost, "a", LinkChanged, "+C"))
		slack.expect(`^postMessage ts= thread= broadcast= 🔴 CRITICAL: 1 group`, `^postMessage ts= thread=2 .* a is behind`, `^update ts=1 `)

		// It still fires, so the shared thread must not say that anything has resolved.
		o.Send(message("a", LinkChanged, "+C"))
		slack.expect(`^update ts=2 thread= broadcast= ⚪ The trouble from host`, `^update ts=1 .*CRITICAL`, `^postMessage ts= thread=1 `)
		o.Send(message("a", Closed, "-C"))
		slack.expect(`^update ts=1 .*RESOLVED`, `^postMessage ts= thread=1 `)
	})
}

func TestAnInfoAlertDoesNotKeepASharedThreadOpen(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		o, slack := newSlack(t, &testNotes{}, new([]string))
		o.Send(linked(sickHost, "a", Opened, "+C", "+I"))
		slack.expect(`^postMessage ts= thread= `, `^postMessage ts= thread=1 `)
		well := message("a", AlertsLeft, "+I", "-C")
		well.Alerts[0].Diagnosis.Cause = "none"
		o.Send(well)
		slack.expect(`^update ts=1 .*RESOLVED: the trouble from host`, `^postMessage ts= thread=1 `)
	})
}

func TestNewsInASharedThreadIsNotOverlooked(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var errs []string
		o, slack := newSlack(t, &testNotes{}, &errs)
		o.Send(linked(sickHost, "a", Opened, "+W"))
		slack.expect(`^postMessage ts= thread= `, `^postMessage ts= thread=1 `)
		o.Send(linked(sickHost, "b", Opened, "+C"))
		slack.expect(`^update ts=1 `, `^postMessage ts= thread= broadcast= <!here>`)

		errs = []string{"message_not_found"}
		o.Send(linked(sickHost, "c", Opened, "+C"))
		slack.expect(`^postMessage ts= thread= .* 3 groups`, `^postMessage ts= thread=5 `)

		nextDay := linked(sickHost, "d", Opened, "+C")
		nextDay.Alerts[0].Diagnosis.Link.Began = dawn.Add(24 * time.Hour)
		o.Send(nextDay)
		slack.expect(`^postMessage ts= thread= .* 1 group`, `^postMessage ts= thread=7 `)
		o.Send(linked("topic orders", "e", Opened, "+C"))
		slack.expect(`^postMessage ts= thread= .* 1 group in trouble from topic orders`, `^postMessage ts= thread=9 `)
	})
}

func TestAStormWithOneOriginIsOneThread(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		o, slack := newSlack(t, &testNotes{}, new([]string))
		var opened, closed []Message
		for i := range 200 {
			opened = append(opened, linked("broker 2", fmt.Sprint("group-", i), Opened, "+C"))
			closed = append(closed, message(fmt.Sprint("group-", i), Closed, "-C"))
		}
		o.Send(opened...)
		slack.expect(`^postMessage ts= thread= .* 200 groups in trouble from broker 2`, `^postMessage ts= thread=1 .* 200 consumer groups`)
		o.Send(closed...)
		slack.expect(`^update ts=1 .*RESOLVED: the trouble from broker 2`, `^postMessage ts= thread=1 .*RESOLVED: 200 consumer groups`)
	})
}

func TestTheFirstMessageListsEachGroupAsItIs(t *testing.T) {
	seats := map[string]seat{
		"a":          seat{}.after(linked(sickHost, "a", Opened, "+C"), false),
		"b":          seat{}.after(message("b", Closed, "-C"), false),
		"<!channel>": seat{}.after(linked(sickHost, "<!channel>", Opened, "+W"), false),
	}
	table := newTable(nil, seats, dawn)
	want := "🔴 a: stalled\n🟠 <!channel>: stalled\n✅ b: no longer behind\nAlso affected, with no page here: c"
	if got := strings.Join(table.lines(), "\n"); got != want {
		t.Errorf("got %q", got)
	}

	unsure := newTable(nil, map[string]seat{"b": seats["b"]}, dawn) // a replica has not answered
	if title := unsure.title(); strings.Contains(title, "RESOLVED") {
		t.Error(title)
	}
}

func TestANewOriginIsAnnouncedAndRecoveriesAreNot(t *testing.T) {
	p := NewPolicy(Routing{Receivers: []string{"pager"}}, noLatestAlerts)
	var sent []string
	step := func(after time.Duration, kind engine.TransitionKind, link *engine.Link) {
		a := newAlert("g", "C", engine.StateFiring)
		a.Diagnosis.Link = link
		messages := p.Step(dawn.Add(after), []engine.Transition{{Kind: kind, Alert: a}})
		for _, m := range append(messages, p.Step(dawn.Add(after+time.Minute), nil)...) {
			sent = append(sent, fmt.Sprintf("%v %s", m.At.Sub(dawn), m.Reason))
		}
	}
	step(0, engine.Fired, nil)
	step(2*time.Minute, engine.Changed, &engine.Link{Origin: sickHost, Related: []string{"a", "b"}})
	step(4*time.Minute, engine.Changed, &engine.Link{Origin: sickHost, Related: []string{"a"}})
	step(6*time.Minute, engine.Changed, nil)
	if got := strings.Join(sent, "; "); got != "0s first notification; 3m0s link to other groups changed; 7m0s link to other groups changed" {
		t.Error(got)
	}
}

func TestAPagerKeepsItsKeyAndIsToldTheOrigin(t *testing.T) {
	var event pagerDutyEvent
	m := linked(sickHost, "a", Opened, "+C")
	event.describe(m)
	if summary := event.Payload["summary"]; summary != "a is behind (origin: host 192.0.2.7)" {
		t.Error(summary)
	}
	if m.groupKey() != message("a", Closed, "-C").groupKey() {
		t.Error("the origin is part of the key")
	}
}

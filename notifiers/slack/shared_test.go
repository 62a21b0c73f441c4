package slack

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"lagwatch/engine/alerting"
	"lagwatch/internal/dispatch"
	"lagwatch/notifiers"
	"lagwatch/notifiers/notifiertest"
)

const sickHost = "host 192.0.2.7"

// linked gives a message whose firing alerts have an origin.
func linked(origin, group string, reason notifiers.Reason, alerts ...string) notifiers.Message {
	m := notifiertest.NewMessage(group, reason, alerts...)
	for i := range m.Alerts {
		m.Alerts[i].Diagnosis.Link = &alerting.Link{Origin: origin, Related: []string{"a", "b", "c"}, Began: notifiertest.Dawn, Evidence: "They slowed."}
	}
	return m
}

func TestGroupsWithOneOriginShareAThread(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		notes := dispatch.ScratchNotes("")
		o, slack := newSlack(t, notes, new([]string))
		o.Send(linked(sickHost, "a", notifiers.Opened, "+C"), linked(sickHost, "b", notifiers.Opened, "+C"))
		slack.Expect(
			`^postMessage ts= thread= broadcast= <!here> .* CRITICAL: 1 group in trouble from host 192.0.2.7. They slowed.`,
			`^postMessage ts= thread=1 broadcast= 🔴 CRITICAL: a is behind`,
			`^update ts=1 .* 2 groups in trouble from host`,
			`^postMessage ts= thread=1 broadcast= <!here> .* b is behind`)

		o, slack = newSlack(t, notes, new([]string)) // as after a restart, with an opening still in flight
		o.Send(linked(sickHost, "b", notifiers.Opened, "+C"))
		slack.Expect(`^update ts=1 .* 2 groups`)
		o.Send(linked(sickHost, "a", notifiers.LinkChanged, "+C"))
		slack.Expect(`^update ts=1 .* 2 groups`)
		o.Send(notifiertest.NewMessage("a", notifiers.Closed, "-C"))
		slack.Expect(`^update ts=1 .*CRITICAL: 1 group in`, `^postMessage ts= thread=1 broadcast= ✅ RESOLVED: a`)
		o.Send(notifiertest.NewMessage("b", notifiers.Closed, "-C"))
		slack.Expect(`^update ts=1 .*RESOLVED: the trouble from host`, `^postMessage ts= thread=1 broadcast= ✅ RESOLVED: b`)
		if len(notes.All()) > 0 {
			t.Errorf("still remembered: %s", notes.All())
		}
	})
}

func TestASharedThreadNamesItsClusterIfThereAreMany(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		o, slack := newSlack(t, dispatch.ScratchNotes(""), new([]string))
		opening, closing := linked(sickHost, "a", notifiers.Opened, "+C"), notifiertest.NewMessage("a", notifiers.Closed, "-C")
		opening.ManyClusters, closing.ManyClusters = true, true
		o.Send(opening, closing)
		slack.Expect(`CRITICAL: \[prod\] 1 group in trouble`, `CRITICAL: \[prod\] a is behind`, `RESOLVED: \[prod\] the trouble`, `RESOLVED: \[prod\] a is`)
	})
}

func TestAGroupMovesIntoASharedThreadAndOutAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		o, slack := newSlack(t, dispatch.ScratchNotes(""), new([]string))
		o.Send(notifiertest.NewMessage("a", notifiers.Opened, "+C"))
		slack.Expect(`^postMessage ts= thread= .* a is behind`)
		o.Send(linked(sickHost, "a", notifiers.LinkChanged, "+C"))
		slack.Expect(`^postMessage ts= thread= broadcast= 🔴 CRITICAL: 1 group`, `^postMessage ts= thread=2 .* a is behind`, `^update ts=1 `)

		// It still fires, so the shared thread must not say that anything has resolved.
		o.Send(notifiertest.NewMessage("a", notifiers.LinkChanged, "+C"))
		slack.Expect(`^update ts=2 thread= broadcast= ⚪ The trouble from host`, `^update ts=1 .*CRITICAL`, `^postMessage ts= thread=1 `)
		o.Send(notifiertest.NewMessage("a", notifiers.Closed, "-C"))
		slack.Expect(`^update ts=1 .*RESOLVED`, `^postMessage ts= thread=1 `)
	})
}

func TestAnInfoAlertDoesNotKeepASharedThreadOpen(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		o, slack := newSlack(t, dispatch.ScratchNotes(""), new([]string))
		o.Send(linked(sickHost, "a", notifiers.Opened, "+C", "+I"))
		slack.Expect(`^postMessage ts= thread= `, `^postMessage ts= thread=1 `)
		well := notifiertest.NewMessage("a", notifiers.AlertsLeft, "+I", "-C")
		well.Alerts[0].Diagnosis.Cause = "none"
		o.Send(well)
		slack.Expect(`^update ts=1 .*RESOLVED: the trouble from host`, `^postMessage ts= thread=1 `)
	})
}

func TestNewsInASharedThreadIsNotOverlooked(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var errs []string
		o, slack := newSlack(t, dispatch.ScratchNotes(""), &errs)
		o.Send(linked(sickHost, "a", notifiers.Opened, "+W"))
		slack.Expect(`^postMessage ts= thread= `, `^postMessage ts= thread=1 `)
		o.Send(linked(sickHost, "b", notifiers.Opened, "+C"))
		slack.Expect(`^update ts=1 `, `^postMessage ts= thread= broadcast= <!here>`)

		errs = []string{"message_not_found"}
		o.Send(linked(sickHost, "c", notifiers.Opened, "+C"))
		slack.Expect(`^postMessage ts= thread= .* 3 groups`, `^postMessage ts= thread=5 `)

		nextDay := linked(sickHost, "d", notifiers.Opened, "+C")
		nextDay.Alerts[0].Diagnosis.Link.Began = notifiertest.Dawn.Add(24 * time.Hour)
		o.Send(nextDay)
		slack.Expect(`^postMessage ts= thread= .* 1 group`, `^postMessage ts= thread=7 `)
		o.Send(linked("topic orders", "e", notifiers.Opened, "+C"))
		slack.Expect(`^postMessage ts= thread= .* 1 group in trouble from topic orders`, `^postMessage ts= thread=9 `)
	})
}

func TestTheFirstMessageListsEachGroupAsItIs(t *testing.T) {
	seats := map[string]seat{
		"a":          seat{}.after(linked(sickHost, "a", notifiers.Opened, "+C"), false),
		"b":          seat{}.after(notifiertest.NewMessage("b", notifiers.Closed, "-C"), false),
		"<!channel>": seat{}.after(linked(sickHost, "<!channel>", notifiers.Opened, "+W"), false),
	}
	table := table{seats: []seat{seats["a"], seats["<!channel>"], seats["b"]}}
	want := "🔴 a: stalled\n🟠 <!channel>: stalled\n✅ b: no longer behind\nAlso affected, with no page here: c"
	if got := strings.Join(table.lines(), "\n"); got != want {
		t.Errorf("got %q", got)
	}

	unsure := newTable(nil, seats["b"]) // a replica has not answered
	if title := unsure.title(); strings.Contains(title, "RESOLVED") {
		t.Error(title)
	}
}

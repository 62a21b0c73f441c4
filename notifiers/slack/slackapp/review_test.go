package slackapp

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"lagwatch/engine/alerting"
	"lagwatch/notifiers"
	"lagwatch/notifiers/silence"
	"lagwatch/notifiers/slack/slacktest"
)

func TestWhoDidWhatStaysThroughUpdatesAndARestart(t *testing.T) {
	w := newWorld(t)
	page := w.page()
	w.press(page, "Acknowledge", "on-call")
	w.awaitEdit(page, "on-call (Slack) acknowledged it", "![Acknowledge]", "[Silence 1h]")

	w.setLag("billing", 90)
	rise := w.slack.Find("CRITICAL: billing lags badly", "on-call (Slack) acknowledged it")[1]
	if rise.ThreadTS != "" {
		t.Error("the rise is a reply, where @here notifies nobody")
	}
	w.awaitEdit(page, "CRITICAL", "It has got worse", "[Acknowledge]")
	w.press(rise, "4 hours", "backup")
	w.awaitEdit(page, "backup (Slack) silenced it until")

	w.stop()
	w.start()
	w.dispatcher.ExpireSilence(w.dispatcher.Silences()[0].ID)
	w.awaitEdit(page, "CRITICAL", "on-call (Slack) acknowledged it", "backup (Slack) silenced it", "That silence has ended")

	w.setLag("billing", 0)
	w.awaitEdit(page, "RESOLVED", "on-call (Slack) acknowledged it", "backup (Slack) silenced it", "![")
	w.awaitEdit(rise, "RESOLVED", "![")
	w.slack.Until("no notes", func() bool {
		w.review(t.Context(), time.Now())
		return len(w.dispatcher.Notes("chat").All()) == 0
	})
}

func (w *world) silenceFromElsewhere(author, matcher string) {
	s := silence.Silence{Matchers: make([]silence.Matcher, 1), StartsAt: time.Now(), Author: author, Reason: "a deploy"}
	s.EndsAt = s.StartsAt.Add(time.Hour)
	must(w.t, s.Matchers[0].UnmarshalText([]byte(matcher)))
	_, err := w.dispatcher.AddSilence(s)
	must(w.t, err)
}

func TestWhatIsDoneElsewhereShowsOnceAndWithinBounds(t *testing.T) {
	w := newWorld(t)
	page := w.page()
	w.review(t.Context(), time.Now())
	w.silenceFromElsewhere("search team", "group=search")
	for i := range 20 {
		w.silenceFromElsewhere(fmt.Sprint("deploy ", i, strings.Repeat("&", 1000)), `group=~"bill.*"`)
	}
	w.dispatcher.Acknowledge(w.openIncident().ID, "", nil)

	edited := w.awaitEdit(page, "Someone acknowledged it", "deploy 19", "!search team")
	w.externalURL = "http://127.0.0.1:9741" // as on the group's next replica
	w.review(t.Context(), time.Now())
	if edits := w.slack.Calls("chat.update"); edits != 1 || strings.Count(edited.String(), "silenced it") != maxDeeds-1 {
		t.Errorf("%d edits gave %s", edits, edited)
	}
}

func TestASilenceThatIsCrowdedOutIsNotSaidToHaveEnded(t *testing.T) {
	var p page
	inForce := []deed{{Author: "on-call"}}
	for i := range 2 * maxDeeds {
		inForce = append(inForce, deed{Silence: fmt.Sprint(i), At: time.Unix(int64(i), 0)})
		p.record(inForce)
		if !p.isAcknowledged() || len(p.Deeds) > maxDeeds || slices.ContainsFunc(p.Deeds, func(d deed) bool { return d.Ended }) {
			t.Fatalf("with %d silences: %+v", i+1, p.Deeds)
		}
	}
}

func TestAFailedEditIsLoggedOnceAndTriedAgain(t *testing.T) {
	w := newWorld(t)
	w.page()
	w.slack.Refuse("chat.update", "internal_error")
	w.silenceFromElsewhere("deploy", "group=billing")
	now := time.Now()
	for _, after := range []time.Duration{0, time.Second, 3 * time.Second} {
		w.review(t.Context(), now.Add(after))
	}
	if calls, warnings := w.slack.Calls("chat.update"), w.logged.count("cannot show in Slack"); calls != 2 || warnings != 1 {
		t.Errorf("%d calls and %d warnings", calls, warnings)
	}
	w.slack.Refuse("chat.update", "")
	w.review(t.Context(), now.Add(time.Minute))
	w.slack.Await("deploy silenced it")
}

func TestAnEditForASilenceNeverOvertakesTheResolve(t *testing.T) {
	w := newWorld(t)
	posted := w.page()
	w.silenceFromElsewhere("deploy", "group=billing")
	release := w.slack.Hold("chat.update")
	reviewed := make(chan struct{})
	go func() {
		w.review(t.Context(), time.Now())
		close(reviewed)
	}()
	w.slack.Until("an edit", func() bool { return w.slack.Calls("chat.update") == 1 })
	if w.allReceivers()[0].change(notifiers.Subject{Cluster: "shop", Group: "billing"}, func(*page) {}) {
		t.Error("the page is not locked while it is being edited")
	}
	w.step(w.lagStep(time.Now(), "billing", 0))
	w.dispatcher.Flush("shop", "billing")
	release()
	<-reviewed
	w.awaitSent()
	if first := w.slack.Find()[0]; first.TS != posted.TS || !first.Has("RESOLVED", "deploy silenced it", "![") {
		t.Errorf("the page ends as %s", first)
	}
}

func TestTheButtonsOfAFlappingGroupFollowItsReturn(t *testing.T) {
	w := newWorld(t)
	for range 3 {
		w.page()
		w.setLag("billing", 0)
	}
	w.page()
	w.setLag("billing", 0) // this closing is held back
	w.setLag("billing", 10)
	w.review(t.Context(), time.Now().Add(time.Minute))

	page := w.slack.Await("[Acknowledge]")
	w.press(page, "Acknowledge", "on-call")
	w.awaitEdit(page, "on-call (Slack) acknowledged it")
}

func TestAPageLinksToItsIncident(t *testing.T) {
	w := newWorld(t)
	w.setLag("a b&c", 10)
	w.slack.Await("[Open incident](https://lagwatch.example.com/#/incident?id=" + w.openIncident().ID + ")")
}

// trial gives a test message of some group, changed as a test needs.
func (w *world) trial(group string, change func(*alerting.Alert)) {
	m := notifiers.Trial("chat", time.Now(), false)
	m.Group = group
	m.Alerts[0].Labels["group"] = group
	m.Alerts[0].Annotations["summary"] = "trial of " + group
	m.Alerts[0].Annotations[notifiers.IncidentAnnotation] = "of-" + group
	change(&m.Alerts[0])
	must(w.t, w.allReceivers()[0].Bot.Notify(w.t.Context(), notifiers.NoGate{}, m))
}

func TestInASharedThreadEachGroupHasItsOwnButtons(t *testing.T) {
	w := newWorld(t)
	link := &alerting.Link{Origin: "host 192.0.2.7", Began: time.Now(), Evidence: "They slowed."}
	for _, group := range []string{"a", "b"} {
		w.trial(group, func(a *alerting.Alert) { a.Diagnosis.Link = link })
	}
	first := w.slack.Await("2 groups in trouble", "![")
	reply := w.slack.Await("trial of b", "[Acknowledge]", "id=of-b")
	w.press(reply, "Acknowledge", "on-call")
	if refusal := w.slack.Await("That did nothing"); reply.ThreadTS != first.TS || refusal.ThreadTS != first.TS {
		t.Errorf("the reply is %#v, and the answer to a click on it is %#v", reply, refusal)
	}
}

func TestInfoAlertsAndLagwatchsOwnHaveNoButtons(t *testing.T) {
	w := newWorld(t)
	w.trial("", func(*alerting.Alert) {})
	w.trial("idle", func(a *alerting.Alert) { must(t, a.Severity.UnmarshalText([]byte("info"))) })
	if plain := w.slack.Find("trial of", "!["); len(plain) != 2 {
		t.Errorf("%s has %q", slacktest.Channel, w.slack.Find())
	}
}

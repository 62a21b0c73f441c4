package slackapp

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	slackapi "github.com/slack-go/slack"

	"lagwatch/internal/config/access"
	"lagwatch/notifiers/incident"
	"lagwatch/notifiers/silence"
	"lagwatch/notifiers/slack/slacktest"
)

func TestEachSilenceLastsAsLongAsItsLabelSays(t *testing.T) {
	w := newWorld(t)
	page := w.page()
	for i, choice := range append([]silenceChoice{{"Silence 1h", time.Hour}}, longerSilences...) {
		w.press(page, choice.name, "on-call")
		w.slack.Until("a silence", func() bool { return len(w.dispatcher.Silences()) > i })
		s := w.dispatcher.Silences()[i]
		if s.EndsAt.Sub(s.StartsAt) != choice.length || s.Author != "on-call (Slack)" || fmt.Sprint(s.Matchers) != `[cluster="shop" group="billing"]` {
			t.Errorf("%s gave %+v", choice.name, s)
		}
	}
}

func TestADoubleClickOrARepeatedEnvelopeMakesOneSilence(t *testing.T) {
	w := newWorld(t)
	page := w.page()
	click := w.slack.Press(page, "Silence 1h", "on-call")
	w.slack.Deliver(click, 0)
	w.slack.Deliver(click, 0)
	w.press(page, "Silence 1h", "on-call")
	w.press(page, "Silence 1h", "backup")
	refusal := w.slack.Await("That did nothing")
	silences := w.dispatcher.Silences()
	if len(silences) != 1 || refusal.OnlyFor != "U-backup" || refusal.ThreadTS != "" || !refusal.Has("on-call (Slack) has silenced it already") {
		t.Fatalf("the silences are %+v, and the first refusal is %#v", silences, refusal)
	}

	// An envelope that comes late must not bring back a silence that someone has ended.
	w.dispatcher.ExpireSilence(silences[0].ID)
	w.slack.Deliver(click, 0)
	w.press(page, "Acknowledge", "on-call")
	w.awaitEdit(page, "acknowledged it")
	if silences := w.dispatcher.Silences(); len(silences) > 0 {
		t.Errorf("the silences are %+v", silences)
	}
}

func TestTwoReplicasGiveOneSilenceTheSameID(t *testing.T) {
	click := []any{"20260131-030412-9f2c41aa", time.Hour}
	first := silenceID(click, nil)
	if again := silenceID(click, []silence.Silence{{ID: "unrelated"}}); again != first {
		t.Errorf("%s and %s", first, again)
	}
	if extension := silenceID(click, []silence.Silence{{ID: first}}); extension == first {
		t.Error("a later silence would replace the first, and be missing from the timeline")
	}
}

func TestASecondAcknowledgementIsToldOfTheFirst(t *testing.T) {
	w := newWorld(t)
	page := w.page()
	w.press(page, "Acknowledge", "on-call")
	w.press(page, "Acknowledge", "on-call")
	w.press(page, "Acknowledge", "backup")
	refusal := w.slack.Await("That did nothing")
	if ack := w.openIncident().Acknowledged; ack.Author != "on-call (Slack)" || refusal.OnlyFor != "U-backup" {
		t.Errorf("%+v, and %#v", ack, refusal)
	}
}

func TestAClickOnAnOldMessageChangesNothing(t *testing.T) {
	w := newWorld(t)
	old := w.page() // as a phone that has been offline still shows it
	w.setLag("billing", 0)
	w.press(old, "Silence 1h", "on-call")
	w.slack.Await("That did nothing: this incident has ended")

	w.page()
	w.press(old, "Silence 1h", "on-call")
	w.press(old, "Acknowledge", "on-call")
	w.slack.Until("two more refusals", func() bool { return len(w.slack.Find("this incident has ended")) == 3 })
	if in := w.openIncident(); in.Acknowledged != nil || len(w.dispatcher.Silences()) > 0 {
		t.Errorf("%+v, and the silences %+v", in, w.dispatcher.Silences())
	}
}

func TestAnEnvelopeIsAcknowledgedWhileAnEarlierClickHangs(t *testing.T) {
	w := newWorld(t)
	page := w.page()
	w.press(page, "Acknowledge", "on-call")
	release := w.slack.Hold("chat.postEphemeral")
	w.press(page, "Acknowledge", "backup")
	w.slack.Until("a refusal", func() bool { return w.slack.Calls("chat.postEphemeral") == 1 })
	w.press(page, "Open incident", "backup")
	w.press(page, "Silence 1h", "backup")
	release()
	w.awaitEdit(page, "backup (Slack) silenced it")
	if refusals := w.slack.Find("That did nothing"); len(refusals) != 1 {
		t.Errorf("the refusals are %q", refusals)
	}
}

func TestNamesStayText(t *testing.T) {
	w := newWorld(t)
	group := `<!channel> "a"|.* é` + strings.Repeat("&", 1000)
	w.setLag(group, 10)
	page := w.slack.Await("[Silence 1h]")
	w.press(page, "Silence 1h", "<!here> *x*\n"+strings.Repeat("<", 1000))
	w.awaitEdit(page, `&lt;!here&gt; ∗x∗\n&lt;`, "silenced it until", "!<!here", "!<!channel")
	w.press(page, "Silence 1h", "backup")
	w.slack.Await("That did nothing: &lt;!here&gt;", "!<!here")

	s := w.dispatcher.Silences()[0]
	if labels := map[string]string{"cluster": "shop", "group": group}; !s.Mutes(labels, time.Now()) || len(s.Author) > 256 {
		t.Errorf("the silence is %+v", s)
	}
}

func TestTheSilenceOfALogMutesNoGroupThatReadsIt(t *testing.T) {
	matchers, err := matchersOf(incident.Summary{Cluster: "shop", Topic: "orders-dlq"})
	must(t, err)
	now := time.Now()
	s := silence.Silence{Matchers: matchers, StartsAt: now, EndsAt: now.Add(time.Hour)}
	ofLog := map[string]string{"cluster": "shop", "topic": "orders-dlq"}
	ofGroup := map[string]string{"cluster": "shop", "topic": "orders-dlq", "group": "billing"}
	if !s.Mutes(ofLog, now) || s.Mutes(ofGroup, now) {
		t.Errorf("the matchers are %v", matchers)
	}
}

func TestOnlyWhatAButtonOffersIsTaken(t *testing.T) {
	for _, action := range []slackapi.BlockAction{
		{ActionID: silenceAction},
		{ActionID: silenceAction, Value: "abc 1"},
		{ActionID: silenceAction, Value: "abc 1 0"},
		{ActionID: silenceAction, Value: "abc 1 31536000"},
		{ActionID: silenceLongerAction, Value: "abc 1 -14400"},
		{ActionID: acknowledgeAction, Value: "abc 1 3600"},
		{ActionID: "delete", Value: "abc 1 0"},
	} {
		if _, err := parseRequest(&action); !errors.Is(err, errUnknownButton) {
			t.Errorf("%s with %q: %v", action.ActionID, action.Value, err)
		}
	}
}

func TestTheConnectionComesBackAndFollowsTheConfig(t *testing.T) {
	w := newWorld(t)
	page := w.page()
	w.slack.AwaitSockets(slacktest.AppToken)
	w.slack.HangUp()
	w.press(page, "Acknowledge", "on-call")
	w.awaitEdit(page, "acknowledged it")

	w.configure(slacktest.AppToken)
	w.press(page, "Silence 1h", "on-call")
	w.awaitEdit(page, "silenced it")
	if opened := w.slack.Calls("apps.connections.open"); opened != 2 {
		t.Errorf("%d connections, though the reload changed no token", opened)
	}

	w.configure(slacktest.AppToken + "-2")
	w.slack.AwaitSockets(slacktest.AppToken + "-2")
	w.configure("")
	w.slack.AwaitSockets()
	w.awaitEdit(page, "|Open incident>", "silenced it", "![")
}

func TestARefusedAppTokenIsLoggedWithItsCureAndPagesGoOn(t *testing.T) {
	w := newWorld(t)
	w.configure("xapp-wrong-5ECRET")
	w.slack.Until("a warning", func() bool { return w.logged.count("invalid_auth; "+appTokenCure) == 1 })
	w.page()
	if printed := fmt.Sprintf("%+v %#v", w.allReceivers()[0], w.allReceivers()[0]); strings.Contains(printed, "5ECRET") {
		t.Error(printed)
	}
}

func TestAClickIsHeldToItsTeamAndToTheLongestSilence(t *testing.T) {
	w := newWorld(t)
	page := w.page()
	w.clusters.SetTeams(nil, access.Policy{LongestSilence: time.Hour})
	w.press(page, longerSilences[0].name, "on-call")
	w.slack.Await("That did nothing", "at most 1h")

	chat := w.allReceivers()[0]
	w.Configure([]Receiver{{Name: "chat", Bot: chat.Bot, Team: "search"}})
	w.press(page, "Silence 1h", "on-call")
	w.slack.Await("That did nothing", "beyond the groups of search")
	if silences := w.dispatcher.Silences(); len(silences) > 0 {
		t.Errorf("the silences are %+v", silences)
	}
}

func TestASocketThatSlackTurnsAwayIsReported(t *testing.T) {
	w := newWorld(t)
	w.slack.AwaitSockets(slacktest.AppToken)
	w.slack.Until("the log", func() bool { return w.logged.count("the buttons work") == 1 })
	w.slack.SetOtherSockets(10)
	w.slack.HangUp()
	w.slack.Until("a warning", func() bool { return w.logged.count("once an app has 10") == 1 })

	w.slack.SetOtherSockets(0)
	w.slack.Until("the log", func() bool { return w.logged.count("the buttons work") == 2 })
}

// A reload with a broken config gives the app the bots that it has already. Only the race detector can fail this test.
func TestABotMayBeConfiguredAgainWhileItSends(t *testing.T) {
	w := newWorld(t)
	same := []Receiver{w.allReceivers()[0].Receiver}
	var reloading sync.WaitGroup
	reloading.Go(func() { w.Configure(same) })
	page := w.page()
	reloading.Wait()

	w.press(page, "Acknowledge", "on-call")
	w.awaitEdit(page, "acknowledged it")
}

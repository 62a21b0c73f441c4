package slack

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"lagwatch/internal/dispatch"
	"lagwatch/notifiers"
	"lagwatch/notifiers/notifiertest"
	"lagwatch/rules"
)

func TestABotPassesTheChecksOfEveryNotifier(t *testing.T) {
	notifiertest.CheckHTTP(t, func(url string) (notifiers.Receiver, error) {
		bot, err := NewBot(BotConfig{Token: notifiertest.TheSecret, AppToken: notifiertest.TheSecret, Channel: "#c", APIURL: url + " "}, dispatch.ScratchNotes(""))
		return notifiers.Receiver{Notifier: bot}, err
	})
}

// newSlack gives a bot's outbox, and the Web API that it calls. The API fails once with each word in *errs.
func newSlack(t *testing.T, notes notifiers.Notes, errs *[]string) (*notifiertest.Outbox, *notifiertest.Service) {
	s, posted := &notifiertest.Service{T: t}, 0
	s.Serve = func(w http.ResponseWriter, r *http.Request) {
		method, text := strings.TrimPrefix(r.URL.Path, "/api/chat."), r.FormValue("text")
		if method == "update" {
			s.Limit(method, 50, time.Minute)
		} else {
			s.Limit(method, 1, 990*time.Millisecond)
		}
		var blocks []any
		switch {
		case len(*errs) > 0:
			fmt.Fprintf(w, `{"ok":false,"error":%q}`, (*errs)[0])
			*errs = (*errs)[1:]
		case r.FormValue("token") != "xoxb-1" || r.FormValue("link_names") != "" || (method == "update" && r.FormValue("channel") != "C1"),
			text == "" || len(text) > 4000 || json.Unmarshal([]byte(r.FormValue("blocks")), &blocks) != nil || len(blocks) > 50:
			t.Errorf("Slack would refuse %.300v", r.Form)
		default:
			posted++
			s.Log = append(s.Log, fmt.Sprintf("%s ts=%s thread=%s broadcast=%s %s", method, r.FormValue("ts"), r.FormValue("thread_ts"), r.FormValue("reply_broadcast"), text))
			fmt.Fprintf(w, `{"ok":true,"channel":"C1","ts":"%d"}`, posted)
		}
	}
	n, err := NewBot(BotConfig{Token: "xoxb-1\n", Channel: "#kafka", Mentions: Mentions{rules.Critical: {"@here", "S012AB"}}}, notes)
	if err != nil {
		t.Fatal(err)
	}
	n.client.Transport = s
	o := notifiertest.StartOutbox(t, n.Receiver())
	return o, s
}

func TestASlackBotKeepsOneThreadAnIncident(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		notes, errs := dispatch.ScratchNotes(""), []string{"ratelimited", "not_in_channel"}
		o, slack := newSlack(t, notes, &errs)
		o.Send(notifiertest.NewMessage("<!channel>", notifiers.Opened, "+W"))
		slack.Expect(`^postMessage ts= thread= broadcast= 🟠 WARNING: &lt;!channel&gt; is`)

		o, slack = newSlack(t, notes, &errs) // as after a restart, with the opening still in flight
		o.Send(notifiertest.NewMessage("<!channel>", notifiers.Opened, "+W"))
		slack.Expect(`^update ts=1 .*WARNING`)
		o.Send(notifiertest.NewMessage("<!channel>", notifiers.Escalated, "+C", "+W"))
		slack.Expect(`^postMessage ts= thread= broadcast= <!here> <!subteam\^S012AB> 🔴`, `^update ts=1 thread= broadcast= 🔴 CRITICAL`)
		o.Send(notifiertest.NewMessage("<!channel>", notifiers.Closed, "-C", "-W"))
		slack.Expect(`^update ts=2 .*RESOLVED`, `^update ts=1 .*RESOLVED`, `^postMessage ts= thread=1 broadcast= ✅`)

		o.Send(notifiertest.NewMessage("g", notifiers.Opened, "+W"))
		slack.Expect(`^postMessage ts= thread= `)
		errs = []string{"message_not_found"}
		o.Send(notifiertest.NewMessage("g", notifiers.Closed, "-W"))
		slack.Expect(`^postMessage ts= thread= .*RESOLVED`)
		if len(notes.All()) > 0 {
			t.Errorf("still remembered: %s", notes.All())
		}
	})
}

func TestASlackThreadInALostChannelStartsAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var errs []string
		o, slack := newSlack(t, dispatch.ScratchNotes(""), &errs)
		o.Send(notifiertest.NewMessage("g", notifiers.Opened, "+W"))
		slack.Expect(`^postMessage ts= thread= `)
		errs = []string{"is_inactive"}
		o.Send(notifiertest.NewMessage("g", notifiers.Closed, "-W"))
		slack.Expect(`^postMessage ts= thread= .*RESOLVED`)
	})
}

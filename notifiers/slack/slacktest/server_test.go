package slacktest

import (
	"strings"
	"testing"

	"github.com/slack-go/slack"
)

// A stand-in that took everything would let the notifier's tests pass for messages that Slack refuses.
func TestItRefusesWhatSlackRefuses(t *testing.T) {
	s := Start(t)
	client := func(token string) *slack.Client { return slack.New(token, slack.OptionAPIURL(s.URL+"/")) }
	saying := func(text string) []slack.MsgOption {
		return []slack.MsgOption{slack.MsgOptionText(text, false), slack.MsgOptionBlocks(slack.NewDividerBlock())}
	}
	post := func(token, channel string) error {
		_, _, err := client(token).PostMessageContext(t.Context(), channel, saying("first")...)
		return err
	}
	edit := func(ts, text string) error {
		_, _, _, err := client(BotToken).UpdateMessageContext(t.Context(), channelID, ts, saying(text)...)
		return err
	}
	if err := post(BotToken, Channel); err != nil {
		t.Fatal(err)
	}
	ts := s.Await("first").TS

	for want, err := range map[string]error{
		"invalid_auth":      post("xoxb-other", Channel),
		"channel_not_found": post(BotToken, "#elsewhere"),
		"message_not_found": edit("2.0", "second"),
		"msg_too_long":      edit(ts, strings.Repeat("é", 2001)),
	} {
		if err == nil || err.Error() != want {
			t.Errorf("got %v, want %s", err, want)
		}
	}
	if err := edit(ts, "second"); err != nil || len(s.Find()) != 1 || len(s.Find("second", "!first")) != 1 {
		t.Errorf("after an edit, the channel has %q: %v", s.Find(), err)
	}
}

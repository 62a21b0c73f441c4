package slackapp

import (
	"context"
	"fmt"
	"slices"
	"strings"

	slackapi "github.com/slack-go/slack"

	"lagwatch/internal/text/human"
	"lagwatch/notifiers"
	"lagwatch/notifiers/slack"
	"lagwatch/offsets"
)

// A search of the bot's channels reads up to maxChannelPages of channelsInPage.
const (
	channelsInPage  = 200
	maxChannelPages = 25
)

const botTokenCure = "give token the Bot User OAuth Token from the app's page OAuth & Permissions; it starts with xoxb-"

func scopeCure(scope string) string {
	return "add the bot scope " + scope + " on the app's page OAuth & Permissions, and install the app again"
}

// A doctor runs the checks of [Examine].
type doctor struct {
	client  *slackapi.Client
	channel string

	user   string   // the bot's name, once its token has passed
	scopes []string // empty if Slack has not listed them
}

// Examine checks what a Slack bot needs. It sends no message, and opens no socket, which would take clicks from a
// lagwatch that is running.
func Examine(ctx context.Context, bot *slack.Bot) []offsets.Finding {
	d := &doctor{client: bot.API(notifiers.NoGate{}), channel: bot.Channel}
	var findings []offsets.Finding
	add := func(check string, verdict offsets.Verdict, detail string) {
		findings = append(findings, offsets.Finding{Check: check, Verdict: verdict, Detail: detail})
	}

	verdict, detail := d.checkToken(ctx)
	add("bot token", verdict, detail)
	if verdict == offsets.Failed {
		add("scopes", offsets.Skipped, "")
		add("channel", offsets.Skipped, "")
	} else {
		verdict, detail = d.checkScopes()
		add("scopes", verdict, detail)
		verdict, detail = d.checkChannel(ctx)
		add("channel", verdict, detail)
	}
	verdict, detail = d.checkAppToken(ctx, bot.AppToken())
	add("app token", verdict, detail)
	return findings
}

// failure names the cure if Slack has refused, and otherwise points at the way there.
func (d *doctor) failure(err error, cure string) string {
	if slackCode(err) == "" {
		cure = "check that this machine can reach Slack, through HTTPS_PROXY if it needs a proxy"
	}
	return describe(err) + "\n" + cure
}

func (d *doctor) checkToken(ctx context.Context) (offsets.Verdict, string) {
	auth, err := d.client.AuthTestContext(ctx)
	switch {
	case err != nil:
		return offsets.Failed, d.failure(err, botTokenCure)
	case auth.BotID == "": // a user's token has a user id too
		return offsets.Failed, "the token is not that of a bot\n" + botTokenCure
	}
	d.user = human.Shorten(auth.User, 80)
	d.scopes = strings.Fields(strings.ReplaceAll(auth.Header.Get("X-OAuth-Scopes"), ",", " "))
	return offsets.Passed, fmt.Sprintf("@%s in %s", d.user, human.Shorten(auth.Team, 80))
}

func (d *doctor) has(scope string) bool { return slices.Contains(d.scopes, scope) }

func (d *doctor) checkScopes() (offsets.Verdict, string) {
	switch {
	case len(d.scopes) == 0:
		return offsets.Lacking, "Slack did not list them; the bot needs chat:write and files:write"
	case !d.has("chat:write"):
		return offsets.Failed, "no page can be sent\n" + scopeCure("chat:write")
	case !d.has("files:write"):
		return offsets.Lacking, "pages get no chart\n" + scopeCure("files:write")
	default:
		return offsets.Passed, "chat:write and files:write"
	}
}

func (d *doctor) checkChannel(ctx context.Context) (offsets.Verdict, string) {
	const byHand = "\nor try it: lagwatch check --config FILE --send-test RECEIVER"
	var kinds []string
	if d.has("channels:read") {
		kinds = append(kinds, "public_channel")
	}
	if d.has("groups:read") {
		kinds = append(kinds, "private_channel")
	}
	if len(kinds) == 0 {
		return offsets.Lacking, "cannot tell whether the bot is in " + d.channel + "\n" + scopeCure("channels:read") + byHand
	}

	isMember, err := d.isMember(ctx, kinds)
	invite := fmt.Sprintf("check the name, and write this in the channel: /invite @%s", d.user)
	switch {
	case err != nil:
		return offsets.Lacking, "cannot list the bot's channels: " + describe(err) + byHand
	case isMember:
		return offsets.Passed, "the bot is in " + d.channel
	case len(kinds) == 1:
		return offsets.Lacking, "the bot is not in " + d.channel + ", unless that is hidden for lack of channels:read or groups:read\n" + invite
	case d.has("chat:write.public"):
		return offsets.Lacking, "the bot is not in " + d.channel + ", so pages get no chart\n" + invite
	default:
		return offsets.Failed, "the bot is not in " + d.channel + "\n" + invite
	}
}

func (d *doctor) isMember(ctx context.Context, kinds []string) (bool, error) {
	query := &slackapi.GetConversationsForUserParameters{Types: kinds, Limit: channelsInPage, ExcludeArchived: true}
	isWanted := func(c slackapi.Channel) bool {
		return c.ID == d.channel || strings.EqualFold(c.Name, strings.TrimPrefix(d.channel, "#"))
	}
	for range maxChannelPages {
		channels, next, err := d.client.GetConversationsForUserContext(ctx, query)
		if found := slices.ContainsFunc(channels, isWanted); found || err != nil || next == "" {
			return found, err
		}
		query.Cursor = next
	}
	return false, fmt.Errorf("it is in more than %d", channelsInPage*maxChannelPages)
}

func (d *doctor) checkAppToken(ctx context.Context, appToken string) (offsets.Verdict, string) {
	if appToken == "" {
		return offsets.Lacking, "there is none, so pages cannot be acknowledged or silenced in Slack\n" + appTokenCure
	}
	if _, _, err := d.client.StartSocketModeContext(ctx); err != nil {
		return offsets.Failed, d.failure(err, appTokenCure)
	}
	return offsets.Passed, "Slack offers a connection for the buttons"
}

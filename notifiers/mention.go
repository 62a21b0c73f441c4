package notifiers

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/slack-go/slack"

	"lagwatch/rules"
)

// Mentions says whom Slack pings when an incident opens at a severity, or rises to it:
// @here, @channel, a user's id such as U012AB3CD, or a user group's such as S012AB3CD.
type Mentions map[rules.Severity][]string

var slackID = regexp.MustCompile(`^[UWS][A-Z\d]{2,20}$`)

const maxMentions = 20

// mention gives Slack's markup, or nothing for what is not a mention.
func mention(who string) string {
	who = strings.Trim(who, "<!@>")
	switch {
	case who == "here" || who == "channel":
		return "<!" + who + ">"
	case !slackID.MatchString(strings.TrimPrefix(who, "subteam^")):
		return ""
	case who[0] == 'S' || who[0] == 's':
		return "<!subteam^" + strings.TrimPrefix(who, "subteam^") + ">"
	default:
		return "<@" + who + ">"
	}
}

func (m Mentions) check() error {
	for severity, all := range m {
		if len(all) > maxMentions {
			return fmt.Errorf("more than %d mentions for %s; use a user group", maxMentions, severity)
		}
		if i := slices.IndexFunc(all, func(who string) bool { return mention(who) == "" }); i >= 0 {
			return fmt.Errorf(`Slack cannot mention %.40q; write "@here", "@channel", or the id of a user or user group, such as U012AB3CD`, all[i]) //nolint:staticcheck // a name
		}
	}
	return nil
}

func (m Mentions) of(message Message) []string {
	if !message.isNews() {
		return nil
	}
	return m[message.Alerts[0].Severity]
}

func (p slackPost) mentioning(all []string) slackPost {
	if len(all) == 0 {
		return p
	}
	marked := make([]string, len(all))
	for i, who := range all {
		marked[i] = mention(who)
	}
	line := strings.Join(marked, " ")
	return slackPost{line + " " + p.text, slices.Insert(slices.Clone(p.blocks), 1, slack.Block(slack.NewSectionBlock(markup(line), nil, nil)))}
}

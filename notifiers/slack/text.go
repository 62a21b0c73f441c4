package slack

import (
	"fmt"
	"net/url"
	"strings"
	"time"

	slackapi "github.com/slack-go/slack"
	"github.com/slack-go/slack/slackutilsx"

	"lagwatch/internal/text/human"
	"lagwatch/notifiers"
)

// In the text that these functions make, no name from Kafka or from a user can format, link or mention.
// Their limits are in characters.

// Plain escapes its text, since Slack decodes &amp;, &lt; and &gt; even in plain text.
func Plain(text string, limit int) *slackapi.TextBlockObject {
	return slackapi.NewTextBlockObject(slackapi.PlainTextType, escapeWithin(text, limit), false, false)
}

// markup sets the flag verbatim, without which Slack would turn a group named @here into a mention.
func markup(text string) *slackapi.TextBlockObject {
	return slackapi.NewTextBlockObject(slackapi.MarkdownType, text, false, true)
}

// lookalikes replaces Slack's formatting characters, which cannot be escaped. It leaves underscores: they
// do not format inside a word, which is where names have them, and people need to be able to copy names.
var lookalikes = strings.NewReplacer("*", "∗", "`", "ˋ", "~", "∼")

// Inert makes text safe to put into markup.
func Inert(text string, limit int) string {
	return escapeWithin(lookalikes.Replace(text), limit)
}

// codeBlock gives the markup for a line that people copy. Only a backtick could end it, and lagwatch's own commands have none.
func codeBlock(line string) string {
	return "```" + escapeWithin(strings.ReplaceAll(line, "`", "ˋ"), maxSection) + "```"
}

// Date gives the markup for a time, which Slack shows in each reader's own time zone.
func Date(at time.Time) string {
	return fmt.Sprintf("<!date^%d^{date_short_pretty} {time_secs}|%s>", at.Unix(), at.UTC().Format(notifiers.TimeLayout))
}

// escapeWithin escapes text, and shortens it until the result has at most limit characters. It shortens before
// it escapes, so it never cuts inside an entity such as &amp;.
func escapeWithin(text string, limit int) string {
	keep := limit
	for {
		escaped := slackutilsx.EscapeMessage(human.Shorten(text, keep))
		if len([]rune(escaped)) <= limit {
			return escaped
		}
		keep = keep * 3 / 4
	}
}

func plainSection(text string) slackapi.Block {
	return slackapi.NewSectionBlock(Plain(text, maxSection), nil, nil)
}

// MarkupSection takes text in which every name has been made inert.
func MarkupSection(text string) slackapi.Block {
	return slackapi.NewSectionBlock(markup(text), nil, nil)
}

// linkMarkup returns the markup for a link. It returns "" if address is not a web address, or is too long to share
// a section with another link.
func linkMarkup(address, label string) string {
	link, err := url.Parse(address)
	if err != nil || (link.Scheme != "https" && link.Scheme != "http") {
		return ""
	}
	target := slackutilsx.EscapeMessage(strings.NewReplacer("|", "%7C", " ", "%20").Replace(link.String()))
	if len(target) > maxSection/2 {
		return ""
	}
	return "<" + target + "|" + label + ">"
}

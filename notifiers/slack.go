package notifiers

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/slack-go/slack"
	"github.com/slack-go/slack/slackutilsx"
	"golang.org/x/time/rate"

	"lagwatch/internal/human"
)

// Slack's limits, in characters, less room for our own markup.
const (
	slackHeader  = 150
	slackSection = 2900
	slackField   = 1900
)

var slackIcons = map[string]string{"critical": "🔴", "warning": "🟠", "info": "🔵", "resolved": "✅"}

type slackWebhook struct {
	url      secret
	mentions Mentions
	client   *http.Client
	pace     *rate.Limiter
}

// NewSlack posts each message to a Slack incoming webhook. No error holds the URL.
func NewSlack(webhookURL string, mentions Mentions) (Notifier, error) {
	address, err := parseSecretURL(webhookURL)
	if err := cmp.Or(err, mentions.check()); err != nil {
		return nil, err
	}
	return &slackWebhook{address, mentions, Access{}.client(), rate.NewLimiter(rate.Every(time.Second), 1)}, nil
}

func (s *slackWebhook) Notify(ctx context.Context, m Message) error {
	return s.post(ctx, slackMessage(m).mentioning(s.mentions.of(m)))
}

func (s *slackWebhook) digest(ctx context.Context, messages []Message) error {
	return s.post(ctx, digestMessage(messages, s.mentions))
}

func (s *slackWebhook) post(ctx context.Context, p slackPost) error {
	if err := s.pace.Wait(ctx); err != nil {
		return err
	}
	err := slack.PostWebhookCustomHTTPContext(ctx, s.url(), s.client, &slack.WebhookMessage{Text: p.text, Blocks: &slack.Blocks{BlockSet: p.blocks}})
	if status := (slack.StatusCodeError{}); errors.As(err, &status) {
		return nil // a 2xx other than 200, as Slack-compatible servers give; statusChecker has caught the rest
	}
	return withoutURL(err)
}

// A slackPost is a message for either transport. text is what a phone's notification shows.
type slackPost struct {
	text   string
	blocks []slack.Block
}

func slackMessage(m Message) slackPost {
	b := newBrief(m)
	title := fmt.Sprintf("%s %s: %s", slackIcons[b.state], strings.ToUpper(b.state), b.headline)
	blocks := []slack.Block{slack.NewHeaderBlock(plainText(title, slackHeader))}
	if b.description != "" {
		blocks = append(blocks, slack.NewSectionBlock(plainText(b.description, slackSection), nil, nil))
	}

	var fields []*slack.TextBlockObject
	for _, f := range b.facts {
		fields = append(fields, markup("*"+f.name+"*\n"+slackText(f.value, slackField)))
	}
	// Slack shows this in each reader's own time zone.
	fields = append(fields, markup(fmt.Sprintf("*Since*\n<!date^%d^{date_short_pretty} {time_secs}|%s>", m.Since.Unix(), m.Since.UTC().Format(timeLayout))))
	blocks = append(blocks, slack.NewSectionBlock(nil, fields, nil))

	if b.nextStep != "" {
		blocks = append(blocks, slack.NewSectionBlock(markup("*Next step*\n"+slackText(b.nextStep, slackSection)), nil, nil))
	}
	links := slices.DeleteFunc([]string{slackLink(m.link(), "Dashboard"), slackLink(b.runbook, "Runbook")}, func(link string) bool { return link == "" })
	if len(links) > 0 {
		blocks = append(blocks, slack.NewSectionBlock(markup(strings.Join(links, " · ")), nil, nil))
	}
	if len(b.others) > 0 {
		blocks = append(blocks, slack.NewSectionBlock(plainText("Also:\n"+strings.Join(b.others, "\n"), slackSection), nil, nil))
	}
	footer := strings.TrimSpace("lagwatch rule " + m.Alerts[0].Labels["alertname"] + ". " + b.note)
	blocks = append(blocks, slack.NewContextBlock("", plainText(footer, slackField)))

	return slackPost{slackText(strings.TrimSpace(title+". "+b.description), slackSection), blocks}
}

// slackLink is empty for what is not a web address, or is too long to share a section.
func slackLink(address, label string) string {
	link, err := url.Parse(address)
	if err != nil || (link.Scheme != "https" && link.Scheme != "http") {
		return ""
	}
	target := slackutilsx.EscapeMessage(strings.NewReplacer("|", "%7C", " ", "%20").Replace(link.String()))
	if len(target) > slackSection/2 {
		return ""
	}
	return "<" + target + "|" + label + ">"
}

// plainText is escaped too, since Slack decodes the three entities in any text.
func plainText(text string, limit int) *slack.TextBlockObject {
	return slack.NewTextBlockObject(slack.PlainTextType, escapeWithin(text, limit), false, false)
}

// markup is verbatim, or Slack would turn a group named @here into a mention.
func markup(text string) *slack.TextBlockObject {
	return slack.NewTextBlockObject(slack.MarkdownType, text, false, true)
}

// Slack has no escape for these, so they give way to look-alikes. An underscore is safe
// inside a word, where names have it, and must stay so that they can be copied.
var unformat = strings.NewReplacer("*", "∗", "`", "ˋ", "~", "∼")

// slackText makes text safe to put into markup.
func slackText(text string, limit int) string { return escapeWithin(unformat.Replace(text), limit) }

// escapeWithin cuts before it escapes, so never inside an entity.
func escapeWithin(text string, limit int) string {
	for keep := limit; ; keep = keep * 3 / 4 {
		if escaped := slackutilsx.EscapeMessage(human.Shorten(text, keep)); len([]rune(escaped)) <= limit {
			return escaped
		}
	}
}

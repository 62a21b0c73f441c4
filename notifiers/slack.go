package notifiers

import (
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

	"lagwatch/notifiers/netguard"
	"lagwatch/notifiers/slack/slacktext"
)

// Slack's limits on text, in characters. Those for sections and fields leave room for lagwatch's own markup.
const (
	maxSlackHeader  = 150
	maxSlackSection = 2900
	maxSlackField   = 1900
)

var slackIcons = map[string]string{"critical": "🔴", "warning": "🟠", "info": "🔵", "resolved": "✅"}

type slackWebhook struct {
	url      secret
	mentions Mentions
	client   *http.Client
	limiter  *rate.Limiter
}

// NewSlack returns a notifier that posts each message to a Slack incoming webhook. Errors never contain the URL.
func NewSlack(webhookURL string, mentions Mentions, guard *netguard.Guard) (Notifier, error) {
	access := Access{Guard: guard}
	address, err := access.parseURL(webhookURL)
	if err != nil {
		return nil, err
	}
	if err := mentions.check(); err != nil {
		return nil, err
	}
	return &slackWebhook{
		url:      address,
		mentions: mentions,
		client:   access.client(),
		limiter:  rate.NewLimiter(rate.Every(time.Second), 1),
	}, nil
}

func (s *slackWebhook) Notify(ctx context.Context, m Message) error {
	return s.post(ctx, slackMessage(m).mentioning(s.mentions.of(m)))
}

func (s *slackWebhook) digest(ctx context.Context, messages []Message) error {
	return s.post(ctx, digestMessage(messages, s.mentions))
}

func (s *slackWebhook) post(ctx context.Context, p slackPost) error {
	if err := awaitPace(ctx, s.limiter); err != nil {
		return err
	}

	message := &slack.WebhookMessage{Text: p.text}
	if len(p.blocks) > 0 {
		message.Blocks = &slack.Blocks{BlockSet: p.blocks}
	}
	err := slack.PostWebhookCustomHTTPContext(ctx, s.url(), s.client, message)

	// slack-go fails on any status but 200. statusChecker has already caught all but 2xx, so this is a success
	// such as 204, which Slack-compatible servers send.
	var status slack.StatusCodeError
	if errors.As(err, &status) {
		return nil
	}

	// Slack answers 400 for some faults of the webhook or its channel too.
	refused, isRefusal := errors.AsType[*receiverError](err)
	if isRefusal && refused.class == rejected && refused.word != "" && !slices.Contains(slackRejected, refused.word) {
		refused.class = needsOperator
		refused.hint = "check that the webhook and its channel are still active"
	}
	return withoutURL(err)
}

// A slackPost is a formatted message, for an incoming webhook or a bot.
type slackPost struct {
	text   string        // what a phone's notification shows
	blocks []slack.Block // none in a plainer form, so that Slack shows the text
}

// textOnly gives a post that has no blocks. Slack takes the text of an edit only up to 4,000 bytes, mentions included.
func textOnly(text string) slackPost {
	const longestText = 3300 // bytes
	for limit := maxSlackSection; ; limit = limit * 3 / 4 {
		if inert := slacktext.Inert(text, limit); len(inert) <= longestText {
			return slackPost{text: inert}
		}
	}
}

func (p slackPost) withBlocks(blocks []slack.Block) slackPost {
	return slackPost{text: p.text, blocks: blocks}
}

func slackMessage(m Message) slackPost {
	text := newMessageText(m)
	if m.form != fullForm {
		return textOnly(text.plain(m))
	}

	title := fmt.Sprintf("%s %s: %s", slackIcons[text.state], strings.ToUpper(text.state), text.headline)

	blocks := []slack.Block{slack.NewHeaderBlock(slacktext.Plain(title, maxSlackHeader))}
	if text.description != "" {
		blocks = append(blocks, plainSection(text.description))
	}
	blocks = append(blocks, factsSection(text.facts, m.Since))
	if text.nextStep != "" {
		blocks = append(blocks, markupSection("*Next step*\n"+slacktext.Inert(text.nextStep, maxSlackSection)))
	}

	links := []string{slackLink(m.link(), "Dashboard"), slackLink(text.runbook, "Runbook")}
	links = slices.DeleteFunc(links, func(link string) bool { return link == "" })
	if len(links) > 0 {
		blocks = append(blocks, markupSection(strings.Join(links, " · ")))
	}

	if len(text.others) > 0 {
		blocks = append(blocks, plainSection("Also:\n"+strings.Join(text.others, "\n")))
	}
	footer := strings.TrimSpace("lagwatch rule " + m.Alerts[0].Labels["alertname"] + ". " + text.note)
	blocks = append(blocks, slack.NewContextBlock("", slacktext.Plain(footer, maxSlackField)))

	notification := strings.TrimSpace(title + ". " + text.description)
	return textOnly(notification).withBlocks(blocks)
}

func factsSection(facts []fact, since time.Time) slack.Block {
	var fields []*slack.TextBlockObject
	for _, f := range facts {
		fields = append(fields, slacktext.Markup("*"+f.name+"*\n"+slacktext.Inert(f.value, maxSlackField)))
	}

	fields = append(fields, slacktext.Markup("*Since*\n"+slacktext.Date(since)))
	return slack.NewSectionBlock(nil, fields, nil)
}

func plainSection(text string) slack.Block {
	return slack.NewSectionBlock(slacktext.Plain(text, maxSlackSection), nil, nil)
}

func markupSection(text string) slack.Block {
	return slack.NewSectionBlock(slacktext.Markup(text), nil, nil)
}

// slackLink returns the markup for a link. It returns "" if address is not a web address, or is too long to share
// a section with another link.
func slackLink(address, label string) string {
	link, err := url.Parse(address)
	if err != nil || (link.Scheme != "https" && link.Scheme != "http") {
		return ""
	}
	target := slackutilsx.EscapeMessage(strings.NewReplacer("|", "%7C", " ", "%20").Replace(link.String()))
	if len(target) > maxSlackSection/2 {
		return ""
	}
	return "<" + target + "|" + label + ">"
}

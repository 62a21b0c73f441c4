// Package slack posts messages to Slack, through an incoming webhook or as a bot that gives each incident a thread.
// The package slackapp adds buttons and charts to a bot's messages.
package slack

import (
	"context"
	"errors"
	"slices"
	"time"

	slackapi "github.com/slack-go/slack"
	"golang.org/x/time/rate"

	"lagwatch/notifiers"
	"lagwatch/notifiers/netguard"
	"lagwatch/notifiers/webclient"
)

type webhook struct {
	url      notifiers.Secret
	mentions Mentions
	client   *webclient.Client
	limiter  *rate.Limiter
}

// NewWebhook returns a receiver that posts each message to a Slack incoming webhook. Errors never contain the URL.
func NewWebhook(webhookURL string, mentions Mentions, guard *netguard.Guard) (notifiers.Receiver, error) {
	address, err := webclient.ParseURL(webhookURL, guard)
	if err != nil {
		return notifiers.Receiver{}, err
	}
	if err := mentions.check(); err != nil {
		return notifiers.Receiver{}, err
	}
	s := &webhook{
		url:      address,
		mentions: mentions,
		client:   webclient.New(webclient.Access{Guard: guard}),
		limiter:  rate.NewLimiter(rate.Every(time.Second), 1),
	}
	return notifiers.Receiver{Notifier: s, Traits: notifiers.Traits{Address: notifiers.AddressOf(address()), HearsStorms: true}}, nil
}

func (s *webhook) Notify(ctx context.Context, gate notifiers.Gate, m notifiers.Message) error {
	if err := gate.AwaitPace(ctx, s.limiter); err != nil {
		return err
	}

	p := postOf(m).mentioning(s.mentions.of(m))
	message := &slackapi.WebhookMessage{Text: p.text}
	if len(p.blocks) > 0 {
		message.Blocks = &slackapi.Blocks{BlockSet: p.blocks}
	}
	err := slackapi.PostWebhookCustomHTTPContext(ctx, s.url(), s.client.HTTP(gate), message)

	// slack-go fails on any status but 200. The client has already caught all but 2xx, so this is a success
	// such as 204, which Slack-compatible servers send.
	var status slackapi.StatusCodeError
	if errors.As(err, &status) {
		return nil
	}

	// Slack answers 400 for some faults of the webhook or its channel too.
	refused, isRefusal := errors.AsType[*notifiers.Error](err)
	if isRefusal && refused.Class == notifiers.Rejected && refused.Word != "" && !slices.Contains(rejectedCodes, refused.Word) {
		refused.Class = notifiers.NeedsOperator
		refused.Hint = "check that the webhook and its channel are still active"
	}
	return webclient.WithoutURL(err)
}

package slack

import (
	"context"

	slackapi "github.com/slack-go/slack"

	"lagwatch/notifiers"
)

// A PageKeeper adds to the messages about single incidents, and remembers them so that it can edit them later.
type PageKeeper interface {
	// Show calls send once, with the blocks and any that it adds. threadTS is empty unless the message is a reply.
	Show(ctx context.Context, m notifiers.Message, threadTS, text string, blocks []slackapi.Block,
		send func([]slackapi.Block) (channel, ts string, err error)) error
	// Done is told of each message that has been delivered.
	Done(ctx context.Context, m notifiers.Message)
}

// postPage posts a message about one incident.
func (a attempt) postPage(ctx context.Context, m notifiers.Message, in thread, p post) (thread, error) {
	if a.Pages == nil || m.Form != notifiers.FullForm { // a button may be what Slack has refused
		return a.post(ctx, in, p)
	}
	var t thread
	err := a.Pages.Show(ctx, m, in.TS, p.text, p.blocks, func(blocks []slackapi.Block) (_, _ string, err error) {
		t, err = a.post(ctx, in, p.withBlocks(blocks))
		return t.Channel, t.TS, err
	})
	return t, err
}

// editPage edits a message about one incident that is no reply.
func (a attempt) editPage(ctx context.Context, m notifiers.Message, t thread, p post) error {
	if m.Form != notifiers.FullForm {
		p.blocks = []slackapi.Block{MarkupSection(p.text)} // the keeper must know of each edit, or its next would undo this one
	}
	if a.Pages == nil {
		return a.edit(ctx, m, t, p)
	}
	return a.Pages.Show(ctx, m, "", p.text, p.blocks, func(blocks []slackapi.Block) (_, _ string, err error) {
		return t.Channel, t.TS, a.edit(ctx, m, t, p.withBlocks(blocks))
	})
}

package slack

import (
	"context"
	"errors"
	"time"

	slackapi "github.com/slack-go/slack"

	"lagwatch/notifiers"
)

// spareEdits is how much of the edit limiter's burst is left for the messages of the outbox.
const spareEdits = 3

// A PageKeeper adds to the messages about single incidents, and remembers them so that it can edit them later.
type PageKeeper interface {
	// Show calls send once, with the blocks and any that it adds. threadTS is empty unless the message is a reply.
	Show(ctx context.Context, m notifiers.Message, threadTS, text string, blocks []slackapi.Block,
		send func([]slackapi.Block) (channel, ts string, err error)) error
	// Done is told of each message that will not be tried again, even if it was only part of a digest.
	Done(ctx context.Context, m notifiers.Message)
}

// CanSpareEdit reports whether an edit now would make no message wait for the rate limit.
func (b *Bot) CanSpareEdit() bool { return b.editLimiter.Tokens() >= spareEdits }

// Edit replaces a message. Its error wraps [notifiers.ErrRejected] if that message can never be edited.
func (b *Bot) Edit(ctx context.Context, channel, ts, text string, blocks []slackapi.Block) error {
	b.editor.turn.Lock()
	defer b.editor.turn.Unlock()
	err := attempt{b, notifiers.NoGate{}}.tryEdit(ctx, thread{Channel: channel, TS: ts}, post{text: text, blocks: blocks}, time.Now())
	if errors.Is(err, errThreadGone) {
		return notifiers.ErrRejected
	}
	return err
}

// postPage posts a message about one incident. threadTS is empty unless it is a reply.
func (a attempt) postPage(ctx context.Context, m notifiers.Message, channel, threadTS string, p post, options ...slackapi.MsgOption) (thread, error) {
	if a.Pages == nil || m.Form != notifiers.FullForm { // a button may be what Slack has refused
		return a.post(ctx, channel, p, options...)
	}
	var t thread
	err := a.Pages.Show(ctx, m, threadTS, p.text, p.blocks, func(blocks []slackapi.Block) (_, _ string, err error) {
		t, err = a.post(ctx, channel, p.withBlocks(blocks), options...)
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

func (b *Bot) finishPages(ctx context.Context, err error, messages ...notifiers.Message) {
	if err != nil || b.Pages == nil {
		return
	}
	for _, m := range messages {
		b.Pages.Done(ctx, m)
	}
}

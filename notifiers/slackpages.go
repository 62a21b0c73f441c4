package notifiers

import (
	"context"
	"errors"
	"time"

	"github.com/slack-go/slack"

	"lagwatch/notifiers/netguard"
)

// This file is where notifiers/slack/slackapp joins a Slack bot, to add buttons and charts. It finds the methods by their
// signatures, so that they are no part of this package's API.

// spareEdits is how much of the edit limiter's burst is left for the messages of the outbox.
const spareEdits = 3

// A pageKeeper adds to the messages about single incidents, and remembers them so that it can edit them later.
type pageKeeper = interface {
	// Show calls send once, with the blocks and any that it adds. threadTS is empty unless the message is a reply.
	Show(ctx context.Context, m Message, threadTS, text string, blocks []slack.Block,
		send func([]slack.Block) (channel, ts string, err error)) error
	// Done is told of each message that will not be tried again, even if it was only part of a digest.
	Done(ctx context.Context, m Message)
}

// KeepPagesWith must be called before the bot sends anything.
func (s *slackBot) KeepPagesWith(keeper pageKeeper) { s.pages = keeper }

// Client gives a client of the bot's, which does not pace its requests. appToken may be empty.
func (s *slackBot) Client(appToken string) *slack.Client {
	return slack.New(s.token(), slack.OptionAPIURL(s.apiURL()), slack.OptionHTTPClient(s.client), slack.OptionAppLevelToken(appToken))
}

// Guard says where the bot's other connections may go.
func (s *slackBot) Guard() *netguard.Guard { return s.guard }

// Identity is the same for two bots if they have the same token and API. It reveals neither.
func (s *slackBot) Identity() string { return sha256Hex(s.token() + "\n" + s.apiURL()) }

// WithoutURL makes an error of the Client's safe to show.
func (s *slackBot) WithoutURL(err error) error { return withoutURL(err) }

// CanSpareEdit reports whether an edit now would make no message wait for the rate limit.
func (s *slackBot) CanSpareEdit() bool { return s.editLimiter.Tokens() >= spareEdits }

// Edit replaces a message. Its error wraps [ErrRejected] if that message can never be edited.
func (s *slackBot) Edit(ctx context.Context, channel, ts, text string, blocks []slack.Block) error {
	s.editor.turn.Lock()
	defer s.editor.turn.Unlock()
	err := s.tryEdit(ctx, thread{Channel: channel, TS: ts}, slackPost{text: text, blocks: blocks}, time.Now())
	if errors.Is(err, errThreadGone) {
		return ErrRejected
	}
	return err
}

// postPage posts a message about one incident. threadTS is empty unless it is a reply.
func (s *slackBot) postPage(ctx context.Context, m Message, channel, threadTS string, p slackPost, options ...slack.MsgOption) (thread, error) {
	if m.form != fullForm { // a button may be what Slack has refused
		return s.post(ctx, channel, p, options...)
	}
	var t thread
	err := s.pages.Show(ctx, m, threadTS, p.text, p.blocks, func(blocks []slack.Block) (_, _ string, err error) {
		t, err = s.post(ctx, channel, p.withBlocks(blocks), options...)
		return t.Channel, t.TS, err
	})
	return t, err
}

// editPage edits a message about one incident that is no reply.
func (s *slackBot) editPage(ctx context.Context, m Message, t thread, p slackPost) error {
	if m.form != fullForm {
		p.blocks = []slack.Block{markupSection(p.text)} // the keeper must know of each edit, or its next would undo this one
	}
	return s.pages.Show(ctx, m, "", p.text, p.blocks, func(blocks []slack.Block) (_, _ string, err error) {
		return t.Channel, t.TS, s.edit(ctx, m, t, p.withBlocks(blocks))
	})
}

func (s *slackBot) finishPages(ctx context.Context, err error, messages ...Message) {
	if err != nil {
		return
	}
	for _, m := range messages {
		s.pages.Done(ctx, m)
	}
}

// plainPages is the pageKeeper of a bot that has no other.
type plainPages struct{}

func (plainPages) Show(_ context.Context, _ Message, _, _ string, blocks []slack.Block, send func([]slack.Block) (string, string, error)) error {
	_, _, err := send(blocks)
	return err
}

func (plainPages) Done(context.Context, Message) {}

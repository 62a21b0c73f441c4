package notifiers

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/slack-go/slack"
	"golang.org/x/time/rate"
)

// A SlackBot is a Slack app that has the scope chat:write, and has joined the channel.
type SlackBot struct {
	Token, Channel string
	Mentions       Mentions
	APIURL         string // by default Slack's
}

type slackBot struct {
	api      func() *slack.Client // holds the token
	client   *http.Client
	channel  string
	mentions Mentions
	threads  Notes
	posts    *rate.Limiter
	edits    *rate.Limiter
}

// A thread is where an incident's first message is.
type thread struct {
	Channel string    `json:"channel"` // its id: a name does not do for an edit
	TS      string    `json:"ts"`
	Since   time.Time `json:"since"`
}

// NewSlackBot gives each incident a thread, whose first message shows its present state.
func NewSlackBot(config SlackBot, threads Notes) (Notifier, error) {
	token := hide(config.Token)
	if token() == "" || config.Channel == "" {
		return nil, errors.New("a Slack bot needs a token and a channel")
	}
	api, err := parseSecretURL(strings.TrimRight(cmp.Or(config.APIURL, slack.APIURL), "/ \r\n") + "/")
	if err == nil {
		err = config.Mentions.check()
	}
	if err != nil {
		return nil, err
	}
	client := Access{}.client()
	bot := slack.New(token(), slack.OptionAPIURL(api()), slack.OptionHTTPClient(client))
	return &slackBot{
		api: func() *slack.Client { return bot }, client: client, channel: config.Channel, mentions: config.Mentions, threads: threads,
		posts: rate.NewLimiter(rate.Every(time.Second), 1), edits: rate.NewLimiter(rate.Every(time.Minute/45), 5),
	}, nil
}

func threadKey(m Message) NoteKey { return NoteKey{m.Cluster, m.Group, "thread"} }

func (s *slackBot) Notify(ctx context.Context, m Message) error {
	key, full := threadKey(m), slackMessage(m)
	var t thread
	err := errThreadGone
	if json.Unmarshal(s.threads.Get(key), &t) == nil {
		// The edit goes first, since doing it twice does no harm. An opening with a thread of its own is a repeat.
		err = s.edit(ctx, t, full)
		if err == nil && (m.Reason != Opened || !t.Since.Equal(m.Since)) {
			err = s.reply(ctx, t, m)
		}
	}
	if errors.Is(err, errThreadGone) {
		t, err = s.post(ctx, s.channel, full.mentioning(s.mentions.of(m)))
		if err == nil && m.Firing() {
			t.Since = m.Since
			note, _ := json.Marshal(t) // nothing in it can fail
			s.threads.Set(key, note)
		}
	}
	if err == nil && !m.Firing() {
		s.threads.Set(key, nil)
	}
	return err
}

func (s *slackBot) reply(ctx context.Context, t thread, m Message) error {
	options := []slack.MsgOption{slack.MsgOptionTS(t.TS)}
	if m.isNews() {
		options = append(options, slack.MsgOptionBroadcast())
	}
	_, err := s.post(ctx, t.Channel, slackMessage(m).mentioning(s.mentions.of(m)), options...)
	return err
}

// digest also closes the threads of those that it resolves. A storm leaves few with one.
func (s *slackBot) digest(ctx context.Context, messages []Message) error {
	for _, m := range messages {
		var t thread
		if key := threadKey(m); !m.Firing() && json.Unmarshal(s.threads.Get(key), &t) == nil {
			if err := s.edit(ctx, t, slackMessage(m)); err != nil && !errors.Is(err, errThreadGone) && !errors.Is(err, ErrRejected) {
				return err
			}
			s.threads.Set(key, nil)
		}
	}
	_, err := s.post(ctx, s.channel, digestMessage(messages, s.mentions))
	return err
}

func (s *slackBot) post(ctx context.Context, channel string, p slackPost, options ...slack.MsgOption) (t thread, err error) {
	if err := s.posts.Wait(ctx); err != nil {
		return t, err
	}
	t.Channel, t.TS, err = s.api().PostMessageContext(ctx, channel, append(options, p.options()...)...)
	if err == nil && t.TS == "" {
		return t, errors.New("its answer does not say that the message was posted")
	}
	return t, classifySlack(err)
}

func (s *slackBot) edit(ctx context.Context, t thread, p slackPost) error {
	if err := s.edits.Wait(ctx); err != nil {
		return err
	}
	_, _, _, err := s.api().UpdateMessageContext(ctx, t.Channel, t.TS, p.options()...)
	return classifySlack(err)
}

func (p slackPost) options() []slack.MsgOption {
	return []slack.MsgOption{slack.MsgOptionText(p.text, false), slack.MsgOptionBlocks(p.blocks...), slack.MsgOptionDisableLinkUnfurl()}
}

var errThreadGone = errors.New("the incident's thread is gone")

var (
	slackPassing = []string{
		"ratelimited", "rate_limited", "service_unavailable", "request_timeout", "fatal_error", "internal_error",
		"team_added_to_org", "org_login_required", "update_failed", "external_channel_migrating",
	}
	slackBadMessage = []string{"invalid_blocks", "invalid_blocks_format", "msg_blocks_too_long", "msg_too_long", "no_text", "too_many_attachments"}
	slackThreadGone = []string{"message_not_found", "cant_update_message", "edit_window_closed", "cannot_reply_to_message", "restricted_action_thread_locked"}
)

// classifySlack sorts the failures that the Web API gives inside a 200.
func classifySlack(err error) error {
	var failed slack.SlackErrorResponse
	if !errors.As(err, &failed) {
		return withoutURL(err)
	}
	refused := &refusal{text: "Slack refused it"}
	if errorWord.MatchString(failed.Err) || failed.Err == "ratelimited" {
		refused.text += ": " + failed.Err
	}
	switch {
	case slices.Contains(slackThreadGone, failed.Err):
		return errThreadGone
	case slices.Contains(slackBadMessage, failed.Err):
		refused.class = badMessage
	case !slices.Contains(slackPassing, failed.Err):
		refused.class = needsOperator
		refused.cure = "check the token, its scope chat:write, and that the app has joined the channel"
	}
	return refused
}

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

	"lagwatch/notifiers/netguard"
)

// A SlackBot configures a Slack app. The app needs the scope chat:write, and must have joined the channel.
type SlackBot struct {
	Token, Channel string
	Mentions       Mentions
	APIURL         string // by default Slack's
	Guard          *netguard.Guard
}

type slackBot struct {
	api         func() *slack.Client // a function, so that printing the bot cannot show the token
	token       secret
	apiURL      secret
	client      *http.Client
	guard       *netguard.Guard
	channel     string
	mentions    Mentions
	threads     Notes
	turns       turnTaker
	pages       pageKeeper
	postLimiter *rate.Limiter
	editLimiter *rate.Limiter
	editor      editor
}

// A thread locates the first message of an incident in Slack.
type thread struct {
	Channel string    `json:"channel"` // the channel's id, because editing a message does not work with its name
	TS      string    `json:"ts"`      // Slack's id for the message
	Since   time.Time `json:"since"`   // the incident's Message.Since

	Rise string `json:"rise,omitempty"` // the id of the message that told the channel of its last rise in severity
}

// NewSlackBot returns a notifier that gives each incident a Slack thread. It edits the thread's first message
// to show the incident's current state. Incidents with one origin share a thread.
func NewSlackBot(config SlackBot, threads Notes) (Notifier, error) {
	token := hide(config.Token)
	if token() == "" || config.Channel == "" {
		return nil, errors.New("a Slack bot needs a token and a channel")
	}
	access := Access{Guard: config.Guard}
	apiURL, err := access.parseURL(strings.TrimRight(cmp.Or(config.APIURL, slack.APIURL), "/ \r\n") + "/")
	if err != nil {
		return nil, err
	}
	if err := config.Mentions.check(); err != nil {
		return nil, err
	}

	client := access.client()
	api := slack.New(token(), slack.OptionAPIURL(apiURL()), slack.OptionHTTPClient(client))
	turns, isShared := threads.(turnTaker)
	if !isShared {
		turns = ownTurns{turn: make(turn, 1), notes: threads}
	}
	return &slackBot{
		token:       token,
		apiURL:      apiURL,
		turns:       turns,
		pages:       plainPages{},
		api:         func() *slack.Client { return api },
		client:      client,
		guard:       config.Guard,
		channel:     config.Channel,
		mentions:    config.Mentions,
		threads:     threads,
		postLimiter: rate.NewLimiter(rate.Every(time.Second), 1),
		editLimiter: rate.NewLimiter(rate.Every(time.Minute/45), 5),
	}, nil
}

func threadKey(m Message) NoteKey { return NoteKey{m.Cluster, m.Group, "thread"} }

func (s *slackBot) findThread(m Message) (t thread, found bool) {
	err := json.Unmarshal(s.threads.Get(threadKey(m)), &t)
	return t, err == nil
}

func (s *slackBot) Notify(ctx context.Context, m Message) error {
	err := s.send(ctx, m)
	s.finishPages(ctx, err, m)
	return err
}

func (s *slackBot) send(ctx context.Context, m Message) error {
	if unshared, err := s.share(ctx, []Message{m}); len(unshared) == 0 {
		return err
	}

	post := slackMessage(m)
	err := s.updateThread(ctx, m, post)
	if errors.Is(err, errThreadGone) {
		err = s.startThread(ctx, m, post)
	}
	if err != nil {
		return err
	}

	if !m.Firing() {
		s.threads.Set(threadKey(m), nil)
	}
	return nil
}

// updateThread tells of a message, and brings the first message of the incident's thread up to date.
// It returns errThreadGone if there is no thread that can be used.
func (s *slackBot) updateThread(ctx context.Context, m Message, post slackPost) error {
	t, found := s.findThread(m)
	if !found {
		return errThreadGone
	}
	isRepeat := m.Reason == Opened && t.Since.Equal(m.Since) // of the message that started the thread
	if m.opensOrEscalates() && !isRepeat {
		return s.announceRise(ctx, m, t, post)
	}

	// Edit before replying. If the reply fails and the message is retried, a second edit does no harm.
	if err := s.editThread(ctx, m, t, post); err != nil || isRepeat {
		return err
	}
	_, err := s.postPage(ctx, m, t.Channel, t.TS, post, slack.MsgOptionTS(t.TS))
	return inThread(err)
}

// announceRise posts to the channel itself. In a thread, @here notifies nobody, and a reply's copy in the channel has no buttons.
func (s *slackBot) announceRise(ctx context.Context, m Message, t thread, post slackPost) error {
	rise, err := s.postPage(ctx, m, s.channel, "", post.mentioning(s.mentions.of(m)))
	if err != nil {
		return err
	}
	if s.editThread(ctx, m, t, post) != nil || rise.Channel != t.Channel {
		t = rise // the old thread is gone
	} else {
		t.Rise = rise.TS
	}
	s.saveThread(m, t)
	return nil
}

// editThread edits the messages of an incident that the channel shows.
func (s *slackBot) editThread(ctx context.Context, m Message, t thread, post slackPost) error {
	if t.Rise != "" {
		_ = s.editPage(ctx, m, thread{Channel: t.Channel, TS: t.Rise}, post) // the thread goes on even if this has gone
	}
	return s.editPage(ctx, m, t, post)
}

func (s *slackBot) saveThread(m Message, t thread) {
	t.Since = m.Since
	note, _ := json.Marshal(t) // none of its types can fail to marshal
	s.threads.Set(threadKey(m), note)
}

func (s *slackBot) startThread(ctx context.Context, m Message, post slackPost) error {
	t, err := s.postPage(ctx, m, s.channel, "", post.mentioning(s.mentions.of(m)))
	if err != nil {
		return err
	}

	if m.Firing() {
		s.saveThread(m, t)
	}
	return nil
}

func (s *slackBot) digest(ctx context.Context, messages []Message) error {
	err := s.sendDigest(ctx, messages)
	s.finishPages(ctx, err, messages...)
	return err
}

// sendDigest posts a digest of the incidents that have no shared thread. It first marks as resolved the threads of those
// that have closed. That takes few requests, since an incident that opens during a storm gets no thread.
func (s *slackBot) sendDigest(ctx context.Context, messages []Message) error {
	messages, err := s.share(ctx, messages)
	if len(messages) == 0 {
		return err
	}
	for _, m := range messages {
		if m.Firing() {
			continue
		}
		if err := s.editOwnThread(ctx, m); err != nil {
			return err
		}
	}

	_, err = s.post(ctx, s.channel, digestMessage(messages, s.mentions))
	return err
}

// editOwnThread keeps the first message of an incident's thread current, if it has one, though its news goes elsewhere.
func (s *slackBot) editOwnThread(ctx context.Context, m Message) error {
	t, found := s.findThread(m)
	if !found {
		return nil
	}
	if err := s.editThread(ctx, m, t, slackMessage(m)); err != nil && !errors.Is(err, errThreadGone) {
		return err
	}
	if !m.Firing() {
		s.threads.Set(threadKey(m), nil)
	}
	return nil
}

func (s *slackBot) post(ctx context.Context, channel string, p slackPost, options ...slack.MsgOption) (thread, error) {
	if err := awaitPace(ctx, s.postLimiter); err != nil {
		return thread{}, err
	}

	var t thread
	var err error
	t.Channel, t.TS, err = s.api().PostMessageContext(ctx, channel, append(options, p.options()...)...)
	if err == nil && t.TS == "" {
		return t, errors.New("its answer does not say that the message was posted")
	}
	return t, classifySlack(err)
}

// inThread says what an error means for a request about an existing thread.
func inThread(err error) error {
	if refused, is := errors.AsType[*receiverError](err); is && slices.Contains(slackChannelGone, refused.word) {
		return errThreadGone
	}
	return err
}

func (p slackPost) options() []slack.MsgOption {
	return []slack.MsgOption{
		slack.MsgOptionText(p.text, false),
		slack.MsgOptionBlocks(p.blocks...),
		slack.MsgOptionDisableLinkUnfurl(),
	}
}

var errThreadGone = errors.New("the incident's thread is gone")

// Error codes of Slack's Web API, by what to do about them. Any other code needs an operator.
var (
	slackTransient = []string{
		"ratelimited", "rate_limited", "service_unavailable", "request_timeout", "fatal_error", "internal_error",
		"team_added_to_org", "org_login_required", "update_failed", "external_channel_migrating",
	}
	slackRejected = []string{
		"invalid_blocks", "invalid_blocks_format", "msg_blocks_too_long", "msg_too_long", "no_text",
		"too_many_attachments", "invalid_payload", "invalid_attachments",
	}
	// In a thread, these mean that the thread is gone: the config may name another channel by now.
	slackChannelGone = []string{"channel_not_found", "not_in_channel", "is_archived", "is_inactive"}
	slackThreadGone  = []string{
		"message_not_found", "cant_update_message", "edit_window_closed", "cannot_reply_to_message",
		"restricted_action_thread_locked", "restricted_action_non_threadable_channel",
	}
)

// classifySlack classifies the failures that Slack's Web API reports in the body of an HTTP 200.
func classifySlack(err error) error {
	var failed slack.SlackErrorResponse
	if !errors.As(err, &failed) {
		return withoutURL(err)
	}

	refused := &receiverError{text: "Slack refused it"}
	if errorWord.MatchString(failed.Err) || failed.Err == "ratelimited" {
		refused.text += ": " + failed.Err
		refused.word = failed.Err
	}
	switch {
	case slices.Contains(slackThreadGone, failed.Err):
		return errThreadGone
	case slices.Contains(slackRejected, failed.Err):
		refused.class = rejected
	case !slices.Contains(slackTransient, failed.Err):
		refused.class = needsOperator
		refused.hint = "check the token, its scope chat:write, and that the app has joined the channel"
	}
	return refused
}

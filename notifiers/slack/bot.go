package slack

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"strings"
	"time"

	slackapi "github.com/slack-go/slack"
	"golang.org/x/time/rate"

	"lagwatch/notifiers"
	"lagwatch/notifiers/netguard"
	"lagwatch/notifiers/webclient"
)

// A BotConfig describes a Slack app. The app needs the scope chat:write, and must have joined the channel.
type BotConfig struct {
	Token, Channel string
	AppToken       string // without one, its pages have no buttons
	Mentions       Mentions
	APIURL         string // by default Slack's
	Guard          *netguard.Guard
}

// A Bot gives each incident a Slack thread. It edits the thread's first message to show the incident's current state.
// Incidents with one origin share a thread.
type Bot struct {
	Channel  string
	AppToken notifiers.Secret
	Guard    *netguard.Guard // says where its connections may go
	Pages    PageKeeper      // may be nil; it is set once, before the bot sends anything

	token, apiURL notifiers.Secret
	appID         string
	client        *webclient.Client
	mentions      Mentions
	threads       notifiers.Notes
	postLimiter   *rate.Limiter
	editLimiter   *rate.Limiter
	editor        editor
}

// An attempt is a bot at work on one message, whose gate each request passes.
type attempt struct {
	*Bot
	gate notifiers.Gate
}

// A thread locates the first message of an incident in Slack.
type thread struct {
	Channel string    `json:"channel"` // the channel's id, because editing a message does not work with its name
	TS      string    `json:"ts"`      // Slack's id for the message
	Since   time.Time `json:"since"`   // the incident's Message.Since

	Rise string `json:"rise,omitempty"` // the id of the message that told the channel of its last rise in severity
}

// NewBot returns a bot that remembers its threads in some notes.
func NewBot(config BotConfig, threads notifiers.Notes) (*Bot, error) {
	token := notifiers.Hide(config.Token)
	if token() == "" || config.Channel == "" {
		return nil, errors.New("a Slack bot needs a token and a channel")
	}
	apiURL, err := webclient.ParseURL(strings.TrimRight(cmp.Or(config.APIURL, slackapi.APIURL), "/ \r\n")+"/", config.Guard)
	if err != nil {
		return nil, err
	}
	if err := config.Mentions.check(); err != nil {
		return nil, err
	}
	return &Bot{
		Channel:     config.Channel,
		AppToken:    notifiers.Hide(config.AppToken),
		Guard:       config.Guard,
		token:       token,
		apiURL:      apiURL,
		appID:       notifiers.Hash(config.AppToken + "\n" + config.APIURL),
		client:      webclient.New(webclient.Access{Guard: config.Guard}),
		mentions:    config.Mentions,
		threads:     threads,
		postLimiter: rate.NewLimiter(rate.Every(time.Second), 1),
		editLimiter: rate.NewLimiter(rate.Every(time.Minute/45), 5),
	}, nil
}

// Receiver gives the bot as an outbox takes it.
func (b *Bot) Receiver() notifiers.Receiver {
	traits := notifiers.Traits{Address: notifiers.AddressOf(b.apiURL(), b.Channel), HearsStorms: true}
	return notifiers.Receiver{Notifier: b, Traits: traits, Refresh: b.refresh, RefreshEvery: editsEvery}
}

// API gives a client of the bot's, which does not pace its requests.
func (b *Bot) API(gate notifiers.Gate) *slackapi.Client {
	return slackapi.New(b.token(), slackapi.OptionAPIURL(b.apiURL()), slackapi.OptionHTTPClient(b.client.HTTP(gate)), slackapi.OptionAppLevelToken(b.AppToken()))
}

// AppID is the same for the bots that share an app. It reveals no secret.
func (b *Bot) AppID() string { return b.appID }

// Identity is the same for two bots if they have the same app, token and API. It reveals no secret.
func (b *Bot) Identity() string {
	return notifiers.Hash(b.appID + "\n" + b.token() + "\n" + b.apiURL())
}

// Notify implements [notifiers.Notifier].
func (b *Bot) Notify(ctx context.Context, gate notifiers.Gate, m notifiers.Message) error {
	err := attempt{b, gate}.send(ctx, m)
	if err == nil && b.Pages != nil {
		b.Pages.Done(ctx, m)
	}
	return err
}

// notesOf decodes the notes whose names begin with a prefix. It leaves out any that it cannot read.
func notesOf[T any](b *Bot, prefix string) map[notifiers.NoteKey]T {
	found := map[notifiers.NoteKey]T{}
	for key, note := range b.threads.All() {
		var value T
		if strings.HasPrefix(key.Name, prefix) && json.Unmarshal(note, &value) == nil {
			found[key] = value
		}
	}
	return found
}

func threadKey(m notifiers.Message) notifiers.NoteKey { return m.Subject().Note("thread") }

func (b *Bot) findThread(m notifiers.Message) (t thread, found bool) {
	err := json.Unmarshal(b.threads.Get(threadKey(m)), &t)
	return t, err == nil
}

func (a attempt) send(ctx context.Context, m notifiers.Message) error {
	if isShared, err := a.share(ctx, m); isShared || err != nil {
		return err
	}

	p := postOf(m)
	err := a.updateThread(ctx, m, p)
	if errors.Is(err, errThreadGone) {
		err = a.startThread(ctx, m, p)
	}
	if err == nil && !m.Firing() {
		a.threads.Set(threadKey(m), nil)
	}
	return err
}

// updateThread tells of a message, and brings the first message of the incident's thread up to date.
// It returns errThreadGone if there is no thread that can be used.
func (a attempt) updateThread(ctx context.Context, m notifiers.Message, p post) error {
	t, found := a.findThread(m)
	if !found {
		return errThreadGone
	}
	isRepeat := m.Reason == notifiers.Opened && t.Since.Equal(m.Since) // of the message that started the thread
	if m.OpensOrEscalates() && !isRepeat {
		return a.announceRise(ctx, m, t, p)
	}

	// Edit before replying. If the reply fails and the message is retried, a second edit does no harm.
	if err := a.editThread(ctx, m, t, p); err != nil || isRepeat {
		return err
	}
	_, err := a.postPage(ctx, m, t, p)
	return inThread(err)
}

// announceRise posts to the channel itself. In a thread, @here notifies nobody, and a reply's copy in the channel has no buttons.
func (a attempt) announceRise(ctx context.Context, m notifiers.Message, t thread, p post) error {
	rise, err := a.postPage(ctx, m, thread{Channel: a.Channel}, p.mentioning(a.mentions.of(m)))
	if err != nil {
		return err
	}
	if a.editThread(ctx, m, t, p) != nil || rise.Channel != t.Channel {
		t = rise // the old thread is gone
	} else {
		t.Rise = rise.TS
	}
	a.saveThread(m, t)
	return nil
}

// editThread edits the messages of an incident that the channel shows.
func (a attempt) editThread(ctx context.Context, m notifiers.Message, t thread, p post) error {
	if t.Rise != "" {
		_ = a.editPage(ctx, m, thread{Channel: t.Channel, TS: t.Rise}, p) // the thread goes on even if this has gone
	}
	return a.editPage(ctx, m, t, p)
}

func (b *Bot) saveThread(m notifiers.Message, t thread) {
	t.Since = m.Since
	note, _ := json.Marshal(t) // none of its types can fail to marshal
	b.threads.Set(threadKey(m), note)
}

func (a attempt) startThread(ctx context.Context, m notifiers.Message, p post) error {
	t, err := a.postPage(ctx, m, thread{Channel: a.Channel}, p.mentioning(a.mentions.of(m)))
	if err == nil && m.Firing() {
		a.saveThread(m, t)
	}
	return err
}

// editOwnThread keeps the first message of an incident's thread current, if it has one, though its news goes elsewhere.
func (a attempt) editOwnThread(ctx context.Context, m notifiers.Message) error {
	t, found := a.findThread(m)
	if !found {
		return nil
	}
	if err := a.editThread(ctx, m, t, postOf(m)); err != nil && !errors.Is(err, errThreadGone) {
		return err
	}
	if !m.Firing() {
		a.threads.Set(threadKey(m), nil)
	}
	return nil
}

// post replies in a thread or, if that has no id, posts to its channel.
func (a attempt) post(ctx context.Context, in thread, p post) (thread, error) {
	if err := a.gate.AwaitPace(ctx, a.postLimiter); err != nil {
		return thread{}, err
	}

	options := p.options()
	if in.TS != "" {
		options = append(options, slackapi.MsgOptionTS(in.TS))
	}
	var t thread
	var err error
	t.Channel, t.TS, err = a.API(a.gate).PostMessageContext(ctx, in.Channel, options...)
	if err == nil && t.TS == "" {
		return t, errors.New("its answer does not say that the message was posted")
	}
	return t, classify(err)
}

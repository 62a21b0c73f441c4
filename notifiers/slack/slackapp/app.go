// Package slackapp gives a Slack bot's pages their buttons, shows on them who did what, and replies with a chart.
//
// A click may reach any replica, so it never edits a message. It only acknowledges or silences, as the API would
// (act.go). The replica that owns the group keeps each page with the group's state (page.go). Every second it compares
// its pages with the incidents and the silences, and edits those that differ (review.go). So a page also shows what
// was done in the dashboard or on the command line.
package slackapp

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/slack-go/slack"

	"lagwatch/internal/api/query"
	"lagwatch/notifiers"
	"lagwatch/notifiers/netguard"
)

// A bot is the notifier of a Slack bot. notifiers/slackpages.go describes the methods.
type bot interface {
	KeepPagesWith(pageKeeper)
	Client(appToken string) *slack.Client
	Identity() string
	Guard() *netguard.Guard
	WithoutURL(error) error
	CanSpareEdit() bool
	Edit(ctx context.Context, channel, ts, text string, blocks []slack.Block) error
}

// pageKeeper must be identical to its namesake in notifiers, or no notifier would be taken for a bot.
type pageKeeper = interface {
	Show(ctx context.Context, m notifiers.Message, threadTS, text string, blocks []slack.Block,
		send func([]slack.Block) (channel, ts string, err error)) error
	Done(ctx context.Context, m notifiers.Message)
}

// A Receiver is one of the config's. Unless its notifier is a Slack bot, it is ignored.
type Receiver struct {
	Name     string
	Notifier notifiers.Notifier
	AppToken string // without one, its pages have no buttons
	APIURL   string // empty for Slack's own
	Team     string // whose file has it; empty for the config's
}

// An App serves all the Slack bots of a process. It is safe for concurrent use.
type App struct {
	clusters    *query.Set
	externalURL string
	log         *slog.Logger

	locks      pageLocks // they outlast a reload, during which a receiver's old and new bots both send
	clicks     chan click
	configured chan struct{}

	mu        sync.Mutex
	receivers []*receiver // never changed in place
}

// A receiver is a Slack bot, from one load of the config until the next.
type receiver struct {
	app      *App
	name     string
	bot      bot
	appToken func() string // a function, so that printing the bot cannot show it
	apiURL   string
	team     string
	notes    notifiers.Notes

	edits, charts setback // each belongs to the one goroutine that does that work
}

// New makes an app with no receivers.
func New(clusters *query.Set, externalURL string, log *slog.Logger) *App {
	return &App{
		clusters:    clusters,
		externalURL: externalURL,
		log:         log,
		clicks:      make(chan click, maxWaitingClicks),
		configured:  make(chan struct{}, 1),
	}
}

// Configure replaces the receivers. It must be called before their notifiers send anything.
func (a *App) Configure(all []Receiver) {
	var receivers []*receiver
	for _, given := range all {
		b, isBot := given.Notifier.(bot)
		if !isBot {
			continue
		}
		r := &receiver{
			app:      a,
			name:     given.Name,
			bot:      b,
			appToken: func() string { return given.AppToken },
			apiURL:   given.APIURL,
			team:     given.Team,
			notes:    a.clusters.Dispatcher.Notes(given.Name),
		}
		b.KeepPagesWith(r)
		receivers = append(receivers, r)
	}

	a.mu.Lock()
	defer a.mu.Unlock()
	a.receivers = receivers
	select {
	case a.configured <- struct{}{}:
	default: // the last change has not been seen yet, and this one will be seen with it
	}
}

func (a *App) allReceivers() []*receiver {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.receivers
}

// Run works until ctx ends. Each job has a goroutine of its own, so a slow chart delays no click and no edit.
func (a *App) Run(ctx context.Context) {
	var jobs sync.WaitGroup
	jobs.Go(func() { a.keepConnections(ctx) })
	jobs.Go(func() { a.answerClicks(ctx) })
	jobs.Go(func() { repeat(ctx, reviewEvery, a.review) })
	jobs.Go(func() { repeat(ctx, chartEvery, a.postCharts) })
	jobs.Wait()
}

func repeat(ctx context.Context, every time.Duration, job func(ctx context.Context, now time.Time)) {
	tick := time.Tick(every)
	for {
		select {
		case <-ctx.Done():
			return
		case <-tick:
			job(ctx, time.Now())
		}
	}
}

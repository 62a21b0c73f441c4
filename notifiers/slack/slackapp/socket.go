package slackapp

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"sync"
	"time"

	"github.com/gorilla/websocket"
	slackapi "github.com/slack-go/slack"
	"github.com/slack-go/slack/socketmode"
	"golang.org/x/time/rate"

	"lagwatch/notifiers"
	"lagwatch/notifiers/netguard"
)

const (
	maxEnvelope      = 1 << 20 // bytes
	handshakeTimeout = 10 * time.Second
	// refusedRetry is the wait after Slack has refused the app token.
	refusedRetry = time.Minute

	appTokenCure = "give app_token a token with the scope connections:write, and turn on the app's Socket Mode"
)

// keepConnections holds one connection for each app token, until ctx ends. A reload leaves alone those whose tokens
// it has not changed.
func (a *App) keepConnections(ctx context.Context) {
	var listening sync.WaitGroup
	defer listening.Wait()
	stops := map[string]context.CancelFunc{}
	for {
		select {
		case <-ctx.Done():
			return
		case <-a.configured:
		}

		wanted := a.wantedConnections()
		for key, stop := range stops {
			if wanted[key] == nil {
				stop()
				delete(stops, key)
			}
		}
		for key, r := range wanted {
			if stops[key] == nil {
				listenCtx, stop := context.WithCancel(ctx)
				stops[key] = stop
				listening.Go(func() { r.listen(listenCtx) })
			}
		}
	}
}

// wantedConnections gives the first receiver of each app, by a hash of all that its connection depends on.
func (a *App) wantedConnections() map[string]*receiver {
	wanted := map[string]*receiver{}
	isTaken := map[string]bool{}
	for _, r := range a.allReceivers() {
		if r.Bot.AppToken() != "" && !isTaken[r.Bot.AppID()] {
			isTaken[r.Bot.AppID()] = true
			wanted[r.Bot.Identity()] = r
		}
	}
	return wanted
}

// A connection takes clicks from Slack in Socket Mode.
type connection struct {
	*receiver
	log          *slog.Logger
	isUp, isDown bool // which of these was last logged
	awaitsHello  bool // Slack has accepted a socket, and has not yet said that it will use it
}

// listen goes on until ctx ends. slack-go connects again by itself, unless Slack refuses the token.
func (r *receiver) listen(ctx context.Context) {
	c := &connection{receiver: r, log: r.app.log.With("receiver", r.Name)}
	for {
		err := c.serve(ctx)
		if ctx.Err() != nil {
			return
		}
		c.logFailure(err)
		wait := time.Second
		if slackCode(err) != "" {
			wait = refusedRetry
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(wait):
		}
	}
}

func (c *connection) serve(ctx context.Context) error {
	client := socketmode.New(c.Bot.API(notifiers.NoGate{}), socketmode.OptionDialer(pacedDialer(c.Bot.Guard)), socketmode.OptionReadLimit(maxEnvelope))
	ended := make(chan error, 1)
	go func() { ended <- client.RunContext(ctx) }()
	for {
		select {
		case err := <-ended:
			return err
		case event := <-client.Events:
			c.handle(ctx, client, event)
		}
	}
}

func (c *connection) handle(ctx context.Context, client *socketmode.Client, event socketmode.Event) {
	if event.Request != nil && event.Request.EnvelopeID != "" {
		// Slack shows the user an error unless it has this within 3 s, so it comes before any work.
		_ = client.AckCtx(ctx, event.Request.EnvelopeID, nil) // fails only if ctx has ended
	}
	switch data := event.Data.(type) {
	case slackapi.InteractionCallback:
		c.app.enqueue(c.receiver, data)
	case *slackapi.ConnectionErrorEvent:
		if ctx.Err() == nil {
			c.logFailure(data.ErrorObj)
		}
	case *socketmode.ErrorBadMessage:
		c.log.Warn("Slack sent something that lagwatch cannot read", "bytes", len(data.Message))
	}
	c.followHandshake(event.Type)
}

// errTurnedAway stands for Slack's too_many_websockets, which slack-go does not pass on.
var errTurnedAway = errors.New("Slack accepted a connection and then closed it, as it does once an app has 10; " + //nolint:staticcheck // a name
	"give this lagwatch an app of its own, or run fewer replicas")

// followHandshake takes only Slack's hello to mean that clicks will come.
func (c *connection) followHandshake(event socketmode.EventType) {
	switch {
	case event == socketmode.EventTypeConnected:
		c.awaitsHello = true
	case event == socketmode.EventTypeConnecting && c.awaitsHello:
		c.logFailure(errTurnedAway)
	case event == socketmode.EventTypeHello:
		if !c.isUp { // Slack asks for a new connection every few hours, which is no news
			c.log.Info("connected to Slack, so the buttons work")
		}
		c.awaitsHello = false
		c.isUp = true
		c.isDown = false
	}
}

func (c *connection) logFailure(err error) {
	if c.isDown {
		return
	}
	c.isUp = false
	c.isDown = true
	reason := describe(err)
	if slackCode(err) != "" {
		reason += "; " + appTokenCure
	}
	c.log.Warn("cannot connect to Slack, so the buttons do not work; pages are still sent", "error", reason)
}

// pacedDialer is needed because slack-go dials again at once, however often a connection is closed.
func pacedDialer(guard *netguard.Guard) *websocket.Dialer {
	pace := rate.NewLimiter(rate.Every(5*time.Second), 3)
	var nextGuard *netguard.Guard // for the dial that follows; the proxy is the platform's, and may be anywhere
	return &websocket.Dialer{
		HandshakeTimeout: handshakeTimeout,
		Proxy: func(req *http.Request) (*url.URL, error) {
			proxy, err := guard.Proxy(req)
			nextGuard = guard
			if proxy != nil {
				nextGuard = nil
			}
			return proxy, err
		},
		NetDialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
			if err := pace.Wait(ctx); err != nil {
				return nil, err
			}
			return nextGuard.DialContext(ctx, network, address)
		},
	}
}

package app

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"lagwatch/engine"
	"lagwatch/internal/app/option"
	"lagwatch/internal/config"
	"lagwatch/internal/dispatch"
	"lagwatch/internal/text/yamldoc"
	"lagwatch/notifiers"
	"lagwatch/notifiers/policy"
	"lagwatch/notifiers/slack"
	"lagwatch/notifiers/terminal"
	"lagwatch/notifiers/webhook"
)

const (
	webhookReceiver    = "webhook"
	slackReceiver      = "slack"
	maxReceiversOfKind = 20
)

// ReceiverOptions add receivers to those of the config. They get every alert, and are named webhook, webhook-2,
// slack and so on. One that has the name of a receiver in the config replaces it, and keeps its routes.
type ReceiverOptions struct {
	Webhooks      []string
	SlackWebhooks []string
	Terminal      notifiers.Notifier // gets the alerts if there is no receiver at all
}

// receivers are those that have been opened, by name, and the routing that leads to them.
type receivers struct {
	routing policy.Routing
	opened  map[string]config.Opened
}

// add sets or replaces a receiver. One that the routing does not know yet gets every alert.
func (r *receivers) add(name string, receiver notifiers.Receiver) {
	r.opened[name] = config.Opened{Receiver: receiver}
	if !slices.Contains(r.routing.Receivers, name) {
		r.routing.Receivers = append(r.routing.Receivers, name)
		r.routing.Always = append(r.routing.Always, name)
	}
}

// applyTo puts the receivers in force. See [dispatch.Dispatcher.Configure] for reload.
func (r receivers) applyTo(dispatcher *dispatch.Dispatcher, reload func(*engine.Engine)) error {
	all := map[string]notifiers.Receiver{}
	for name, opened := range r.opened {
		all[name] = opened.Receiver
	}
	return dispatcher.Configure(r.routing, all, reload)
}

// open makes every notifier, and dials nothing. If some of the config's receivers cannot be made, it returns
// the others together with the error.
func (o ReceiverOptions) open(file *config.File, notes func(receiver string) notifiers.Notes) (receivers, error) {
	given := map[string]notifiers.Receiver{}
	err := cmp.Or(
		openURLs(given, webhookReceiver, "--webhook", o.Webhooks, openWebhook),
		openURLs(given, slackReceiver, "--slack-webhook", o.SlackWebhooks, openSlackWebhook),
	)
	if err != nil {
		return receivers{}, err
	}
	configured, err := file.OpenReceivers(notes)
	all := receivers{routing: file.Routing(), opened: configured}
	for _, name := range slices.Sorted(maps.Keys(given)) {
		all.add(name, given[name])
	}
	if len(all.opened) == 0 {
		all.add(terminal.Name, notifiers.Receiver{Notifier: o.Terminal})
	}
	return all, err
}

func openWebhook(url string) (notifiers.Receiver, error) {
	return webhook.New(webhook.Config{URL: url})
}

func openSlackWebhook(url string) (notifiers.Receiver, error) {
	return slack.NewWebhook(url, nil, nil)
}

// openURLs adds the receivers of a flag, which a URL alone describes.
func openURLs(all map[string]notifiers.Receiver, kind, flag string, urls []string, open func(string) (notifiers.Receiver, error)) error {
	if len(urls) > maxReceiversOfKind {
		return option.Errorf("%s can be given at most %d times", flag, maxReceiversOfKind)
	}
	for i, url := range urls {
		if slices.Contains(urls[:i], url) {
			return option.Errorf("%s has the same URL twice, which would repeat every page; give it once", flag)
		}
		name := kind
		if i > 0 {
			name = fmt.Sprintf("%s-%d", name, i+1)
		}
		receiver, err := open(url)
		if err != nil {
			return option.Errorf("%s (receiver %s): %w", flag, name, err)
		}
		all[name] = receiver
	}
	return nil
}

// SendTrial sends a trial alert, and then its resolve, to one receiver.
func (o ReceiverOptions) SendTrial(ctx context.Context, settings Settings, name string) error {
	all, err := o.open(settings.Config, dispatch.ScratchNotes)
	if all.opened == nil {
		return err
	}
	all.routing = addTeams(all.routing, settings.Teams)
	ownName := name // as the receiver's own file has it
	for _, t := range settings.Teams {
		if rest, isOfTeam := strings.CutPrefix(name, t.ReceiverName("")); isOfTeam {
			ownName = rest
			all.opened, err = t.OpenReceivers(dispatch.ScratchNotes)
		}
	}
	// A missing secret is only a warning, and matters only if it is this receiver's.
	for _, problem := range yamldoc.Problems(err) {
		if !problem.Warning || strings.HasPrefix(problem.Message, "receiver "+ownName+":") {
			return problem
		}
	}
	notifier := all.opened[name].Notifier
	if notifier == nil {
		return option.Errorf("no receiver is named %.60q; %s", name, yamldoc.Suggest(name, all.routing.Receivers))
	}

	at := time.Now().UTC()
	for _, resolved := range []bool{false, true} {
		if err := notifier.Notify(ctx, notifiers.NoGate{}, notifiers.Trial(name, at, resolved)); err != nil {
			return fmt.Errorf("receiver %s: %w", name, err)
		}
	}
	return nil
}

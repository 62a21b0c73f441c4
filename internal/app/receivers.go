package app

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"lagwatch/internal/config"
	"lagwatch/internal/dispatch"
	"lagwatch/internal/text/yamldoc"
	"lagwatch/notifiers"
	"lagwatch/notifiers/slack/slackapp"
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

// receivers are the notifiers by name, and the routing that leads to them.
type receivers struct {
	routing   notifiers.Routing
	notifiers map[string]notifiers.Notifier
	slack     []slackapp.Receiver // without their notifiers
}

// add sets a receiver's notifier. A receiver that the routing does not know yet gets every alert.
func (r *receivers) add(name string, notifier notifiers.Notifier) {
	r.notifiers[name] = notifier
	if !slices.Contains(r.routing.Receivers, name) {
		r.routing.Receivers = append(r.routing.Receivers, name)
		r.routing.Always = append(r.routing.Always, name)
	}
}

// open makes every notifier, and dials nothing. If some of the config's receivers cannot be made, it returns
// the others together with the error.
func (o ReceiverOptions) open(file *config.File, notes func(receiver string) notifiers.Notes) (receivers, error) {
	given, err := o.givenNotifiers()
	if err != nil {
		return receivers{}, err
	}
	configured, err := file.OpenReceivers(notes)
	all := receivers{routing: file.Routing(), notifiers: configured, slack: slackReceivers(file)}
	for _, name := range slices.Sorted(maps.Keys(given)) {
		all.add(name, given[name])
	}
	if len(all.notifiers) == 0 {
		all.add(notifiers.TerminalReceiver, o.Terminal)
	}
	return all, err
}

func (o ReceiverOptions) givenNotifiers() (map[string]notifiers.Notifier, error) {
	given := map[string]notifiers.Notifier{}
	webhooks := urlReceivers{name: webhookReceiver, flag: "--webhook", open: openWebhook}
	if err := webhooks.addTo(given, o.Webhooks); err != nil {
		return nil, err
	}
	slacks := urlReceivers{name: slackReceiver, flag: "--slack-webhook", open: openSlackWebhook}
	return given, slacks.addTo(given, o.SlackWebhooks)
}

func openWebhook(url string) (notifiers.Notifier, error) {
	return notifiers.NewWebhook(notifiers.Webhook{URL: url})
}

func openSlackWebhook(url string) (notifiers.Notifier, error) {
	return notifiers.NewSlack(url, nil, nil)
}

// urlReceivers are a kind of receiver that a URL alone describes.
type urlReceivers struct {
	name, flag string
	open       func(url string) (notifiers.Notifier, error)
}

func (kind urlReceivers) addTo(all map[string]notifiers.Notifier, urls []string) error {
	if len(urls) > maxReceiversOfKind {
		return UsageErrorf("%s can be given at most %d times", kind.flag, maxReceiversOfKind)
	}
	for i, url := range urls {
		if slices.Contains(urls[:i], url) {
			return UsageErrorf("%s has the same URL twice, which would repeat every page; give it once", kind.flag)
		}
		name := kind.name
		if i > 0 {
			name = fmt.Sprintf("%s-%d", name, i+1)
		}
		notifier, err := kind.open(url)
		if err != nil {
			return UsageErrorf("%s (receiver %s): %w", kind.flag, name, err)
		}
		all[name] = notifier
	}
	return nil
}

// SendTrial sends a trial alert, and then its resolve, to one receiver.
func (o ReceiverOptions) SendTrial(ctx context.Context, settings Settings, name string) error {
	all, err := o.open(settings.Config, dispatch.ScratchNotes)
	if all.notifiers == nil {
		return err
	}
	all.routing = addTeams(all.routing, settings.Teams)
	ownName := name // as the receiver's own file has it
	for _, t := range settings.Teams {
		if rest, isOfTeam := strings.CutPrefix(name, t.ReceiverName("")); isOfTeam {
			ownName = rest
			all.notifiers, err = t.OpenReceivers(dispatch.ScratchNotes)
		}
	}
	// A missing secret is only a warning, and matters only if it is this receiver's.
	for _, problem := range yamldoc.Problems(err) {
		if !problem.Warning || strings.HasPrefix(problem.Message, "receiver "+ownName+":") {
			return problem
		}
	}
	notifier := all.notifiers[name]
	if notifier == nil {
		return UsageErrorf("no receiver is named %.60q; %s", name, yamldoc.Suggest(name, all.routing.Receivers))
	}

	at := time.Now().UTC()
	for _, resolved := range []bool{false, true} {
		if err := notifier.Notify(ctx, notifiers.Trial(name, at, resolved)); err != nil {
			return fmt.Errorf("receiver %s: %w", name, err)
		}
	}
	return nil
}

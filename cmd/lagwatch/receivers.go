package main

import (
	"fmt"
	"maps"
	"slices"

	"github.com/spf13/cobra"

	"lagwatch/internal/config"
	"lagwatch/notifiers"
)

const (
	// webhookReceiver is also the receiver of a replay, so that its bodies equal a live run's.
	webhookReceiver  = "webhook"
	terminalReceiver = "terminal"
	maxReceivers     = 20 // of each kind
)

// receiverFlags say whom to tell, besides the config's receivers.
type receiverFlags struct{ webhooks, slacks []string }

func (r *receiverFlags) register(cmd *cobra.Command) {
	cmd.Flags().StringArrayVar(&r.webhooks, "webhook", nil, "post every alert to this `URL` in Alertmanager's format; repeatable")
	cmd.Flags().StringArrayVar(&r.slacks, "slack-webhook", nil, "post every alert to this Slack incoming webhook `URL`; repeatable")
}

// notifiers gives each receiver's notifier by its name: webhook, webhook-2, slack and so on.
func (r *receiverFlags) notifiers() (map[string]notifiers.Notifier, error) {
	all := map[string]notifiers.Notifier{}
	for _, kind := range []struct {
		name, flag string
		urls       []string
		open       func(string) (notifiers.Notifier, error)
	}{
		{webhookReceiver, "--webhook", r.webhooks, func(url string) (notifiers.Notifier, error) { return notifiers.NewWebhook(notifiers.Webhook{URL: url}) }},
		{"slack", "--slack-webhook", r.slacks, func(url string) (notifiers.Notifier, error) { return notifiers.NewSlack(url, nil) }},
	} {
		if len(kind.urls) > maxReceivers {
			return nil, wrongCallf("%s can be given at most %d times", kind.flag, maxReceivers)
		}
		for i, url := range kind.urls {
			if slices.Contains(kind.urls[:i], url) {
				return nil, wrongCallf("%s has the same URL twice, which would repeat every page; give it once", kind.flag)
			}
			name := kind.name
			if i > 0 {
				name = fmt.Sprintf("%s-%d", name, i+1)
			}
			var err error
			all[name], err = kind.open(url)
			if err != nil {
				return nil, wrongCallf("%s (receiver %s): %w", kind.flag, name, err)
			}
		}
	}
	return all, nil
}

// open joins the flags' receivers to the config's. One with the name of one there replaces it, and
// keeps its routes. With no receiver at all, alerts are printed.
func (r *receiverFlags) open(cmd *cobra.Command, file *config.File, notes func(string) notifiers.Notes) (notifiers.Routing, map[string]notifiers.Notifier, error) {
	routing := file.Routing()
	flagged, err := r.notifiers()
	if err != nil {
		return routing, nil, err
	}
	all, err := file.OpenReceivers(notes)
	if len(all)+len(flagged) == 0 {
		flagged[terminalReceiver] = notifiers.NewTerminal(cmd.OutOrStdout(), wantsColour(cmd.OutOrStdout()))
	}
	for _, name := range slices.Sorted(maps.Keys(flagged)) {
		all[name] = flagged[name]
		if !slices.Contains(routing.Receivers, name) {
			routing.Receivers = append(routing.Receivers, name)
			routing.Always = append(routing.Always, name)
		}
	}
	return routing, all, err
}

package main

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"lagwatch/notifiers"
)

const (
	// webhookReceiver is also the receiver of a replay, so that its bodies equal a live run's.
	webhookReceiver = "webhook"
	maxReceivers    = 20 // of each kind
	// flushFor is well inside the time that Docker, systemd and Kubernetes allow after SIGTERM.
	flushFor = 5 * time.Second
)

// receiverFlags say whom to tell.
type receiverFlags struct{ webhooks, slacks []string }

func (r *receiverFlags) register(cmd *cobra.Command) {
	cmd.Flags().StringArrayVar(&r.webhooks, "webhook", nil, "post alerts to this `URL` in Alertmanager's format; repeatable")
	cmd.Flags().StringArrayVar(&r.slacks, "slack-webhook", nil, "post alerts to this Slack incoming webhook `URL`; repeatable")
}

// notifiers gives each receiver's notifier by its name: webhook, webhook-2, slack and so on.
func (r *receiverFlags) notifiers(cmd *cobra.Command) (map[string]notifiers.Notifier, error) {
	all := map[string]notifiers.Notifier{}
	for _, kind := range []struct {
		name, flag string
		urls       []string
		open       func(string) (notifiers.Notifier, error)
	}{
		{webhookReceiver, "--webhook", r.webhooks, notifiers.NewWebhook},
		{"slack", "--slack-webhook", r.slacks, notifiers.NewSlack},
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
			if all[name], err = kind.open(url); err != nil {
				return nil, wrongCallf("%s (receiver %s): %w", kind.flag, name, err)
			}
		}
	}
	if len(all) == 0 {
		all["terminal"] = notifiers.NewTerminal(cmd.OutOrStdout(), wantsColour(cmd.OutOrStdout()))
	}
	return all, nil
}

// outboxes holds one for each receiver, so that a dead one holds up no other.
type outboxes map[string]*notifiers.Outbox

func openOutboxes(all map[string]notifiers.Notifier, log *slog.Logger) outboxes {
	o := outboxes{}
	for name, notifier := range all {
		o[name] = notifiers.NewOutbox(notifier, log)
	}
	return o
}

func (o outboxes) close() {
	ctx, cancel := context.WithTimeout(context.Background(), flushFor)
	defer cancel()
	var closing sync.WaitGroup
	for _, outbox := range o {
		closing.Go(func() { outbox.Close(ctx) })
	}
	closing.Wait()
}

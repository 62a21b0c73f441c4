package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"golang.org/x/time/rate"

	"lagwatch/internal/api/query"
	"lagwatch/internal/config"
	"lagwatch/notifiers"
	"lagwatch/notifiers/webclient"
)

const (
	defaultHeartbeatInterval = time.Minute
	// heartbeatRecheck is how soon the heartbeat looks again while it holds back its call.
	heartbeatRecheck = time.Second
)

// A heartbeat calls a URL for as long as every cluster is being judged, and someone can be told. The service behind that
// URL pages when the calls stop, which covers a lagwatch that is dead, that cannot read Kafka, or that reaches no receiver.
type heartbeat struct {
	url      notifiers.Secret
	interval time.Duration
	clusters *query.Set
	log      *slog.Logger
	warn     rate.Sometimes
}

// newHeartbeat returns nil if there is no URL to call.
func (p *Process) newHeartbeat() (*heartbeat, error) {
	configured := cmp.Or(p.config.Heartbeat, &config.Heartbeat{})
	url, err := p.options.HeartbeatURL.Or(configured.URL, configured.URLFile).Read()
	if err != nil || url == "" || p.options.DryRun != nil {
		return nil, err
	}
	address, err := webclient.ParseURL(url, nil)
	if err != nil {
		return nil, fmt.Errorf("the heartbeat's URL: %w", err)
	}
	interval := cmp.Or(time.Duration(configured.Interval), defaultHeartbeatInterval)
	return &heartbeat{url: address, interval: interval, clusters: p.clusters, log: p.log, warn: rate.Sometimes{Interval: time.Minute}}, nil
}

func (h *heartbeat) run(ctx context.Context) {
	client := webclient.New(webclient.Access{})
	wait := heartbeatRecheck
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(wait):
		}
		if !h.clusters.JudgesAll(ctx) || !h.reachesSomeone(ctx) {
			wait = heartbeatRecheck
			continue
		}
		if err := client.Get(ctx, h.url()); err != nil && !errors.Is(err, context.Canceled) {
			h.log.Warn("cannot call the heartbeat", "error", err)
		}
		wait = h.interval
	}
}

// reachesSomeone asks the other replicas too, since one that has nothing to send cannot know that the receivers fail.
func (h *heartbeat) reachesSomeone(ctx context.Context) bool {
	status, err := query.GetStatus.Ask(ctx, h.clusters, query.Query{})
	if status.DeliveryError != "" {
		h.warn.Do(func() { h.log.Error("the heartbeat has stopped", "reason", status.DeliveryError) })
	}
	return err == nil && status.DeliveryError == ""
}

package pipeline

import (
	"context"
	"time"

	"lagwatch/engine"
	"lagwatch/engine/alerting"
	"lagwatch/internal/storage/timeline"
	"lagwatch/notifiers/policy"
	"lagwatch/notifiers/silence"
)

// SetSilences may be called from any goroutine, and never waits.
func (l *Loop) SetSilences(silences []silence.Silence) {
	l.Update(func(_ *engine.Engine, p *policy.Policy) {
		p.SetSilences(silences)
		l.incidents.SetSilences(silences)
	})
}

// OpenIncidents asks a loop that is being served.
func (l *Loop) OpenIncidents(ctx context.Context) (open []timeline.Summary, err error) {
	err = l.Query(ctx, func(*engine.Engine) { open = l.incidents.Open() })
	return open, err
}

// Acknowledge is for a loop that is being served. It gives nil if no incident with that id is open.
func (l *Loop) Acknowledge(ctx context.Context, id, author string) (acknowledged *timeline.Summary, err error) {
	err = l.Between(ctx, func() error {
		if summary, found := l.incidents.Acknowledge(id, author, l.engine.Now()); found {
			acknowledged = &summary
			l.policy.Acknowledge(summary.Cluster, summary.Key())
			l.notify(l.engine.Now(), nil)
		}
		return nil
	})
	return acknowledged, err
}

// Notified is [policy.Policy.Notified] for a loop that is being served. It answers for its own cluster's alerts, by fingerprint.
func (l *Loop) Notified(ctx context.Context, alerts []alerting.Alert) (map[string]map[string]time.Time, error) {
	notified := map[string]map[string]time.Time{}
	err := l.Query(ctx, func(*engine.Engine) {
		for _, a := range alerts {
			if a.Cluster() == l.Cluster() {
				notified[a.Fingerprint] = l.policy.Notified(a)
			}
		}
	})
	return notified, err
}

package dispatch

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"lagwatch/engine"
	"lagwatch/internal/human"
	"lagwatch/internal/pipeline"
	"lagwatch/notifiers"
	"lagwatch/rules"
)

const (
	failingAlert = "LagwatchReceiverFailing"
	failingFor   = time.Minute
	// A receiver that rejected a message, and has had nothing since, is given the benefit of the doubt after this.
	rejectionLasts = time.Hour
)

// The watchdog tells the other receivers of one that fails. Its alerts belong to no cluster.
type watchdog struct {
	policy *notifiers.Policy
	firing map[string]engine.Alert // by receiver
}

func (d *Dispatcher) configureWatchdog() error {
	w := &d.watchdog
	if w.policy != nil {
		w.policy.SetRouting(d.routing)
		return nil
	}
	w.policy = notifiers.NewPolicy(d.routing, func(_, _ string) []engine.Alert { return nil })
	w.firing = map[string]engine.Alert{}
	w.policy.SetSilences(d.silences)
	for _, record := range d.savedOf("").records {
		alerts, err := w.policy.Restore(record)
		if err != nil {
			return fmt.Errorf("%w (%w), and has been left as it is; move it away to start afresh", ErrUnreadable, err)
		}
		for _, a := range alerts {
			w.firing[a.Labels["receiver"]] = a
		}
	}
	delete(d.saved, "")

	ctx, stop := context.WithCancel(context.Background())
	d.stop = stop
	d.workers.Go(func() {
		for tick := time.Tick(time.Second); ; {
			select {
			case now := <-tick:
				d.patrol(now.UTC())
				d.endSilences(ctx, now)
			case <-ctx.Done():
				return
			}
		}
	})
	return nil
}

func (d *Dispatcher) patrol(now time.Time) {
	receivers := d.Receivers()
	d.mu.Lock()
	defer d.mu.Unlock()
	w := &d.watchdog
	var transitions []engine.Transition
	for name, a := range w.firing {
		if stats := receivers[name]; stats.Waiting == 0 && !isFailing(stats, now) || stats.Sent > 0 && stats.FailingSince.IsZero() {
			a.State = engine.StateResolved
			a.ResolvedAt = now
			a.Annotations = map[string]string{"summary": a.Annotations["summary"], "description": "Nothing is failing for " + name + " any more.", "resolution": "recovered"}
			transitions = append(transitions, engine.Transition{Kind: engine.Resolved, Alert: a})
			delete(w.firing, name)
		}
	}
	for name, stats := range receivers {
		if _, fires := w.firing[name]; !fires && isFailing(stats, now) {
			d.log.Error("a receiver is failing", "receiver", name, "since", stats.FailingSince, "error", stats.LastError)
			w.firing[name] = newFailingAlert(name, stats, now)
			transitions = append(transitions, engine.Transition{Kind: engine.Fired, Alert: w.firing[name]})
		}
	}
	messages := w.policy.Step(now, transitions)
	if c := (pipeline.Changes{Messages: messages, Records: w.policy.TakeRecords(), CaughtUp: w.policy.TakeCaughtUp()}); len(c.Messages)+len(c.Records) > 0 {
		for i := range messages {
			messages[i].ExternalURL = d.externalURL
		}
		d.saveLocked(c)
	}
}

func isFailing(stats notifiers.OutboxStats, now time.Time) bool {
	lasted := now.Sub(stats.FailingSince)
	return !stats.FailingSince.IsZero() && (stats.Refused || lasted >= failingFor) && (stats.Waiting > 0 || !stats.Refused || lasted < rejectionLasts)
}

func newFailingAlert(receiver string, stats notifiers.OutboxStats, now time.Time) engine.Alert {
	labels := map[string]string{"alertname": failingAlert, "severity": rules.Warning.String(), "receiver": receiver}
	return engine.Alert{
		Fingerprint: engine.Fingerprint(labels), State: engine.StateFiring, Severity: rules.Warning, Labels: labels, ActiveAt: stats.FailingSince, FiredAt: now,
		Annotations: map[string]string{
			"summary":     "lagwatch cannot deliver to " + receiver,
			"description": fmt.Sprintf("%s. It has %s waiting.", stats.LastError, human.Count(float64(stats.Waiting), "incident")),
			"next_step":   fmt.Sprintf("Mend the receiver, and try it with \"lagwatch check --send-test %s\". Until then, watch its groups on the dashboard.", receiver),
		},
	}
}

// Alerts gives those about receivers.
func (d *Dispatcher) Alerts() (alerts []engine.Alert) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, name := range slices.Sorted(maps.Keys(d.watchdog.firing)) {
		alerts = append(alerts, d.watchdog.firing[name])
	}
	return alerts
}

package dispatch

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"lagwatch/engine"
	"lagwatch/engine/alerting"
	"lagwatch/internal/pipeline"
	"lagwatch/internal/text/human"
	"lagwatch/notifiers"
	"lagwatch/notifiers/outbox"
	"lagwatch/notifiers/policy"
	"lagwatch/notifiers/terminal"
	"lagwatch/rules"
)

const (
	failingAlert = "LagwatchReceiverFailing"
	// failingFor is how long a receiver must fail before it is reported. One that refuses is reported at once.
	failingFor = time.Minute
	// refusalLasts is how long a receiver counts as failing after it refused a message, if nothing is waiting for it.
	// With no message to try, lagwatch cannot learn that it has been mended.
	refusalLasts = time.Hour
	// noCluster is the cluster under which the watchdog's incidents are stored.
	noCluster = ""
)

// The watchdog tells the other receivers when one is failing. Its alerts belong to no cluster, so it has a
// policy of its own.
type watchdog struct {
	policy *policy.Policy            // nil until the dispatcher is first configured
	firing map[string]alerting.Alert // by receiver

	failures policy.Failures // as the policies last heard of them
}

// restoreWatchdog makes the watchdog, with the alerts that were firing when the last run ended.
func (d *Dispatcher) restoreWatchdog() error {
	w := &d.watchdog
	w.firing = map[string]alerting.Alert{}
	w.policy = policy.New(d.routing, func(_, _ string) []alerting.Alert { return nil })
	w.policy.SetSilences(d.silences)
	for _, record := range d.savedOf(noCluster).records {
		alerts, err := w.policy.Restore(record)
		if err != nil {
			return unreadable(err)
		}
		for _, a := range alerts {
			w.firing[a.Labels["receiver"]] = a
		}
	}
	delete(d.saved, noCluster)
	return nil
}

// checkReceivers resolves the alerts of the receivers that work again, and fires one for each that has begun to fail.
func (d *Dispatcher) checkReceivers(now time.Time) {
	receivers := d.Receivers()
	d.mu.Lock()
	defer d.mu.Unlock()
	w := &d.watchdog

	var transitions []alerting.Transition
	for name, a := range w.firing {
		if hasRecovered(receivers[name], now) {
			delete(w.firing, name)
			transitions = append(transitions, alerting.Transition{Kind: alerting.Resolved, Alert: resolved(a, name, now)})
		}
	}
	for name, stats := range receivers {
		_, firing := w.firing[name]
		if !firing && isFailing(stats, now) {
			d.log.Error("a receiver is failing", "receiver", name, "since", stats.FailingSince, "error", stats.LastError)
			w.firing[name] = newFailingAlert(name, stats, now)
			transitions = append(transitions, alerting.Transition{Kind: alerting.Fired, Alert: w.firing[name]})
		}
	}

	d.reportFailures(receivers, now)
	messages := w.policy.Step(now, transitions)
	for i := range messages {
		messages[i].ExternalURL = d.externalURL
	}
	changes := pipeline.Changes{Messages: messages, Records: w.policy.TakeRecords(), CaughtUp: w.policy.TakeCaughtUp()}
	if len(changes.Messages) > 0 || len(changes.Records) > 0 {
		d.saveLocked(changes)
	}
}

// reportFailures tells the loops which pages are stuck, so that they find a stand-in for each.
func (d *Dispatcher) reportFailures(receivers map[string]outbox.Stats, now time.Time) {
	w := &d.watchdog
	failures := policy.Failures{Receivers: map[string]bool{}, Pages: map[notifiers.IncidentKey]bool{}}
	for name := range w.firing {
		if receivers[name].Waiting == 0 { // it has only left out some recipients
			continue
		}
		failures.Receivers[name] = true
		for _, page := range d.outboxes[name].Stuck(now.Add(-failingFor)) {
			failures.Pages[page] = true
		}
	}
	if maps.Equal(failures.Receivers, w.failures.Receivers) && maps.Equal(failures.Pages, w.failures.Pages) {
		return
	}

	w.failures = failures
	w.policy.SetFailures(failures)
	for _, loop := range d.loops {
		loop.Update(func(_ *engine.Engine, p *policy.Policy) { p.SetFailures(failures) })
	}
}

// DeliveryErr says why nobody can be told of some alerts: all the common receivers are failing, so those have no stand-in.
// Where there are none, all the teams' are. The terminal does not count, since it wakes nobody.
func (d *Dispatcher) DeliveryErr() error {
	d.mu.Lock()
	defer d.mu.Unlock()
	isUnread := func(name string) bool { return name == terminal.Name }
	lastResort := slices.DeleteFunc(d.routing.CommonReceivers(), isUnread)
	if len(lastResort) == 0 {
		lastResort = slices.DeleteFunc(slices.Clone(d.routing.Receivers), isUnread)
	}
	works := func(name string) bool { return !d.watchdog.failures.Receivers[name] }
	if len(lastResort) == 0 || slices.ContainsFunc(lastResort, works) {
		return nil
	}
	return errors.New("nobody can be told, since lagwatch cannot deliver to " + human.List(lastResort, 5))
}

func isFailing(stats outbox.Stats, now time.Time) bool {
	lasted := now.Sub(stats.FailingSince)
	switch {
	case stats.FailingSince.IsZero():
		return false
	case stats.Refused:
		return stats.Waiting > 0 || lasted < refusalLasts
	default:
		return lasted >= failingFor
	}
}

// hasRecovered asks for more than "not failing". After a restart a receiver has not had time to fail again,
// and its alert must go on firing while its messages are waiting.
func hasRecovered(stats outbox.Stats, now time.Time) bool {
	delivers := stats.Sent > 0 && stats.FailingSince.IsZero()
	idle := stats.Waiting == 0 && !isFailing(stats, now)
	return delivers || idle
}

func newFailingAlert(receiver string, stats outbox.Stats, now time.Time) alerting.Alert {
	labels := map[string]string{"alertname": failingAlert, "severity": rules.Warning.String(), "receiver": receiver}
	waiting := human.Count(float64(stats.Waiting), "incident")
	return alerting.Alert{
		Fingerprint: alerting.Fingerprint(labels),
		State:       alerting.StateFiring,
		Severity:    rules.Warning,
		Labels:      labels,
		ActiveAt:    stats.FailingSince,
		FiredAt:     now,
		Annotations: map[string]string{
			"summary":     "lagwatch cannot deliver to " + receiver,
			"description": fmt.Sprintf("%s. It has %s waiting.", stats.LastError, waiting),
			"next_step": fmt.Sprintf(`Mend the receiver, and try it with "lagwatch check --send-test %s". `+
				"Until then, a page that no other receiver gets goes to one that works.", receiver),
		},
	}
}

func resolved(a alerting.Alert, receiver string, now time.Time) alerting.Alert {
	a.State = alerting.StateResolved
	a.ResolvedAt = now
	a.Annotations = map[string]string{
		"summary":     a.Annotations["summary"],
		"description": "Nothing is failing for " + receiver + " any more.",
		"resolution":  "recovered",
	}
	return a
}

// Alerts returns the firing alerts about receivers.
func (d *Dispatcher) Alerts() []alerting.Alert {
	d.mu.Lock()
	defer d.mu.Unlock()
	var alerts []alerting.Alert
	for _, name := range slices.Sorted(maps.Keys(d.watchdog.firing)) {
		alerts = append(alerts, d.watchdog.firing[name])
	}
	return alerts
}

package dispatch

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"lagwatch/engine"
	"lagwatch/engine/alerting"
	"lagwatch/engine/memory"
	"lagwatch/engine/series"
	"lagwatch/internal/pipeline"
	"lagwatch/internal/text/human"
	"lagwatch/notifiers"
	"lagwatch/notifiers/incident"
	"lagwatch/notifiers/outbox"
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

// The watchdog tells the other receivers when one is failing. Its alerts belong to no cluster, so they have a book of their own.

// startWatchdog makes that book, with the alerts that were firing when the last run ended.
func (d *Dispatcher) startWatchdog() error {
	loop := pipeline.New(pipeline.Config{Engine: engine.Config{Cluster: noCluster}, Save: d.save})
	d.mu.Lock()
	d.desks[noCluster] = loop.Desk
	d.mu.Unlock()
	return d.handOver(noCluster, func(records []incident.Record, _ map[string]*memory.Habit) (err error) {
		var firing []alerting.Alert
		loop.Use(func(b *incident.Book) { firing, err = b.Restore(records) })
		d.mu.Lock()
		defer d.mu.Unlock()
		for _, a := range firing {
			d.failing[a.Labels["receiver"]] = a
		}
		return err
	})
}

// checkReceivers resolves the alerts of the receivers that work again, and fires one for each that has begun to fail.
func (d *Dispatcher) checkReceivers(now time.Time) {
	receivers := d.Receivers()
	var transitions []alerting.Transition
	d.mu.Lock()
	for name, a := range d.failing {
		if hasRecovered(receivers[name], now, d.startedAt) {
			delete(d.failing, name)
			transitions = append(transitions, a.End(series.TimestampOf(now), alerting.Recovered, "Nothing is failing for "+name+" any more."))
		}
	}
	for name, stats := range receivers {
		if _, fires := d.failing[name]; !fires && isFailing(stats, now) {
			d.log.Error("a receiver is failing", "receiver", name, "since", stats.FailingSince, "error", stats.LastError)
			d.failing[name] = newFailingAlert(name, stats, now)
			transitions = append(transitions, alerting.Transition{Kind: alerting.Fired, Alert: d.failing[name]})
		}
	}
	d.reportFailures(receivers, now)
	settings := d.settings
	d.mu.Unlock()

	d.withBook(noCluster, func(b *incident.Book) {
		b.Configure(settings)
		b.Step(now, transitions)
	})
}

// reportFailures tells the books which pages are stuck, so that they find a stand-in for each.
func (d *Dispatcher) reportFailures(receivers map[string]outbox.Stats, now time.Time) {
	failures := incident.Failures{Receivers: map[string]bool{}, Pages: map[notifiers.IncidentKey]bool{}}
	for name := range d.failing {
		if receivers[name].Waiting == 0 { // it has only left out some recipients
			continue
		}
		failures.Receivers[name] = true
		for _, s := range d.outboxes[name].Stuck(now.Add(-failingFor)) {
			failures.Pages[notifiers.IncidentKey{Receiver: name, Subject: s}] = true
		}
	}
	if known := d.settings.Failures; !maps.Equal(failures.Receivers, known.Receivers) || !maps.Equal(failures.Pages, known.Pages) {
		d.publish(func(s *incident.Settings) { s.Failures = failures }, nil)
	}
}

// DeliveryErr says why nobody can be told of some alerts: all the common receivers are failing, so those have no stand-in.
// Where there are none, all the teams' are. The terminal does not count, since it wakes nobody.
func (d *Dispatcher) DeliveryErr() error {
	d.mu.Lock()
	defer d.mu.Unlock()
	isUnread := func(name string) bool { return name == terminal.Name }
	lastResort := slices.DeleteFunc(d.settings.Routing.CommonReceivers(), isUnread)
	if len(lastResort) == 0 {
		lastResort = slices.DeleteFunc(slices.Clone(d.settings.Routing.Receivers), isUnread)
	}
	works := func(name string) bool { return !d.settings.Failures.Receivers[name] }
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
// and its alert must go on firing while its messages are waiting, or the loops have yet to find that they are.
func hasRecovered(stats outbox.Stats, now, startedAt time.Time) bool {
	delivers := stats.Sent > 0 && stats.FailingSince.IsZero()
	idle := stats.Waiting == 0 && !isFailing(stats, now) && now.Sub(startedAt) > failingFor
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

// Alerts returns the firing alerts about receivers.
func (d *Dispatcher) Alerts() []alerting.Alert {
	d.mu.Lock()
	defer d.mu.Unlock()
	var alerts []alerting.Alert
	for _, name := range slices.Sorted(maps.Keys(d.failing)) {
		alerts = append(alerts, d.failing[name])
	}
	return alerts
}

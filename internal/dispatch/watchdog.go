package dispatch

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strings"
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
	// failingFor is how long a receiver must fail before it is reported. One that refuses is reported at once.
	failingFor = time.Minute
	// afterError follows the error in the description of an alert.
	afterError = ". It has "
	// unknown is the resolution of an alert whose receiver may or may not work again.
	unknown alerting.Resolution = "unknown"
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
			name := a.Labels["receiver"]
			d.failing[name] = a
			if r := d.outboxes[name]; r != nil {
				r.RecallFailure(a.ActiveAt, lastErrorOf(a))
			}
		}
		return err
	})
}

// checkReceivers resolves the alerts of the receivers that are no longer failing, and fires one for each that has failed for long enough.
func (d *Dispatcher) checkReceivers(now time.Time) {
	receivers := d.Receivers()
	var transitions []alerting.Transition
	d.mu.Lock()
	for name, a := range d.failing {
		if state := receivers[name].State; state != outbox.Failing {
			delete(d.failing, name)
			transitions = append(transitions, endOfFailure(a, state, now))
		}
	}
	for name, stats := range receivers {
		isDue := stats.State == outbox.Failing && (stats.Refused || now.Sub(stats.FailingSince) >= failingFor)
		if _, fires := d.failing[name]; isDue && !fires {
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

// endOfFailure gives no all-clear for a receiver that has merely not been tried. A state of "" is that of no receiver.
func endOfFailure(a alerting.Alert, state outbox.State, now time.Time) alerting.Transition {
	at, name := series.TimestampOf(now), a.Labels["receiver"]
	switch state {
	case outbox.OK:
		return a.End(at, alerting.Recovered, "Nothing is failing for "+name+" any more.")
	case outbox.Untried:
		return a.End(at, unknown, "Nothing is waiting for "+name+", so nobody knows whether it works again.")
	default:
		return a.End(at, alerting.Removed, name+" is no longer in the config.")
	}
}

// lastErrorOf reads back what newFailingAlert has written, which is all that is stored of a failure.
func lastErrorOf(a alerting.Alert) string {
	description := a.Annotations["description"]
	return cmp.Or(description[:max(0, strings.LastIndex(description, afterError))], description)
}

func newFailingAlert(receiver string, stats outbox.Stats, now time.Time) alerting.Alert {
	labels := map[string]string{"alertname": notifiers.FailingAlert, "severity": rules.Warning.String(), "receiver": receiver}
	waiting := human.Count(float64(stats.Waiting), "incident")
	return alerting.Alert{
		Fingerprint: alerting.Fingerprint(labels),
		State:       alerting.StateFiring,
		Severity:    rules.Warning,
		Labels:      labels,
		ActiveAt:    stats.FailingSince,
		FiredAt:     now,
		Annotations: map[string]string{
			"summary":     notifiers.FailingSummary(receiver),
			"description": stats.LastError + afterError + waiting + " waiting.",
			"next_step":   notifiers.FailingAdvice(receiver),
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

package dispatch

import (
	"cmp"
	"slices"
	"time"

	"lagwatch/engine"
	"lagwatch/internal/pipeline"
	"lagwatch/internal/storage/history"
	"lagwatch/internal/storage/timeline"
	"lagwatch/notifiers/incident"
)

// An Archive is where the past is kept. Nothing that pages depends on it, and nothing waits for it.
type Archive struct {
	History   *history.Store
	Incidents *timeline.Log

	// The first minute that it was given, and when that was by the monotonic clock. The dispatcher's lock guards them.
	firstMinute, firstAddedAt time.Time
}

// Err says why the past is not being kept. It is nil while that works, and for a nil archive.
func (a *Archive) Err() error {
	if a == nil {
		return nil
	}
	return cmp.Or(a.Incidents.Err(), a.History.Err())
}

// KeepPastIn must be called before Configure. The archive is closed with the dispatcher.
func (d *Dispatcher) KeepPastIn(archive *Archive) { d.archive = archive }

// Archive returns nil if the past is not kept.
func (d *Dispatcher) Archive() *Archive { return d.archive }

func (a *Archive) add(c pipeline.Changes) {
	if a == nil {
		return
	}
	a.Incidents.Add(c.Notes)
	if !c.Minute.From.IsZero() {
		surely := a.surelyReached(c.Minute)
		a.History.Add(c.Cluster, c.Minute, surely)
		a.Incidents.Tidy(c.Minute.From, surely)
	}
}

// surelyReached gives the time by which files expire. A clock that is ahead must not delete the past, so that time is no later
// than Kafka's, and it passes at most twice as fast as this process has run.
func (a *Archive) surelyReached(m engine.Minute) time.Time {
	if a.firstMinute.IsZero() {
		a.firstMinute = m.From
		a.firstAddedAt = time.Now()
	}
	times := []time.Time{m.From, cmp.Or(m.KafkaTime, m.From), a.firstMinute.Add(2 * time.Since(a.firstAddedAt))}
	return slices.MinFunc(times, time.Time.Compare)
}

func (a *Archive) close() {
	if a != nil {
		a.Incidents.Close()
		a.History.Close()
	}
}

// OpenIncidents gives those of the groups that this process judges.
func (d *Dispatcher) OpenIncidents() (open []incident.Summary) {
	d.withBooks(func(_ string, b *incident.Book) {
		if own := b.Open(); len(own) > len(open) { // in a storm, one list is too large to copy again
			open = append(own, open...)
		} else {
			open = append(open, own...)
		}
	})
	return open
}

// Acknowledge is [incident.Book.Acknowledge] for every cluster. It returns once that is saved.
func (d *Dispatcher) Acknowledge(id, author string, teams []string) (found bool) {
	d.withBooks(func(_ string, b *incident.Book) { found = b.Acknowledge(id, author, teams) || found })
	d.flushAll()
	return found
}

// StormReports gives what the other replicas need, by cluster.
func (d *Dispatcher) StormReports() map[string]*incident.Report {
	reports := map[string]*incident.Report{}
	d.withBooks(func(cluster string, b *incident.Book) { reports[cluster] = b.Report() })
	delete(reports, noCluster)
	return reports
}

package dispatch

import (
	"cmp"
	"context"
	"slices"
	"time"

	"lagwatch/engine"
	"lagwatch/internal/pipeline"
	"lagwatch/internal/storage/history"
	"lagwatch/internal/storage/timeline"
	"lagwatch/notifiers"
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

// addEntry puts what has just become of a message on its incident's timeline.
func (a *Archive) addEntry(m notifiers.Message, entry timeline.Entry) {
	if a != nil {
		entry.At = time.Now().UTC()
		a.Incidents.Add(timeline.Notes{Notes: []timeline.Note{timeline.NoteOf(m, entry)}})
	}
}

func (a *Archive) close() {
	if a != nil {
		a.Incidents.Close()
		a.History.Close()
	}
}

func (d *Dispatcher) allLoops() []*pipeline.Loop {
	d.mu.Lock()
	defer d.mu.Unlock()
	return slices.Clone(d.loops)
}

// OpenIncidents gives those of the groups that this process judges.
func (d *Dispatcher) OpenIncidents(ctx context.Context) (open []timeline.Summary, err error) {
	for _, loop := range d.allLoops() {
		summaries, err := loop.OpenIncidents(ctx)
		if err != nil {
			return nil, err
		}
		open = append(open, summaries...)
	}
	return open, nil
}

// Acknowledge stops an incident's reminders, and returns once that is saved. It gives nil if this process has no such open incident.
func (d *Dispatcher) Acknowledge(ctx context.Context, id, author string) (*timeline.Summary, error) {
	for _, loop := range d.allLoops() {
		if summary, err := loop.Acknowledge(ctx, id, author); summary != nil || err != nil {
			d.flushAll()
			return summary, err
		}
	}
	return nil, nil
}

package dispatch

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"lagwatch/internal/history"
	"lagwatch/internal/incident"
	"lagwatch/internal/pipeline"
	"lagwatch/notifiers"
)

// An Archive is where the past is kept. Nothing that pages depends on it, and nothing waits for it.
type Archive struct {
	History   *history.Store
	Incidents *incident.Log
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
		a.History.Add(c.Cluster, c.Minute)
		a.Incidents.Tidy(c.Minute.From)
	}
}

func (a *Archive) addDelivery(m notifiers.Message, err error) {
	if a == nil {
		return
	}
	entry := incident.Entry{At: time.Now().UTC(), Kind: incident.Delivered, Text: fmt.Sprintf("Delivered to %s: %s.", m.Receiver, m.Reason)}
	if err != nil {
		entry.Error = err.Error()
		entry.Text = fmt.Sprintf("Not delivered to %s (%s): %v.", m.Receiver, m.Reason, err)
	}
	a.Incidents.Add(incident.Notes{Notes: []incident.Note{incident.NoteOf(m, entry)}})
}

func (a *Archive) addDelay(m notifiers.Message, err error) {
	if a == nil {
		return
	}
	text := fmt.Sprintf("Not delivered to %s (%s), and will be tried again: %v.", m.Receiver, m.Reason, err)
	entry := incident.Entry{At: time.Now().UTC(), Kind: incident.Delayed, Text: text}
	a.Incidents.Add(incident.Notes{Notes: []incident.Note{incident.NoteOf(m, entry)}})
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
func (d *Dispatcher) OpenIncidents(ctx context.Context) (open []incident.Summary, err error) {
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
func (d *Dispatcher) Acknowledge(ctx context.Context, id, author string) (*incident.Summary, error) {
	for _, loop := range d.allLoops() {
		if summary, err := loop.Acknowledge(ctx, id, author); summary != nil || err != nil {
			d.flush()
			return summary, err
		}
	}
	return nil, nil
}

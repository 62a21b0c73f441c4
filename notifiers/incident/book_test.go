package incident

import (
	"slices"
	"time"

	"lagwatch/engine"
	"lagwatch/engine/alerting"
	"lagwatch/notifiers"
	"lagwatch/notifiers/policy"
)

// A testBook delivers each message at once, except to the receivers that are down.
type testBook struct {
	*Book
	down     map[string]bool
	behind   []Behind // of those
	records  map[string]Record
	notes    Notes
	caughtUp []string
}

func newBook(routing policy.Routing) *testBook {
	b := NewBook(engine.New(engine.Config{Cluster: "prod"}), &Settings{Routing: routing})
	b.IsStored = true
	return &testBook{Book: b, down: map[string]bool{}, records: map[string]Record{}}
}

func (b *testBook) change(change func(*Settings)) {
	settings := new(*b.settings)
	change(settings)
	b.Configure(settings)
}

func (b *testBook) step(at time.Time, transitions []alerting.Transition) (sent []notifiers.Message) {
	b.Step(at, transitions)
	for {
		changes := b.Take()
		for _, r := range changes.Records {
			b.records[r.Key] = r
		}
		b.notes.Summaries = append(b.notes.Summaries, changes.Notes.Summaries...)
		b.notes.Notes = append(b.notes.Notes, changes.Notes.Notes...)
		b.caughtUp = append(b.caughtUp, changes.CaughtUp...)

		var ready []Behind
		b.behind = slices.DeleteFunc(append(b.behind, changes.Behind...), func(one Behind) bool {
			if !b.down[one.Receiver] {
				ready = append(ready, one)
			}
			return !b.down[one.Receiver]
		})
		if len(ready) == 0 {
			return sent
		}
		sent = append(sent, b.DeliverAll(ready)...)
	}
}

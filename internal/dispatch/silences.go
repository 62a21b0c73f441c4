package dispatch

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"lagwatch/engine"
	"lagwatch/internal/store"
	"lagwatch/notifiers"
)

const maxSilences = 1000

// Silences lists those that have not ended, soonest to end first.
func (d *Dispatcher) Silences() []notifiers.Silence {
	d.mu.Lock()
	defer d.mu.Unlock()
	silences := slices.DeleteFunc(append([]notifiers.Silence{}, d.silences...), func(s notifiers.Silence) bool { return !s.EndsAt.After(time.Now()) })
	slices.SortStableFunc(silences, func(a, b notifiers.Silence) int { return a.EndsAt.Compare(b.EndsAt) })
	return silences
}

// AddSilence gives the silence an id, and returns once it is saved.
func (d *Dispatcher) AddSilence(s notifiers.Silence) (notifiers.Silence, error) {
	if err := s.Check(); err != nil {
		return s, err
	}
	defer d.flush()
	d.mu.Lock()
	defer d.mu.Unlock()
	if len(d.silences) >= maxSilences {
		return s, fmt.Errorf("there are %d silences already; expire some, or cover several groups with one pattern", maxSilences)
	}
	s.ID = strings.ToLower(rand.Text()[:10])
	value, _ := json.Marshal(s) // it has been checked
	d.saveSilence(s.ID, value)
	d.setSilences(append(slices.Clone(d.silences), s))
	d.log.Info("silenced", "id", s.ID, "matchers", s.Matchers, "until", s.EndsAt, "author", s.Author, "reason", s.Reason)
	return s, nil
}

// ExpireSilence reports whether there was one with that id, and returns once its end is saved.
func (d *Dispatcher) ExpireSilence(id string) bool {
	defer d.flush()
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.removeSilence(id)
}

func (d *Dispatcher) removeSilence(id string) bool {
	kept := d.silencesBut(id)
	if len(kept) == len(d.silences) {
		return false
	}
	d.saveSilence(id, nil)
	d.setSilences(kept)
	return true
}

func (d *Dispatcher) silencesBut(id string) []notifiers.Silence {
	return slices.DeleteFunc(slices.Clone(d.silences), func(s notifiers.Silence) bool { return s.ID == id })
}

// saveSilence writes to every cluster that has replicas, so that none needs another to be up.
func (d *Dispatcher) saveSilence(id string, value []byte) {
	change := store.Changes{{Kind: store.KindSilence, Name: id}: value}
	if len(d.shares) == 0 {
		d.store.Write(change, nil)
	}
	for _, s := range d.shares {
		s.Store.Write(change, nil)
	}
}

// HearSilences takes the silences that replicas have added or ended.
func (d *Dispatcher) HearSilences(changes store.Changes) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for k, value := range changes {
		var s notifiers.Silence
		d.silences = d.silencesBut(k.Name)
		if json.Unmarshal(value, &s) == nil {
			d.silences = append(d.silences, s)
		}
	}
	d.setSilences(d.silences)
}

func (d *Dispatcher) setSilences(silences []notifiers.Silence) {
	d.silences = silences
	if d.watchdog.policy != nil {
		d.watchdog.policy.SetSilences(silences)
	}
	for _, loop := range d.loops {
		loop.Update(func(_ *engine.Engine, p *notifiers.Policy) { p.SetSilences(silences) })
	}
}

// AskBeforeEnding has a silence outlast the catching up of one loop's groups, while those of
// another cluster or replica still need it.
func (d *Dispatcher) AskBeforeEnding(stillNeeded func(ctx context.Context, id string) bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.stillNeeded = stillNeeded
}

func (d *Dispatcher) endSilences(ctx context.Context, now time.Time) {
	d.mu.Lock()
	caughtUp, stillNeeded := slices.Sorted(maps.Keys(d.caughtUp)), d.stillNeeded
	d.mu.Unlock()
	caughtUp = slices.DeleteFunc(caughtUp, func(id string) bool { return stillNeeded != nil && stillNeeded(ctx, id) })

	d.mu.Lock()
	defer d.mu.Unlock()
	for _, id := range caughtUp {
		delete(d.caughtUp, id)
		if d.removeSilence(id) {
			d.log.Info("a silence has ended, since its groups have caught up", "id", id)
		}
	}
	for _, s := range d.silences {
		if !s.EndsAt.After(now) {
			d.removeSilence(s.ID)
		}
	}
}

package dispatch

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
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
	defer d.store.Flush()
	d.mu.Lock()
	defer d.mu.Unlock()
	if len(d.silences) >= maxSilences {
		return s, fmt.Errorf("there are %d silences already; expire some, or cover several groups with one pattern", maxSilences)
	}
	s.ID = strings.ToLower(rand.Text()[:10])
	value, _ := json.Marshal(s) // it has been checked
	d.store.Write(store.Changes{key(kindSilence, s.ID): value}, nil)
	d.setSilences(append(slices.Clone(d.silences), s))
	d.log.Info("silenced", "id", s.ID, "matchers", s.Matchers, "until", s.EndsAt, "author", s.Author, "reason", s.Reason)
	return s, nil
}

// ExpireSilence reports whether there was one with that id, and returns once its end is saved.
func (d *Dispatcher) ExpireSilence(id string) bool {
	defer d.store.Flush()
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.removeSilence(id)
}

func (d *Dispatcher) removeSilence(id string) bool {
	kept := slices.DeleteFunc(slices.Clone(d.silences), func(s notifiers.Silence) bool { return s.ID == id })
	if len(kept) == len(d.silences) {
		return false
	}
	d.store.Write(store.Changes{key(kindSilence, id): nil}, nil)
	d.setSilences(kept)
	return true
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

package dispatch

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"time"

	"lagwatch/engine/alerting"
	"lagwatch/internal/storage/store"
	"lagwatch/notifiers/incident"
	"lagwatch/notifiers/silence"
)

// keepEndedFor is how long a silence must have seemed over before it is deleted, in case the clock is only ahead.
const keepEndedFor = time.Hour

// Silences returns the silences that have not ended, the soonest to end first.
func (d *Dispatcher) Silences() silence.List {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.settings.Silences.Unexpired(time.Now())
}

// AddSilence returns once the silence is saved. It gives it an id if it has none. Replicas that each add one with the same
// id end up with one.
func (d *Dispatcher) AddSilence(s silence.Silence) (silence.Silence, error) {
	s.ID = cmp.Or(s.ID, strings.ToLower(rand.Text()[:10]))
	if err := s.Check(); err != nil {
		return s, err
	}
	defer d.flushAll() // runs after the lock is released
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.settings.Silences.CheckRoomFor(s) != nil { // those that have ended make room
		for _, old := range d.settings.Silences {
			if old.Team == s.Team && !old.EndsAt.After(time.Now()) {
				d.removeSilence(old.ID)
			}
		}
	}
	if err := d.settings.Silences.CheckRoomFor(s); err != nil {
		return s, err
	}

	d.putSilence(s)
	d.log.Info("silenced", "id", s.ID, "matchers", s.Matchers, "until", s.EndsAt, "author", s.Author, "reason", s.Reason)
	return s, nil
}

// ExpireSilence ends a silence, and returns once that is saved. It reports whether there was one with this id.
func (d *Dispatcher) ExpireSilence(id string) bool {
	defer d.flushAll() // runs after the lock is released
	d.mu.Lock()
	defer d.mu.Unlock()
	isInForce := slices.ContainsFunc(d.settings.Silences.Unexpired(time.Now()), func(s silence.Silence) bool { return s.ID == id })
	return isInForce && d.removeSilence(id)
}

// CaughtUpSilences returns the ids of the silences whose groups have caught up in at least one loop. They stay in
// force until EndCaughtUpSilence is called, because the groups of another cluster or replica may still need them.
func (d *Dispatcher) CaughtUpSilences() []string {
	d.mu.Lock()
	defer d.mu.Unlock()
	return slices.Sorted(maps.Keys(d.caughtUp))
}

// EndCaughtUpSilence ends one of the CaughtUpSilences.
func (d *Dispatcher) EndCaughtUpSilence(id string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	delete(d.caughtUp, id)
	if d.removeSilence(id) {
		d.log.Info("a silence has ended, since its groups have caught up", "id", id)
	}
}

// HearSilences takes in the silences that replicas have added or ended.
func (d *Dispatcher) HearSilences(changes store.Changes) {
	d.mu.Lock()
	defer d.mu.Unlock()
	silences := d.settings.Silences
	for key, value := range changes {
		silences = silences.Without(key.Name)
		var s silence.Silence
		if json.Unmarshal(value, &s) == nil { // the value of a silence that has ended is nil
			silences = silences.With(s)
		}
	}
	d.setSilences(silences)
}

// removeExpiredSilences takes a time with a monotonic reading.
func (d *Dispatcher) removeExpiredSilences(now time.Time) {
	d.mu.Lock()
	defer d.mu.Unlock()
	seenEndedAt := map[string]time.Time{}
	for _, s := range d.settings.Silences {
		if s.EndsAt.After(now) {
			continue
		}
		seenEndedAt[s.ID] = cmp.Or(d.seenEndedAt[s.ID], now)
		if now.Sub(seenEndedAt[s.ID]) >= keepEndedFor {
			d.removeSilence(s.ID)
		}
	}
	d.seenEndedAt = seenEndedAt
}

func (d *Dispatcher) removeSilence(id string) (found bool) {
	kept := d.settings.Silences.Without(id)
	if len(kept) == len(d.settings.Silences) {
		return false
	}
	d.saveSilence(id, nil)
	d.setSilences(kept)
	return true
}

// saveSilence stores a silence, or deletes it if value is nil. With replicas it writes to every cluster's topic,
// so that no cluster needs another to be up.
func (d *Dispatcher) saveSilence(id string, value []byte) {
	change := store.Changes{{Kind: store.KindSilence, Name: id}: value}
	if len(d.shares) == 0 {
		d.store.Write(change, nil)
	}
	for _, s := range d.shares {
		s.Store.Write(change, nil)
	}
}

func (d *Dispatcher) setSilences(silences silence.List) {
	d.publish(func(s *incident.Settings) { s.Silences = silences }, nil)
}

// extendSilences has those that name a cluster hold under its new name too.
func (d *Dispatcher) extendSilences(former, cluster string) {
	for _, s := range d.settings.Silences {
		before := s.Matchers
		s.Matchers = nil
		for _, m := range before {
			s.Matchers = append(s.Matchers, m.Extended("cluster", former, cluster))
		}
		if !slices.Equal(s.Matchers, before) {
			d.putSilence(s)
		}
	}
}

func (d *Dispatcher) putSilence(s silence.Silence) {
	value, _ := json.Marshal(s) // a silence that passed Check can be encoded
	d.saveSilence(s.ID, value)
	d.setSilences(d.settings.Silences.Without(s.ID).With(s))
}

// Muting gives a function that lists the silences which mute an alert with some labels now. It knows the alert's storm.
func (d *Dispatcher) Muting() func(labels map[string]string) []string {
	silences, withStorm, now := d.Silences(), d.WithStorm(), time.Now()
	return func(labels map[string]string) []string { return silences.Muting(withStorm(labels), now) }
}

// WithStorm gives a function that turns an alert's labels into those that silences see.
func (d *Dispatcher) WithStorm() func(labels map[string]string) map[string]string {
	storms := map[string]map[string]string{}
	d.withBooks(func(cluster string, b *incident.Book) { storms[cluster] = b.Storms() })
	return func(labels map[string]string) map[string]string {
		return silence.InStorm(labels, storms[labels["cluster"]][alerting.Alert{Labels: labels}.Incident()])
	}
}

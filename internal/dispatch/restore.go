package dispatch

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"lagwatch/engine/memory"
	"lagwatch/internal/storage/store"
	"lagwatch/notifiers/incident"
	"lagwatch/notifiers/silence"
)

// ErrUnreadable marks stored state that cannot be decoded, so trying again will not help.
var ErrUnreadable = errors.New("the stored state cannot be read")

func unreadable(reason error) error {
	return fmt.Errorf("%w (%w), and has been left as it is; move it away to start afresh", ErrUnreadable, reason)
}

// A savedCluster is the state of one cluster that an earlier run, or another replica, left behind.
type savedCluster struct {
	entries store.Changes
	records map[string]*incident.Record // by key
	habits  map[string]*memory.Habit    // by group
}

func (d *Dispatcher) restoreAll(state store.Changes) error {
	byName := func(a, b store.Key) int { return cmp.Compare(a.Name, b.Name) }
	for _, key := range slices.SortedFunc(maps.Keys(state), byName) {
		if err := d.restore(key, state[key]); err != nil {
			return unreadable(fmt.Errorf("%.100q: %w", key, err))
		}
	}
	return nil
}

// restore takes in one stored entry. It skips a kind that it does not know, because a later release may add
// kinds to this format.
func (d *Dispatcher) restore(key store.Key, value []byte) (err error) {
	saved := func() *savedCluster {
		s := d.savedOf(key.Cluster)
		s.entries[key] = value
		return s
	}
	record := func() *incident.Record {
		records := saved().records
		records[key.Group] = cmp.Or(records[key.Group], &incident.Record{Key: key.Group})
		return records[key.Group]
	}
	switch key.Kind {
	case store.KindGroup:
		record().Alerts = value
	case store.KindIncident:
		record().Story = value
	case store.KindUnsent:
		r := record()
		r.Unsent = append(r.Unsent, value)
	case store.KindHabit:
		var habit memory.Habit
		err = json.Unmarshal(value, &habit)
		saved().habits[key.Group] = &habit
	case store.KindNote:
		saved()
		d.notes.set(key, value)
	case store.KindSilence:
		var s silence.Silence
		err = json.Unmarshal(value, &s)
		d.publish(func(settings *incident.Settings) { settings.Silences = settings.Silences.With(s) }, nil)
	case store.KindCopy:
		d.copies[key] = value
	case store.KindName:
		d.clusterIDs[key] = string(value)
	}
	return err
}

func (d *Dispatcher) savedOf(cluster string) *savedCluster {
	if d.saved[cluster] == nil {
		d.saved[cluster] = &savedCluster{entries: store.Changes{}, records: map[string]*incident.Record{}, habits: map[string]*memory.Habit{}}
	}
	return d.saved[cluster]
}

// handOver passes on the saved state of a cluster. The caller must not hold d.mu.
func (d *Dispatcher) handOver(cluster string, restore func([]incident.Record, map[string]*memory.Habit) error) error {
	d.mu.Lock()
	saved := d.savedOf(cluster)
	delete(d.saved, cluster)
	d.mu.Unlock()

	var records []incident.Record
	for _, key := range slices.Sorted(maps.Keys(saved.records)) {
		records = append(records, *saved.records[key])
	}
	if err := restore(records, saved.habits); err != nil {
		return unreadable(fmt.Errorf("%s: %w", cluster, err))
	}
	migrated := store.Changes{} // the records that have just been saved stand for these
	for key := range saved.entries {
		if key.Kind == store.KindUnsent {
			migrated[key] = nil
		}
	}
	d.write(migrated)
	return nil
}

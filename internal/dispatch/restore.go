package dispatch

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"lagwatch/engine/alerting"
	"lagwatch/engine/memory"
	"lagwatch/internal/pipeline"
	"lagwatch/internal/storage/store"
	"lagwatch/notifiers"
	"lagwatch/notifiers/silence"
)

// ErrUnreadable marks stored state that cannot be decoded, so trying again will not help.
var ErrUnreadable = errors.New("the stored state cannot be read")

func unreadable(reason error) error {
	return fmt.Errorf("%w (%w), and has been left as it is; move it away to start afresh", ErrUnreadable, reason)
}

// A savedCluster is the state of one cluster that an earlier run, or another replica, left behind.
type savedCluster struct {
	records   [][]byte                 // the policy's record of each group's incident
	incidents [][]byte                 // the summary of each that is open
	habits    map[string]*memory.Habit // by group
	groups    map[string]bool          // the consumer groups that any of those are of
}

func (s *savedCluster) noteGroup(incident string) {
	if alerting.IsAboutGroup(incident) {
		s.groups[incident] = true
	}
}

func (d *Dispatcher) restoreAll(state store.Changes) error {
	byName := func(a, b store.Key) int { return cmp.Compare(a.Name, b.Name) }
	for _, key := range slices.SortedFunc(maps.Keys(state), byName) {
		if err := d.restore(key, state[key]); err != nil {
			return unreadable(fmt.Errorf("%.100q: %w", key, err))
		}
	}
	slices.SortFunc(d.unsent, func(a, b notifiers.Message) int { return cmp.Compare(a.Serial, b.Serial) })
	return nil
}

// restore takes in one stored entry. It skips a kind that it does not know, because a later release may add
// kinds to this format.
func (d *Dispatcher) restore(key store.Key, value []byte) (err error) {
	switch key.Kind {
	case store.KindGroup:
		saved := d.savedOf(key.Cluster)
		saved.records = append(saved.records, value)
		saved.noteGroup(key.Group)
	case store.KindIncident:
		saved := d.savedOf(key.Cluster)
		saved.incidents = append(saved.incidents, value)
	case store.KindHabit:
		var habit memory.Habit
		err = json.Unmarshal(value, &habit)
		d.savedOf(key.Cluster).habits[key.Group] = &habit
		if habit.UnseenSince == 0 {
			d.savedOf(key.Cluster).noteGroup(key.Group)
		}
	case store.KindUnsent:
		var m notifiers.Message
		err = json.Unmarshal(value, &m)
		d.unsent = append(d.unsent, m)
		d.serial = max(d.serial, m.Serial)
	case store.KindNote:
		d.notes.set(key, value)
	case store.KindSilence:
		var s silence.Silence
		err = json.Unmarshal(value, &s)
		d.silences = d.silences.With(s)
	case store.KindCopy:
		d.copies[key] = value
	case store.KindName:
		if key.Cluster == "" {
			d.clusterIDs[key.Name] = string(value)
		}
	}
	return err
}

func (d *Dispatcher) savedOf(cluster string) *savedCluster {
	if d.saved[cluster] == nil {
		d.saved[cluster] = &savedCluster{habits: map[string]*memory.Habit{}, groups: map[string]bool{}}
	}
	return d.saved[cluster]
}

// restoreLoop hands a loop the saved state of its cluster.
func (d *Dispatcher) restoreLoop(loop *pipeline.Loop) error {
	saved := d.savedOf(loop.Cluster())
	delete(d.saved, loop.Cluster())
	if err := loop.Restore(saved.records, saved.habits, saved.incidents); err != nil {
		return unreadable(fmt.Errorf("%s: %w", loop.Cluster(), err))
	}
	return nil
}

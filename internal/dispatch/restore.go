package dispatch

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"lagwatch/engine"
	"lagwatch/internal/pipeline"
	"lagwatch/internal/store"
	"lagwatch/notifiers"
)

// ErrUnreadable marks state that no retry will mend.
var ErrUnreadable = errors.New("the stored state cannot be read")

// saved is what an earlier run, or another replica, left of one cluster.
type saved struct {
	records [][]byte
	habits  map[string]engine.Habit
}

func (d *Dispatcher) restoreAll(state store.Changes) error {
	for _, k := range slices.SortedFunc(maps.Keys(state), func(a, b store.Key) int { return cmp.Compare(a.Name, b.Name) }) {
		if err := d.restore(k, state[k]); err != nil {
			return fmt.Errorf("%w (%.100q: %w), and has been left as it is; move it away to start afresh", ErrUnreadable, k, err)
		}
	}
	slices.SortFunc(d.unsent, func(a, b notifiers.Message) int { return cmp.Compare(a.Serial, b.Serial) })
	return nil
}

// restore passes over a kind that it does not know, which a later release may add to this format.
func (d *Dispatcher) restore(k store.Key, value []byte) (err error) {
	switch k.Kind {
	case store.KindGroup:
		d.savedOf(k.Cluster).records = append(d.savedOf(k.Cluster).records, value)
	case store.KindHabit:
		var habit engine.Habit
		err = json.Unmarshal(value, &habit)
		d.savedOf(k.Cluster).habits[k.Group] = habit
	case store.KindUnsent:
		var m notifiers.Message
		err = m.UnmarshalBinary(value)
		d.unsent = append(d.unsent, m)
		d.serial = max(d.serial, m.Serial)
	case store.KindNote:
		d.notebook.set(k, value)
	case store.KindSilence:
		var s notifiers.Silence
		err = json.Unmarshal(value, &s)
		d.silences = append(d.silences, s)
	case store.KindName:
		d.names[k.Name] = string(value)
	}
	return err
}

func (d *Dispatcher) savedOf(cluster string) *saved {
	if d.saved[cluster] == nil {
		d.saved[cluster] = &saved{habits: map[string]engine.Habit{}}
	}
	return d.saved[cluster]
}

// resume hands a loop what is saved of its cluster.
func (d *Dispatcher) resume(loop *pipeline.Loop) error {
	saved := d.savedOf(loop.Cluster())
	delete(d.saved, loop.Cluster())
	if err := loop.Restore(saved.records, saved.habits); err != nil {
		return fmt.Errorf("%w (%s: %w), and has been left as it is; move it away to start afresh", ErrUnreadable, loop.Cluster(), err)
	}
	return nil
}

// Retire closes the incidents of a loop that has stopped for good.
func (d *Dispatcher) Retire(loop *pipeline.Loop) {
	loop.Retire(time.Now().UTC())
	d.mu.Lock()
	defer d.mu.Unlock()
	d.loops = slices.DeleteFunc(d.loops, func(other *pipeline.Loop) bool { return other == loop })
}

// RetireUnclaimed does so for the stored clusters that no loop has taken over.
func (d *Dispatcher) RetireUnclaimed() error {
	d.mu.Lock()
	clusters := slices.Sorted(maps.Keys(d.saved))
	d.mu.Unlock()
	return d.retire(clusters)
}

func (d *Dispatcher) retire(clusters []string) error {
	for _, cluster := range clusters {
		loop, err := d.NewLoop(engine.Config{Cluster: cluster})
		if err != nil {
			return err
		}
		d.Retire(loop)
	}
	return nil
}

// Name gives the cluster id that some brokers last gave, or nothing. It remembers one that is not empty.
func (d *Dispatcher) Name(brokers []string, id string) string {
	d.mu.Lock()
	defer d.mu.Unlock()
	list := strings.Join(slices.Sorted(slices.Values(brokers)), ",")
	if id != "" && id != d.names[list] {
		d.names[list] = id
		d.store.Write(store.Changes{{Kind: store.KindName, Name: list}: []byte(id)}, nil)
	}
	return d.names[list]
}

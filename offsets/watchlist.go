package offsets

import (
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"lagwatch/internal/kafka"
)

// A watchlist is the topics that some group commits on or is assigned, and the metadata in which to
// find them. It is the decoders' groupslog.TopicIndex, and asks for a refresh whenever one of them
// names a topic that the metadata lacks.
type watchlist struct {
	metadata         atomic.Pointer[kafka.Metadata]
	refreshRequested chan struct{} // holds a token when the metadata should be fetched again

	mu      sync.Mutex
	reasons map[string]int // for each topic, how many reasons there are to watch it
	// ids has the id that each watched topic last had. An entry outlives the topic's absence from the
	// metadata, so that a topic which is deleted and recreated is recognised.
	ids map[string]kafka.TopicID
}

func newWatchlist() *watchlist {
	w := &watchlist{
		refreshRequested: make(chan struct{}, 1),
		reasons:          map[string]int{},
		ids:              map[string]kafka.TopicID{},
	}
	w.metadata.Store(&kafka.Metadata{})
	return w
}

func (w *watchlist) requestRefresh() { signal(w.refreshRequested) }

func (w *watchlist) TopicName(id kafka.TopicID) (string, bool) {
	name, known := w.metadata.Load().TopicNames[id]
	if !known {
		w.requestRefresh()
	}
	return name, known
}

func (w *watchlist) PartitionCount(topic string) int {
	t := w.metadata.Load().Topics[topic]
	if t == nil {
		w.requestRefresh()
		return 0
	}
	return len(t.Leaders)
}

func (w *watchlist) Watch(topic string, delta int) {
	w.mu.Lock()
	defer w.mu.Unlock()

	before := w.reasons[topic]
	if before+delta <= 0 {
		delete(w.reasons, topic)
		delete(w.ids, topic)
		return
	}
	w.reasons[topic] = before + delta
	if before > 0 {
		return
	}

	t := w.metadata.Load().Topics[topic]
	if t == nil {
		w.requestRefresh()
		return
	}
	w.ids[topic] = t.ID
}

// topics returns the watched topics, sorted.
func (w *watchlist) topics() []string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Sorted(maps.Keys(w.reasons))
}

// publish makes metadata the current one, and returns the watched topics to which it gives another id.
func (w *watchlist) publish(metadata *kafka.Metadata) (recreated []string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.metadata.Store(metadata)

	var noID kafka.TopicID
	for topic := range w.reasons {
		t := metadata.Topics[topic]
		if t == nil || t.ID == noID {
			continue
		}
		if previous := w.ids[topic]; previous != noID && previous != t.ID {
			recreated = append(recreated, topic)
		}
		w.ids[topic] = t.ID
	}
	slices.Sort(recreated)
	return recreated
}

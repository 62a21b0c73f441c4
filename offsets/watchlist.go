package offsets

import (
	"maps"
	"slices"
	"sync"
	"sync/atomic"
)

// A watchlist is the topics that some group commits on or is assigned, and the layout
// in which to find them.
type watchlist struct {
	layout atomic.Pointer[layout]
	stale  chan struct{} // holds a token when the layout should be fetched again

	mu      sync.Mutex
	reasons map[string]int
	// The id that each watched topic last had. It outlives the topic's absence from
	// the layout, so that a topic deleted and made again is recognised.
	ids map[string][16]byte
}

func newWatchlist() *watchlist {
	w := &watchlist{stale: make(chan struct{}, 1), reasons: map[string]int{}, ids: map[string][16]byte{}}
	w.layout.Store(&layout{})
	return w
}

func (w *watchlist) askForLayout() { signal(w.stale) }

func (w *watchlist) name(id [16]byte) (string, bool) {
	name, known := w.layout.Load().names[id]
	if !known {
		w.askForLayout()
	}
	return name, known
}

func (w *watchlist) partitions(topic string) int {
	if t := w.layout.Load().topics[topic]; t != nil {
		return len(t.leaders)
	}
	w.askForLayout()
	return 0
}

func (w *watchlist) watch(topic string, delta int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	was := w.reasons[topic]
	if was+delta <= 0 {
		delete(w.reasons, topic)
		delete(w.ids, topic)
		return
	}
	w.reasons[topic] = was + delta
	if was > 0 {
		return
	}
	if t := w.layout.Load().topics[topic]; t != nil {
		w.ids[topic] = t.id
	} else {
		w.askForLayout()
	}
}

func (w *watchlist) topics() []string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Sorted(maps.Keys(w.reasons))
}

// publish installs a layout, and returns the watched topics that it gives another id.
func (w *watchlist) publish(l *layout) (recreated []string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.layout.Store(l)
	for topic := range w.reasons {
		t := l.topics[topic]
		if t == nil || t.id == [16]byte{} {
			continue
		}
		if was := w.ids[topic]; was != t.id && was != [16]byte{} {
			recreated = append(recreated, topic)
		}
		w.ids[topic] = t.id
	}
	slices.Sort(recreated)
	return recreated
}

// signal leaves a token in a channel of capacity one, unless one is there.
func signal(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

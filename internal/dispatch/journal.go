package dispatch

import (
	"fmt"
	"slices"
	"strconv"

	"lagwatch/internal/storage/store"
	"lagwatch/internal/storage/timeline"
	"lagwatch/notifiers"
)

// A journal keeps the store's copy of each unsent message in step with the outboxes.
// An outbox calls it while holding its own lock, so it must not take the dispatcher's.
type journal struct{ *Dispatcher }

func unsentKey(m notifiers.Message) store.Key {
	serial := strconv.FormatUint(m.Serial, 10)
	return store.Key{Kind: store.KindUnsent, Cluster: m.Cluster, Group: m.Group, Name: serial}
}

func (j journal) Replace(keep, forget []notifiers.Message) {
	changes := store.Changes{}
	for _, m := range forget {
		changes[unsentKey(m)] = nil
	}
	for _, m := range keep {
		changes[unsentKey(m)] = encodeMessage(m)
	}
	first := slices.Concat(keep, forget)[0] // they are all about one group
	j.storeOf(first.Cluster, first.Group).Write(changes, nil)
}

func (j journal) Done(m notifiers.Message, err error) {
	j.storeOf(m.Cluster, m.Group).Write(store.Changes{unsentKey(m): nil}, nil)
	j.PartDone(m, err)
}

func (j journal) PartDone(m notifiers.Message, err error) {
	if len(m.Alerts) == 0 {
		return
	}
	j.deliveries.add(m, err)
	j.results.add(m, err)
	entry := timeline.Entry{Kind: timeline.Delivered, Text: fmt.Sprintf("Delivered to %s: %s.", m.Receiver, m.Reason)}
	if err != nil {
		entry.Error = err.Error()
		entry.Text = fmt.Sprintf("Not delivered to %s (%s): %v.", m.Receiver, m.Reason, err)
	}
	j.archive.addEntry(m, entry)
}

func (j journal) Delayed(m notifiers.Message, err error) {
	text := fmt.Sprintf("Not delivered to %s (%s), and will be tried again: %v.", m.Receiver, m.Reason, err)
	j.archive.addEntry(m, timeline.Entry{Kind: timeline.Delayed, Text: text})
}

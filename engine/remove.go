package engine

import (
	"maps"
	"slices"
	"time"

	"lagwatch/engine/series"
)

// prune removes a subscription's positions that are neither committed nor assigned, and then the subscription
// itself if it has none left. Their alerts end as removed.
func (e *Engine) prune(s *subscription) {
	g := s.group
	hasClaim := s.hasClaim()
	s.positions = slices.DeleteFunc(s.positions, func(p *position) bool {
		if p.committed || p.isOwned() || (p.unclaimed && hasClaim) {
			return false
		}
		if p.reading.lateness >= clearLateness && !s.abandoned {
			g.writeOff(writeOff{kind: offsetsDeleted, at: e.now, topic: s.topic.name, records: int64(p.reading.lag)})
		}
		e.removeAlerts(e.partitionSubject(s, p))
		e.stats.Partitions--
		return true
	})
	if len(s.positions) == 0 {
		e.removeAlerts(e.topicSubject(s))
		s.topic.removeReader(s.readerIndex)
		g.topics = slices.DeleteFunc(g.topics, func(other *subscription) bool { return other == s })
	}
	e.markDirty(g)
}

// removeReader moves the last reader into the place of the one that goes.
func (t *topic) removeReader(i int) {
	last := len(t.readers) - 1
	t.readers[last].readerIndex = i
	t.readers[i] = t.readers[last]
	t.readers = slices.Delete(t.readers, last, last+1)
}

// pruneAll goes from the end of the list, because pruning can remove from that very list.
func (e *Engine) pruneAll(subscriptions []*subscription) {
	for _, s := range slices.Backward(subscriptions) {
		e.prune(s)
	}
}

// removeAll removes subscriptions even if they still have commits or assigned partitions.
func (e *Engine) removeAll(subscriptions []*subscription) {
	for _, s := range subscriptions {
		for _, p := range s.positions {
			p.committed = false
			p.owner = nil
		}
	}
	e.pruneAll(subscriptions)
}

func (e *Engine) deleteGroup(g *group) {
	e.removeAll(g.topics)
	e.removeAlerts(e.groupSubject(g))
	e.clearDiagnosis(g)
	if g.habitIsStored {
		e.noteChangedHabit(g.name, Habit{})
	}
	g.deleted = true
	e.unlist(g)
}

// unlist moves the last group into the place of the one that goes.
func (e *Engine) unlist(g *group) {
	last := len(e.listed) - 1
	e.listed[last].index = g.index
	e.listed[g.index] = e.listed[last]
	e.listed = slices.Delete(e.listed, last, last+1)
	delete(e.groups, g.name)
}

// deleteTopic also removes the partitions that are still assigned, whose alerts would otherwise be held for ever.
func (e *Engine) deleteTopic(t *topic) {
	e.removeAll(t.readers)
	e.forgetTopic(t)
}

func (e *Engine) forgetTopic(t *topic) {
	e.dropLog(t)
	e.logCount -= len(t.logs)
	delete(e.topics, t.name)
}

// forgetUnreadTopics forgets the topics that no group reads. It waits a while first,
// because a recording may give a topic's watermarks before the commits on it.
func (e *Engine) forgetUnreadTopics() {
	const keepFor = 10 * time.Minute
	for _, t := range e.topics {
		if len(t.readers) == 0 && t.standIn == nil && e.now.Sub(t.polledAt) > keepFor {
			e.forgetTopic(t)
		}
	}
	maps.DeleteFunc(e.deletedAt, func(name string, at series.Timestamp) bool {
		t := e.topics[name]
		return e.now.Sub(at) > keepFor && (t == nil || t.polledAt != 0)
	})
}

package engine

import (
	"time"

	"lagwatch/engine/series"
	"lagwatch/offsets"
)

// Each broker answers a poll for the partitions that it leads. A topic's readers are judged once for all those answers:
// when the last has come, or at the next whole second if that is sooner.

// A poll is the answers that a topic has had to the latest request for its watermarks.
type poll struct {
	askedAt    series.Timestamp
	partitions int // that have been answered
}

// noteAnswer has a topic's readers judged after an event with its watermarks.
func (e *Engine) noteAnswer(t *topic, event *offsets.Event, askedAt series.Timestamp) {
	if isNextPoll := askedAt.Sub(t.poll.askedAt) >= e.pollEvery/2; isNextPoll {
		t.poll = poll{askedAt: askedAt}
	}
	t.poll.partitions += len(event.Watermarks)

	second := e.now.CeilSecond()
	isComplete := t.poll.partitions >= len(t.logs)
	// Each group that has lag is judged on the whole second anyway, so a poll just before that waits for it.
	isAboutDue := second.Sub(e.now) <= offsets.PollLead && e.pollEvery >= time.Second
	if event.Leader == nil || (isComplete && !isAboutDue) {
		delete(e.awaited, t)
		e.markReadersDirty(t)
		return
	}
	e.awaited[t] = true
	e.awaitedUntil = min(e.awaitedUntil, second)
}

// endPolls makes the readers of the topics that were waiting due, if their time has come.
func (e *Engine) endPolls() {
	if e.now < e.awaitedUntil {
		return
	}
	for t := range e.awaited {
		for _, s := range t.readers {
			s.group.due = e.now
		}
		e.due = e.now
	}
	clear(e.awaited)
	e.awaitedUntil = series.Never
}

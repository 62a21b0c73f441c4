package model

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
func (c *Cluster) noteAnswer(t *Topic, event *offsets.Event, askedAt series.Timestamp) {
	if isNextPoll := askedAt.Sub(t.poll.askedAt) >= c.PollEvery/2; isNextPoll {
		t.poll = poll{askedAt: askedAt}
	}
	t.poll.partitions += len(event.Watermarks)

	second := c.Now.CeilSecond()
	isComplete := t.poll.partitions >= len(t.Logs)
	// Each group that has lag is judged on the whole second anyway, so a poll just before that waits for it.
	isAboutDue := second.Sub(c.Now) <= offsets.PollLead && c.PollEvery >= time.Second
	if event.Leader == nil || (isComplete && !isAboutDue) {
		delete(c.awaited, t)
		for _, s := range t.Readers {
			if !s.Group.Resting {
				c.MarkDirty(s.Group)
			}
		}
		return
	}
	c.awaited[t] = true
	c.awaitedUntil = min(c.awaitedUntil, second)
}

// endPolls makes the readers of the topics that were waiting due, if their time has come.
func (c *Cluster) endPolls() {
	if c.Now < c.awaitedUntil {
		return
	}
	for t := range c.awaited {
		for _, s := range t.Readers {
			if !s.Group.Resting {
				s.Group.Due = c.Now
			}
		}
		c.Due = c.Now
	}
	clear(c.awaited)
	c.awaitedUntil = series.Never
}

package model

import (
	"cmp"
	"time"

	"lagwatch/engine/diagnose"
	"lagwatch/engine/series"
	"lagwatch/engine/topiclog"
	"lagwatch/offsets"
)

// Apply brings the model up to date with one event, and marks the groups that it affects. It judges nothing.
func (c *Cluster) Apply(event *offsets.Event) {
	switch event.Kind {
	case offsets.KindCommit:
		c.applyCommit(event)
	case offsets.KindCommitDeleted:
		c.deleteCommit(event)
	case offsets.KindGroup:
		c.applyMembers(event)
	case offsets.KindGroupDeleted:
		if g := c.Groups[event.Group]; g != nil {
			c.deleteGroup(g)
		}
	case offsets.KindGroupDenied:
		c.denyGroup(event)
	case offsets.KindWatermarks:
		c.applyWatermarks(event)
	case offsets.KindNoRecords:
		c.applyNoRecords(event)
	case offsets.KindTransaction:
		c.applyTransaction(event)
	case offsets.KindTopicDeleted:
		c.DeletedAt[event.Topic] = c.Now
		if t := c.Topics[event.Topic]; t != nil {
			c.deleteTopic(t)
		}
	case offsets.KindSource:
		c.applyShardState(event)
	case offsets.KindReady:
		c.setReady()
	case offsets.KindHabit, offsets.KindAlert, offsets.KindTick:
	}
}

// eventTime gives a time that an event carries. A time that is missing, or in the future, counts as now.
func (c *Cluster) eventTime(t time.Time) series.Timestamp {
	if t.IsZero() {
		return c.Now
	}
	return min(series.TimestampOf(t), c.Now)
}

// recordTime dates a record of the offsets topic. A record from the past gets the broker's time. A live one gets
// ours, because the watermarks that it is compared with are dated by our clock too.
func (c *Cluster) recordTime(s *Shard, event *offsets.Event) series.Timestamp {
	if s.State == offsets.Live && !c.IsScraped {
		return c.Now
	}
	s.ProgressAt = c.Now
	at := c.eventTime(event.TS)
	s.Outage.noteRecord(at, c.Now)
	return at
}

func (c *Cluster) applyWatermarks(event *offsets.Event) {
	t := c.findTopic(event.Topic)
	t.PolledAt = c.Now
	t.FirstPolledAt = cmp.Or(t.FirstPolledAt, c.Now)
	c.AnyPolled = true

	leader := int32(diagnose.NoLeader)
	if event.Leader != nil {
		leader = *event.Leader
		c.Brokers[leader] = true
	}
	askedAt := min(c.eventTime(event.Asked), c.eventTime(event.TS))
	// A recording of the past has nothing but estimates, so an estimate of the present counts as a watermark.
	isPast := event.Estimated && (!c.Ready || c.Now.Sub(askedAt) >= c.StaleAfter)

	wasWritten := false
	for _, w := range event.Watermarks {
		l := c.findLog(t, w.Partition)
		switch {
		case l == nil:
		case isPast:
			l.AddEstimate(series.Sample{At: askedAt, Offset: w.End})
		case l.Known() && askedAt < l.PolledAt(): // a late answer from a former leader
		default:
			l.Leader = leader
			wasWritten = wasWritten || (l.Known() && w.End > l.End)
			polled := topiclog.Watermark{AskedAt: askedAt, Start: w.Start, End: w.End, Stable: w.Stable, Estimated: event.Estimated}
			c.observe(t, w.Partition, l, polled)
		}
	}
	// When failures stop, that is good news.
	if !isPast && !c.takesFailures(t) && t.Writes.Note(c.Now, wasWritten, c.StaleAfter) {
		t.Unsaved = true
	}
	c.noteAnswer(t, event, askedAt)
	c.observer.TopicPolled(t)
}

func (c *Cluster) observe(t *Topic, partition int32, l *PartitionLog, w topiclog.Watermark) {
	if !l.Known() && w.Start == 0 && c.Now.Sub(t.FirstPolledAt) > c.StaleAfter {
		l.isNew = true
		t.grewAt = c.Now
	}
	c.startGraceIfStale(l)
	end := l.End
	l.Observe(w)
	if l.End < end {
		c.noteLogCut(t, partition, end)
	}
}

func (c *Cluster) applyNoRecords(event *offsets.Event) {
	t := c.findTopic(event.Topic)
	if l := c.findLog(t, event.Partition); l != nil {
		l.AddGap(topiclog.Gap{From: event.Offset, To: event.To, Assumed: event.Assumed})
		for _, s := range t.Readers {
			c.MarkDirty(s.Group)
		}
	}
}

func (c *Cluster) applyTransaction(event *offsets.Event) {
	t := c.Topics[event.Topic]
	if t == nil {
		return
	}
	if l := t.Logs[event.Partition]; l != nil {
		l.NameTransaction(event.Offset, event.TransactionalID)
	}
}

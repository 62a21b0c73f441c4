package engine

import (
	"cmp"
	"time"

	"lagwatch/engine/series"
	"lagwatch/engine/topiclog"
	"lagwatch/offsets"
)

// apply brings the model up to date with one event, and marks the groups that it affects. It judges nothing.
func (e *Engine) apply(event *offsets.Event) {
	switch event.Kind {
	case offsets.KindCommit:
		e.applyCommit(event)
	case offsets.KindCommitDeleted:
		e.deleteCommit(event)
	case offsets.KindGroup:
		e.applyMembers(event)
	case offsets.KindGroupDeleted:
		if g := e.groups[event.Group]; g != nil {
			e.deleteGroup(g)
		}
	case offsets.KindGroupDenied:
		e.denyGroup(event)
	case offsets.KindWatermarks:
		e.applyWatermarks(event)
	case offsets.KindNoRecords:
		e.applyNoRecords(event)
	case offsets.KindTransaction:
		e.applyTransaction(event)
	case offsets.KindTopicDeleted:
		e.deletedAt[event.Topic] = e.now
		if t := e.topics[event.Topic]; t != nil {
			e.deleteTopic(t)
		}
	case offsets.KindSource:
		e.applyShardState(event)
	case offsets.KindReady:
		e.setReady()
	case offsets.KindHabit:
		e.applyHabit(event)
	case offsets.KindTick:
	}
}

// eventTime gives a time that an event carries. A time that is missing, or in the future, counts as now.
func (e *Engine) eventTime(t time.Time) series.Timestamp {
	if t.IsZero() {
		return e.now
	}
	return min(series.TimestampOf(t), e.now)
}

// recordTime dates a record of the offsets topic. A record from the past gets the broker's time. A live one gets
// ours, because the watermarks that it is compared with are dated by our clock too.
func (e *Engine) recordTime(s *shard, event *offsets.Event) series.Timestamp {
	if s.state == offsets.Live {
		return e.now
	}
	s.progressAt = e.now
	at := e.eventTime(event.TS)
	s.outage.noteRecord(at, e.now)
	return at
}

func (e *Engine) applyWatermarks(event *offsets.Event) {
	t := e.topic(event.Topic)
	t.polledAt = e.now
	t.firstPolledAt = cmp.Or(t.firstPolledAt, e.now)
	e.anyPolled = true

	leader := int32(noLeader)
	if event.Leader != nil {
		leader = *event.Leader
		e.lagByBroker.noteBroker(leader)
	}
	askedAt := min(e.eventTime(event.Asked), e.eventTime(event.TS))
	// A recording of the past has nothing but estimates, so an estimate of the present counts as a watermark.
	isPast := event.Estimated && (!e.ready || e.now.Sub(askedAt) >= e.staleAfter)

	for _, w := range event.Watermarks {
		l := e.log(t, w.Partition)
		switch {
		case l == nil:
		case isPast:
			l.AddEstimate(series.Sample{At: askedAt, Offset: w.End})
		case l.Known() && askedAt < l.PolledAt(): // a late answer from a former leader
		default:
			l.leader = leader
			polled := topiclog.Watermark{AskedAt: askedAt, Start: w.Start, End: w.End, Stable: w.Stable, Estimated: event.Estimated}
			e.observe(t, w.Partition, l, polled)
		}
	}
	e.noteAnswer(t, event, askedAt)
	e.watchLog(t)
}

func (e *Engine) observe(t *topic, partition int32, l *partitionLog, w topiclog.Watermark) {
	if !l.Known() && w.Start == 0 && e.now.Sub(t.firstPolledAt) > e.staleAfter {
		l.isNew = true
		t.grewAt = e.now
	}
	e.startGraceIfStale(l)
	end := l.End
	l.Observe(w)
	if l.End < end {
		e.noteLogCut(t, partition, end)
	}
}

func (e *Engine) applyNoRecords(event *offsets.Event) {
	t := e.topic(event.Topic)
	if l := e.log(t, event.Partition); l != nil {
		l.AddGap(topiclog.Gap{From: event.Offset, To: event.To, Assumed: event.Assumed})
		e.markReadersDirty(t)
	}
}

func (e *Engine) applyTransaction(event *offsets.Event) {
	t := e.topics[event.Topic]
	if t == nil {
		return
	}
	if l := t.logs[event.Partition]; l != nil {
		l.NameTransaction(event.Offset, event.TransactionalID)
	}
}

func (e *Engine) markReadersDirty(t *topic) {
	for _, s := range t.readers {
		e.markDirty(s.group)
	}
}

package engine

import "lagwatch/offsets"

func (e *Engine) apply(event *offsets.Event) {
	switch event.Kind {
	case offsets.KindCommit:
		e.applyCommit(event)
	case offsets.KindCommitDeleted:
		e.deleteCommit(event)
	case offsets.KindGroup:
		if g := e.group(event.Group, event.Shard); g != nil {
			// Compaction may have left only the record of its being empty.
			g.hadMembers = g.hadMembers || event.Generation > 0
			g.share = event.Share
			e.setMembers(g, event.Members, event.Generation, e.loggedAt(g, event))
		}
	case offsets.KindGroupDeleted:
		if g := e.groups[event.Group]; g != nil {
			e.deleteGroup(g)
		}
	case offsets.KindWatermarks:
		e.applyWatermarks(event)
	case offsets.KindNoRecords:
		e.applyNoRecords(event)
	case offsets.KindTopicDeleted:
		e.deleteTopic(event.Topic)
	case offsets.KindSource:
		e.applySource(event)
	case offsets.KindReady:
		e.setReady()
	case offsets.KindTransaction:
		if t := e.topics[event.Topic]; t != nil && t.logs[event.Partition] != nil && t.logs[event.Partition].stable == event.Offset {
			t.logs[event.Partition].holder = event.TransactionalID
		}
	case offsets.KindTick:
	}
}

// loggedAt dates history by the broker's clock, and live events by ours, which cannot
// disagree with the watermarks'.
func (e *Engine) loggedAt(g *group, event *offsets.Event) instant {
	if g.shard.state == offsets.Live {
		return e.now
	}
	g.shard.heardAt = e.now
	return e.dated(event.TS)
}

func (e *Engine) applyCommit(event *offsets.Event) {
	if event.Offset < 0 {
		e.deleteCommit(event)
		return
	}
	g := e.group(event.Group, event.Shard)
	if g == nil {
		return
	}
	s, p := e.position(g, event.Topic, event.Partition)
	if p == nil {
		return
	}
	if !p.committed && p.owner == nil {
		p.owner = g.ownerOf(event.Topic, event.Partition)
	}
	at := e.loggedAt(g, event)
	if jumped := min(event.Offset-p.offset, p.log.lost(p.offset)); p.committed && g.firing > 0 && jumped > 0 {
		g.skipped = g.skipped + jumped
		g.skippedAt = at
	}
	if p.unverified {
		p.uncommit() // its history is about to be given again
	}
	e.noteCommit(g, p, event.Offset, at)
	p.commit(event.Offset, at)
	s.committedAt, g.committedAt = max(s.committedAt, at), max(g.committedAt, at)
	e.stats.Commits++
}

func (e *Engine) deleteCommit(event *offsets.Event) {
	if g := e.groups[event.Group]; g != nil {
		if s, p := g.lookUp(event.Topic, event.Partition); p != nil {
			p.uncommit()
			e.prune(s)
		}
	}
}

func (e *Engine) deleteGroup(g *group) {
	e.dropAll(g.topics)
	e.removeAlerts(subject{e, g, nil, nil})
	e.clearDiagnosis(g)
	if g.habit.saved != 0 {
		e.saveHabit(g.name, Habit{})
	}
	g.deleted = true
	delete(e.groups, g.name)
}

func (e *Engine) applyWatermarks(event *offsets.Event) {
	t, asked := e.topic(event.Topic), min(e.dated(event.Asked), e.dated(event.TS))
	t.polledAt = e.now
	e.polled = true
	// An estimate of the present is all that a recording of the past has, so it is judged by.
	past := event.Estimated && (!e.ready || e.now-asked >= e.staleAfter)
	leader := int32(noLeader)
	if event.Leader != nil {
		leader = *event.Leader
		e.suspects.groups[leader] += 0
	}
	for _, w := range event.Watermarks {
		l := e.log(t, w.Partition)
		if l != nil && past {
			l.estimate(sample{asked, w.End})
		}
		if l == nil || past || (l.known() && asked < l.ends.last().at) { // a former leader's late answer
			continue
		}
		l.leader = leader
		if event.Estimated {
			l.estimatedUntil = w.End
		}
		if l.known() && e.now >= e.staleAt(l) {
			l.resumeAt = e.now + grace
			e.lookSoon()
		}
		l.observe(w, asked)
	}
	e.touchReaders(t)
}

func (e *Engine) applyNoRecords(event *offsets.Event) {
	t := e.topic(event.Topic)
	if l := e.log(t, event.Partition); l != nil {
		l.addGap(gap{event.Offset, event.To, event.Assumed})
		e.touchReaders(t)
	}
}

func (e *Engine) touchReaders(t *topic) {
	for _, s := range t.readers {
		e.touch(s.group)
	}
}

// deleteTopic drops even what is assigned, which would otherwise hold its alerts for ever.
func (e *Engine) deleteTopic(name string) {
	t := e.topics[name]
	if t == nil {
		return
	}
	e.dropAll(t.readers)
	e.forgetTopic(t)
}

package groupslog

import (
	"maps"
	"slices"
)

// StartReporting reports the state that the log has left so far, and each change from then on. Call it
// at the log's end, in case no batch was as new as [Config.ReportFrom]. A second call does nothing.
func (d *Decoder) StartReporting() {
	if d.reporting {
		return
	}
	d.reporting = true
	d.reportState(func(string) bool { return true })
}

// ReportAgain repeats the commits and assignments that the log holds on some topics.
func (d *Decoder) ReportAgain(topics []string) {
	if d.reporting && len(topics) > 0 {
		d.reportState(func(topic string) bool { return slices.Contains(topics, topic) })
	}
}

// MetadataChanged reports again the groups whose assignments depend on the [TopicIndex].
func (d *Decoder) MetadataChanged() {
	for _, g := range d.groups {
		if slices.ContainsFunc(g.epochGroups, func(eg *epochGroup) bool { return eg.needsMetadata }) {
			d.reportMembers(g)
		}
	}
}

func (d *Decoder) reportState(isChosen func(topic string) bool) {
	for _, key := range slices.Sorted(maps.Keys(d.groups)) {
		g := d.groups[key]
		if g.hasGroupRecord() && (!g.reported || slices.ContainsFunc(g.watched, isChosen)) {
			d.reportMembers(g)
		}
		for _, t := range g.topics {
			if !isChosen(t.name.Value()) {
				continue
			}
			for _, stored := range t.offsets {
				d.reportCommit(g, t.name, stored)
			}
		}
	}
}

// reportCommit reports a partition's offset, or that it has been deleted.
func (d *Decoder) reportCommit(g *groupState, topic topicName, o storedOffset) {
	if !d.reporting {
		return
	}
	g.reported = true
	commit := Commit{Group: g.name, Topic: topic.Value(), Partition: o.partition, Offset: o.offset, UnixMilli: o.unixMilli}
	if o.offset > noCommit {
		d.sink.Commit(commit)
	} else {
		d.sink.CommitDeleted(commit)
	}
}

func (d *Decoder) reportMembers(g *groupState) {
	if !d.reporting {
		return
	}
	group := Group{Name: g.name, Generation: g.classic.generation, Members: g.classic.members, UnixMilli: g.changedAt}
	// While a group changes protocol it has records of both. The last protocol under which the group's own record
	// exists is reported. If it exists under none, the first protocol is reported.
	for i, eg := range g.epochGroups {
		isFallback := i == 0 && !g.classic.exists
		if eg.exists || isFallback {
			d.members = eg.appendMembers(d.members[:0], d.topics)
			group.Members = d.members
			group.Generation = eg.epoch
			group.Share = eg.protocol == protocolShare
		}
	}
	group.Members = KeepTopics(d.topicFilter, group.Members)

	g.watched.Replace(d.topics, AssignedTopics(group.Members))
	g.reported = true
	d.sink.Group(group)
	clear(d.members)
}

// touch queues a group for the end of the batch. One change of membership spans several records of a
// batch, so it cannot be reported sooner.
func (d *Decoder) touch(g *groupState) {
	if !g.touched {
		g.touched = true
		d.touched = append(d.touched, g)
	}
}

func (d *Decoder) touchMembers(g *groupState, unixMilli int64) {
	g.membersChanged = true
	g.changedAt = unixMilli
	d.touch(g)
}

func (d *Decoder) reportTouchedGroups() {
	for _, g := range d.touched {
		switch {
		// The tombstone of a group's record is not enough, since a change of protocol writes one too.
		case !g.hasGroupRecord() && len(g.topics) == 0 && g.pending == 0:
			d.deleteGroup(g)
		case g.membersChanged:
			d.reportMembers(g)
		}
		g.touched = false
		g.membersChanged = false
	}
	clear(d.touched)
	d.touched = d.touched[:0]
}

func (d *Decoder) deleteGroup(g *groupState) {
	delete(d.groups, g.key)
	d.lastGroup = nil
	g.watched.Replace(d.topics, nil)
	if g.reported {
		d.sink.GroupDeleted(g.name, g.changedAt)
	}
}

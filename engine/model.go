package engine

import (
	"cmp"
	"slices"
	"time"

	"lagwatch/engine/capacity"
	"lagwatch/engine/diagnose"
	"lagwatch/engine/diagnose/linking"
	"lagwatch/engine/habit"
	"lagwatch/engine/series"
	"lagwatch/engine/topiclog"
	"lagwatch/offsets"
	"lagwatch/rules"
)

// The model has two sides. A group has a subscription for each topic that it reads, and a subscription has a
// position for each partition. A topic has a log for each partition, which the positions of all groups share.

// These bound the model. What does not fit is counted in Stats.Dropped, and alerted on.
const (
	maxGroups    = 500_000
	maxPositions = 2_000_000
	maxLogs      = 2_000_000
)

// A group is one consumer group.
type group struct {
	due     series.Timestamp // when to judge it if no event comes first
	dirty   bool
	deleted bool
	dormant bool
	index   int32 // its place in Engine.listed

	name    string
	log     *topic // set only if this stands in for a topic; it then has no shard, members or subscriptions
	shard   *shard
	topics  []*subscription   // sorted by name
	labels  map[string]string // from overrides
	rules   []*rule           // the group rules that match it
	reading reading
	ruleState

	team        string            // that owns it; may be empty
	rivals      []string          // the teams that claim it, if several do
	annotations map[string]string // from overrides
	maxSeverity rules.Severity    // that the built-in rules may give it

	members          []*member
	standalone       member // stands for whoever commits on partitions that no member owns
	isShareGroup     bool   // its members hold partitions in common, so no partition has an owner
	hadMembers       bool
	assignsItself    bool // it has gone on committing since its last member left
	membersArePolled bool
	lastMember       *member          // to leave; nil while it has members
	membersAt        series.Timestamp // when its members last changed
	emptiedAt        series.Timestamp // when its last member was seen to leave
	maxPollInterval  time.Duration    // the max.poll.interval.ms that its members last gave; 0 if none did
	rebalances       rebalances
	rollout          rollout
	framework        diagnose.Framework // of the last members that it had

	seenAt        series.Timestamp // when the engine first heard of it
	bornAt        series.Timestamp // the same, if it is a new group; 0 if it was there when its shard was loaded
	committedAt   series.Timestamp // its last commit on any partition
	advancedAt    series.Timestamp // its last commit that moved forward
	timePerRecord time.Duration    // what a member needed for each record of its last commit under a backlog
	skippedAt     series.Timestamp // when it last jumped over records that retention had deleted
	skip          *skip            // a recent reset of its offsets
	writeOffs     []writeOff       // kept while it has alerts

	habitUnsaved  bool
	habitIsStored bool
	stops         habit.Stops
	catchUp       habit.CatchUp
	gauge         capacity.Gauge
	scaler        *capacity.Scaler // nil until someone asks how many members it should have
	budget        *budget          // nil unless it has had an objective
	strength      capacity.Strength
	weeks         []signalWeeks
	highs         highs
	periods       series.Periods // of its partitions' trends
	chart         series.Chart
	resolvedMarks []Mark // its alerts that have resolved, oldest first, for the chart

	diagnosis diagnose.Diagnosis
	places    []place  // where its cause lies
	leader    int32    // the broker that leads all its lagging partitions, or noLeader
	trouble   *trouble // nil while it has no cause
	tie       linking.Tie

	pending, firing int  // its alerts, at every scope
	paged           int  // the firing ones that are more than info
	unverified      bool // its shard is being read again, and has not yet given its members
}

// A subscription is one group on one topic.
type subscription struct {
	group       *group
	topic       *topic
	readerIndex int         // its place in topic.readers
	positions   []*position // sorted by partition
	reading     reading
	ruleState

	rules, partitionRules []*rule
	labels                map[string]string // from overrides
	annotations           map[string]string // from overrides
	maxSeverity           rules.Severity    // that the built-in rules may give it
	habit                 habit.Habit
	objective             Objective
	declaredDelay         time.Duration

	committedAt    series.Timestamp
	unsubscribedAt series.Timestamp // since when no member subscribes to the topic or owns part of it; else Never
	// Its listener has left. It is still judged while the group has a member that joined by this time. Else 0.
	orphanedBefore  series.Timestamp
	checkedGrowthAt series.Timestamp // the topic's grewAt that claimPartitions last looked at
	successor       string           // the group that has taken it over
	abandoned       bool
}

// ruleState is what a group, a subscription and a position each keep for the rules of their scope.
type ruleState struct {
	alerts  []alert
	windows []*window
}

// A topic is shared by all the groups that read it.
type topic struct {
	name     string
	logs     map[int32]*partitionLog
	readers  []*subscription
	polledAt series.Timestamp
	poll     poll

	firstPolledAt series.Timestamp
	grewAt        series.Timestamp // when it was last seen to get new partitions

	standIn    *group     // nil unless a rule of log scope watches it
	filteredBy *LogFilter // the last that was asked about it
}

const noLeader = diagnose.NoLeader

// A partitionLog is one partition's log, with what the engine needs to decide whether to trust it.
type partitionLog struct {
	topiclog.Log
	leader      int32 // the broker that gave its last watermark, or noLeader
	isNew       bool  // it was added to its topic while that was watched
	addedAt     series.Timestamp
	graceEndsAt series.Timestamp // when to trust it again, after its watermarks were stale
}

// group finds or adds a group, and marks it to be judged. It gives nil when the model is full.
func (e *Engine) group(name string, shard int32) *group {
	g := e.lastGroup
	if g == nil || g.deleted || g.name != name {
		g = e.groups[name]
	}
	if g == nil {
		if len(e.groups) >= maxGroups {
			e.stats.Dropped++
			return nil
		}
		g = e.addGroup(name, e.shard(shard))
	}
	if g.shard.id != shard {
		g.shard = e.shard(shard)
	}
	e.markDirty(g)
	e.lastGroup = g
	return g
}

func (e *Engine) addGroup(name string, in *shard) *group {
	g := &group{name: name, shard: in, seenAt: e.now, due: series.Never, leader: noLeader}
	if in.state == offsets.Live {
		g.bornAt = e.now
	}
	g.reading = unknownReading
	if h, isBack := e.unseen[name]; isBack {
		delete(e.unseen, name)
		e.restored[name] = &restored{habit: h}
		g.habitUnsaved = true
	}
	if r := e.restored[name]; r != nil {
		g.habitIsStored = true
		g.team = r.habit.Team
		g.restorePast(r.habit.Past, e.now)
	}
	e.assignOwner(g)
	e.configureGroup(g)
	e.groups[name] = g
	g.index = int32(len(e.listed))
	e.listed = append(e.listed, g)
	return g
}

// topic finds or adds a topic.
func (e *Engine) topic(name string) *topic {
	t := e.topics[name]
	if t == nil {
		t = &topic{name: name, logs: map[int32]*partitionLog{}}
		e.topics[name] = t
	}
	return t
}

// log finds or adds a partition's log. It gives nil when the model is full.
func (e *Engine) log(t *topic, partition int32) *partitionLog {
	if l := t.logs[partition]; l != nil {
		return l
	}
	if e.logCount >= maxLogs {
		e.stats.Dropped++
		return nil
	}
	l := &partitionLog{leader: noLeader, addedAt: e.now}
	t.logs[partition] = l
	e.logCount++
	return l
}

// searchTopic gives the index that a topic has, or would have, among a group's subscriptions.
func (g *group) searchTopic(topic string) (index int, found bool) {
	if len(g.topics) > 0 && g.topics[0].topic.name == topic { // most groups read only one
		return 0, true
	}
	return slices.BinarySearchFunc(g.topics, topic, func(s *subscription, name string) int {
		return cmp.Compare(s.topic.name, name)
	})
}

// searchPartition gives the index that a partition has, or would have, among a subscription's positions.
func (s *subscription) searchPartition(partition int32) (index int, found bool) {
	i := int(partition)
	if 0 <= i && i < len(s.positions) && s.positions[i].partition == partition { // most groups read every partition
		return i, true
	}
	return slices.BinarySearchFunc(s.positions, partition, func(p *position, id int32) int {
		return cmp.Compare(p.partition, id)
	})
}

// lookUp gives a group's position on a partition, or nils if it has none.
func (g *group) lookUp(topic string, partition int32) (*subscription, *position) {
	i, found := g.searchTopic(topic)
	if !found {
		return nil, nil
	}
	s := g.topics[i]
	j, found := s.searchPartition(partition)
	if !found {
		return nil, nil
	}
	return s, s.positions[j]
}

// position finds or adds a group's position on a partition. It gives nils when the model is full.
func (e *Engine) position(g *group, topic string, partition int32) (*subscription, *position) {
	if s, p := g.lookUp(topic, partition); p != nil {
		return s, p
	}
	if e.stats.Partitions >= maxPositions || e.logCount >= maxLogs {
		e.stats.Dropped++
		return nil, nil
	}
	s := e.subscription(g, topic)
	p := &position{partition: partition, log: e.log(s.topic, partition), trend: series.NewTrend()}
	p.reading = unknownReading
	i, _ := s.searchPartition(partition)
	s.positions = slices.Insert(s.positions, i, p)
	e.stats.Partitions++
	e.noteTeamGrew(g.team)
	return s, p
}

// subscription finds or adds a group's subscription to a topic.
func (e *Engine) subscription(g *group, topic string) *subscription {
	i, found := g.searchTopic(topic)
	if found {
		return g.topics[i]
	}
	t := e.topic(topic)
	s := &subscription{group: g, topic: t, readerIndex: len(t.readers), unsubscribedAt: series.Never}
	s.reading = unknownReading
	e.configureSubscription(s)
	e.restoreHabit(s)
	s.noteSubscribed(subscribedTopics(g.members...), nil)
	t.readers = append(t.readers, s)
	g.topics = slices.Insert(g.topics, i, s)
	e.checkBlindnessSoon()
	return s
}

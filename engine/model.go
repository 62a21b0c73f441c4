package engine

import (
	"cmp"
	"slices"
)

// The model's bounds. What does not fit is counted in Stats.Dropped.
const (
	maxGroups    = 500_000
	maxPositions = 2_000_000
	maxLogs      = 2_000_000
)

type group struct {
	name   string
	shard  *shard
	topics []*subscription   // by name
	labels map[string]string // from overrides
	rules  []*rule           // those whose match lets them look at it
	judged

	members    []*member
	outsiders  member // whoever commits on partitions that no member owns
	share      bool   // its members hold partitions in common, so none is an owner
	hadMembers bool
	membersAt  instant // when they last changed
	emptiedAt  instant // when its last member was seen to leave
	maxPoll    instant // the max.poll.interval.ms that its members last gave; 0 if none did
	rebalances rebalances

	seenAt      instant // when the engine first heard of it
	committedAt instant // on any partition, as is the next
	advancedAt  instant
	perRecord   instant // how long a member took over each record of its last commit under backlog
	skipped     int64   // records that it has jumped over after retention took them
	skippedAt   instant
	habit       habit
	stops       stops
	capacity    capacity
	chart       chart
	periodsAt   [5]instant // when its trends' periods began, newest first

	diagnosis
	dormant    bool
	firing     int // alerts, at every scope
	paged      int // those of them that are more than info
	pending    int
	due        instant // when to judge it if no event comes first
	dirty      bool
	deleted    bool
	unverified bool // its shard is being read again, and has not yet given its members
}

// A subscription is one group on one topic.
type subscription struct {
	group     *group
	topic     *topic
	reader    int         // its place among the topic's readers
	positions []*position // by partition
	judged

	rules, partitionRules []*rule
	labels                map[string]string // from overrides
	ignoreLag             int64             // a partition's lag up to this counts as none
	capacity              capacity

	committedAt instant
	unwantedAt  instant // since when no member subscribes to it or owns part of it; else never
	abandoned   bool
}

// judged is what a group, a subscription and a position each have for the rules of their scope.
type judged struct {
	alerts  []alert
	windows []*window
	reading reading
}

// A topic is shared by all the groups that read it.
type topic struct {
	name     string
	logs     map[int32]*partitionLog
	readers  []*subscription
	polledAt instant
}

// group finds or adds a group. It is nil when the model is full.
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
		g = &group{name: name, seenAt: e.now, due: never, diagnosis: diagnosis{leader: noLeader}}
		g.reading = unknownReading
		e.configureGroup(g)
		e.restoreHabit(g)
		e.groups[name] = g
	}
	if g.shard == nil || g.shard.id != shard {
		g.shard = e.shard(shard)
	}
	e.touch(g)
	e.lastGroup = g
	return g
}

func (e *Engine) topic(name string) *topic {
	t := e.topics[name]
	if t == nil {
		t = &topic{name: name, logs: map[int32]*partitionLog{}}
		e.topics[name] = t
	}
	return t
}

// log finds or adds a partition's log. It is nil when the model is full.
func (e *Engine) log(topic *topic, partition int32) *partitionLog {
	l := topic.logs[partition]
	if l == nil {
		if e.logs >= maxLogs {
			e.stats.Dropped++
			return nil
		}
		l = &partitionLog{leader: noLeader, addedAt: e.now}
		topic.logs[partition] = l
		e.logs++
	}
	return l
}

func (g *group) find(topic string) (int, bool) {
	if len(g.topics) > 0 && g.topics[0].topic.name == topic { // as when it has only one
		return 0, true
	}
	return slices.BinarySearchFunc(g.topics, topic, func(s *subscription, name string) int { return cmp.Compare(s.topic.name, name) })
}

func (s *subscription) find(partition int32) (int, bool) {
	if i := int(partition); 0 <= i && i < len(s.positions) && s.positions[i].partition == partition { // as when it has them all
		return i, true
	}
	return slices.BinarySearchFunc(s.positions, partition, func(p *position, id int32) int { return cmp.Compare(p.partition, id) })
}

// lookUp gives a group's position on a partition, or nils if it has none.
func (g *group) lookUp(topic string, partition int32) (*subscription, *position) {
	if i, found := g.find(topic); found {
		if j, found := g.topics[i].find(partition); found {
			return g.topics[i], g.topics[i].positions[j]
		}
	}
	return nil, nil
}

// position finds or adds a group's position. It gives nils when the model is full.
func (e *Engine) position(g *group, topic string, partition int32) (*subscription, *position) {
	if s, p := g.lookUp(topic, partition); p != nil {
		return s, p
	}
	if e.stats.Partitions >= maxPositions || e.logs >= maxLogs {
		e.stats.Dropped++
		return nil, nil
	}
	i, found := g.find(topic)
	if !found {
		s := &subscription{group: g, topic: e.topic(topic), unwantedAt: never}
		s.reading = unknownReading
		e.configureSubscription(s)
		e.lookSoon()
		s.noteWanted(wantedTopics(g.members))
		s.reader = len(s.topic.readers)
		s.topic.readers = append(s.topic.readers, s)
		g.topics = slices.Insert(g.topics, i, s)
	}
	s := g.topics[i]
	p := &position{partition: partition, log: e.log(s.topic, partition), trend: unknownTrend, judged: judged{reading: unknownReading}}
	j, _ := s.find(partition)
	s.positions = slices.Insert(s.positions, j, p)
	e.stats.Partitions++
	return s, p
}

// prune removes the positions that are neither committed nor assigned, and their alerts.
func (e *Engine) prune(s *subscription) {
	s.positions = slices.DeleteFunc(s.positions, func(p *position) bool {
		if p.committed || p.owner != nil {
			return false
		}
		e.removeAlerts(subject{e, s.group, s, p})
		e.stats.Partitions--
		return true
	})
	if len(s.positions) == 0 {
		e.removeAlerts(subject{e, s.group, s, nil})
		s.topic.removeReader(s.reader)
		s.group.topics = slices.DeleteFunc(s.group.topics, func(other *subscription) bool { return other == s })
	}
	e.touch(s.group)
}

func (t *topic) removeReader(i int) {
	last := len(t.readers) - 1
	t.readers[i], t.readers[last].reader = t.readers[last], i
	t.readers = slices.Delete(t.readers, last, last+1)
}

// pruneAll prunes from the end, so that a removal moves nothing that is still to come.
func (e *Engine) pruneAll(subscriptions []*subscription) {
	for _, s := range slices.Backward(subscriptions) {
		e.prune(s)
	}
}

// dropAll removes subscriptions whatever they still have committed or assigned.
func (e *Engine) dropAll(subscriptions []*subscription) {
	for _, s := range subscriptions {
		for _, p := range s.positions {
			p.committed = false
			p.owner = nil
		}
	}
	e.pruneAll(subscriptions)
}

func (e *Engine) forgetTopic(t *topic) {
	e.logs -= len(t.logs)
	delete(e.topics, t.name)
}

// forgetUnreadTopics waits a while first, since a recording may give watermarks before commits.
func (e *Engine) forgetUnreadTopics() {
	for _, t := range e.topics {
		if len(t.readers) == 0 && e.now-t.polledAt > 10*minute {
			e.forgetTopic(t)
		}
	}
}

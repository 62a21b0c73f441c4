package offsets

import (
	"maps"
	"slices"
)

// A part is one of the records over which a consumer, share or streams group is spread.
type part uint8

const (
	partEpoch part = iota
	partMember
	partAssignment
	partRegex
	partTopology
)

// epochRecords gives the meaning of each record type that matters. The others up to
// lastKnownType hold targets, which are only intent.
var epochRecords = map[int16]struct {
	kind groupKind
	part part
}{
	3: {kindConsumer, partEpoch}, 5: {kindConsumer, partMember}, 8: {kindConsumer, partAssignment}, 16: {kindConsumer, partRegex},
	11: {kindShare, partEpoch}, 10: {kindShare, partMember}, 14: {kindShare, partAssignment},
	17: {kindStreams, partEpoch}, 19: {kindStreams, partMember}, 22: {kindStreams, partAssignment}, 23: {kindStreams, partTopology},
}

// An epochGroup is a group on KIP-848's protocol, or on the share or streams protocol.
// Compaction can leave its records in any order, so each part stands alone.
type epochGroup struct {
	kind     groupKind
	exists   bool // its own record is there
	epoch    int32
	details  map[string]*memberDetails // by member id
	owned    map[string][]ownedTopic   // by member id
	regexes  map[string][]string       // the topics that each pattern matches
	topology topology
	unnamed  bool // who owns what depends on metadata that may yet change
}

type memberDetails struct {
	clientID, host   string
	topics           []string
	regex            string
	rebalanceTimeout int32
}

type ownedTopic struct {
	id          [16]byte
	subtopology string // in place of the id, in a streams group
	partitions  []int32
}

func (d *decoder) readEpochRecord(kind groupKind, part part, group []byte, key *fields, r *record) error {
	var name string // a member id, or a pattern
	if part != partEpoch && part != partTopology {
		name = key.text()
	}
	if err := key.err(); err != nil {
		return err
	}
	value := readFields(r.value)
	if r.value != nil {
		if _, err := value.open(0, 0); err != nil {
			return err
		}
	}

	g := d.group(group)
	i := slices.IndexFunc(g.epochs, func(c *epochGroup) bool { return c.kind == kind })
	if i < 0 {
		i, g.epochs = len(g.epochs), append(g.epochs, &epochGroup{
			kind: kind, details: map[string]*memberDetails{}, owned: map[string][]ownedTopic{}, regexes: map[string][]string{},
		})
	}
	c := g.epochs[i]
	var err error
	if r.value == nil {
		c.remove(part, name)
	} else {
		err = c.set(part, name, &value)
	}
	if !c.exists && len(c.details)+len(c.owned)+len(c.regexes)+len(c.topology) == 0 {
		g.epochs = slices.Delete(g.epochs, i, i+1)
	}
	if err == nil {
		d.touchMembers(g, r.millis)
	}
	return err
}

func (c *epochGroup) set(part part, name string, value *fields) error {
	switch part {
	case partEpoch:
		if epoch := value.Int32(); value.Ok() {
			c.exists = true
			c.epoch = epoch
		}
	case partMember:
		if details := decodeMemberDetails(c.kind, value); value.Ok() {
			c.details[name] = details
		}
	case partAssignment:
		if owned := decodeOwnedTopics(c.kind, value); value.Ok() {
			c.owned[name] = owned
		}
	case partRegex:
		if topics := value.texts(); value.Ok() {
			c.regexes[name] = topics
		}
	case partTopology:
		if t := decodeTopology(value); value.Ok() {
			c.topology = t
		}
	}
	return value.err()
}

func (c *epochGroup) remove(part part, name string) {
	switch part {
	case partEpoch:
		c.exists = false
	case partMember:
		delete(c.details, name)
	case partAssignment:
		delete(c.owned, name)
	case partRegex:
		delete(c.regexes, name)
	case partTopology:
		c.topology = nil
	}
}

func decodeMemberDetails(kind groupKind, value *fields) *memberDetails {
	if kind != kindShare {
		value.raw() // instance id
	}
	value.raw() // rack
	m := &memberDetails{clientID: value.text(), host: value.text()}
	if kind != kindStreams {
		m.topics = value.texts()
	}
	if kind == kindConsumer {
		m.regex = value.text()
	}
	if kind != kindShare {
		m.rebalanceTimeout = value.Int32()
	}
	return m
}

func decodeOwnedTopics(kind groupKind, value *fields) []ownedTopic {
	value.Int32() // member epoch
	value.Int32() // previous epoch
	value.Int8()  // state
	if kind == kindStreams {
		return decodeTasks(value)
	}
	lists := 2 // assigned, then pending revocation: the member still owns both
	if kind == kindShare {
		lists = 1
	}
	var owned []ownedTopic
	for range lists {
		for n := value.count(); n > 0 && value.Ok(); n-- {
			owned = append(owned, ownedTopic{id: value.Uuid(), partitions: value.partitions()})
			value.skipTags()
		}
	}
	return owned
}

// members joins the group's records. Assignments hold topic ids, which topics names.
func (c *epochGroup) members(topics topicIndex) []Member {
	c.unnamed = c.kind == kindStreams && len(c.details) > 0
	var members []Member
	for _, id := range slices.Sorted(maps.Keys(c.details)) {
		details := c.details[id]
		m := Member{
			ID: id, ClientID: details.clientID, Host: details.host,
			Assigned:          map[string][]int32{},
			Subscribed:        slices.Concat(details.topics, c.regexes[details.regex], c.topology.topics()),
			MaxPollIntervalMS: details.rebalanceTimeout,
		}
		for _, owned := range c.owned[id] {
			if c.kind == kindStreams {
				c.topology.assign(&m, owned.subtopology, owned.partitions, topics)
			} else if topic, known := topics.name(owned.id); known {
				m.assign(topic, owned.partitions...)
			} else {
				c.unnamed = true
			}
		}
		members = append(members, m)
	}
	return members
}

func (m *Member) assign(topic string, partitions ...int32) {
	if len(partitions) == 0 {
		return
	}
	if m.Assigned == nil {
		m.Assigned = map[string][]int32{}
	}
	m.Assigned[topic] = append(m.Assigned[topic], partitions...)
	slices.Sort(m.Assigned[topic])
}

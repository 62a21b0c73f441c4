package groupslog

import (
	"maps"
	"slices"
)

// A protocol is one of the group protocols that came after the classic one. They count epochs in place
// of generations, and spread a group over many records.
type protocol uint8

const (
	protocolConsumer protocol = iota // KIP-848
	protocolShare
	protocolStreams
)

// A part is what one record holds of such a group.
type part uint8

const (
	partEpoch      part = iota // the group's own record
	partMember                 // a member's client, host and subscription
	partAssignment             // the partitions that a member owns
	partRegex                  // the topics that a subscribed pattern matches
	partTopology               // the topics that a Streams application reads
)

type epochRecordType struct {
	protocol protocol
	part     part
}

// epochRecordTypes has the types that are read. The others up to lastKnownType say nothing of who owns
// what now: most hold target assignments, which are only intent.
var epochRecordTypes = map[int16]epochRecordType{
	3:  {protocolConsumer, partEpoch},
	5:  {protocolConsumer, partMember},
	8:  {protocolConsumer, partAssignment},
	16: {protocolConsumer, partRegex},

	11: {protocolShare, partEpoch},
	10: {protocolShare, partMember},
	14: {protocolShare, partAssignment},

	17: {protocolStreams, partEpoch},
	19: {protocolStreams, partMember},
	22: {protocolStreams, partAssignment},
	23: {protocolStreams, partTopology},
}

// An epochGroup is a consumer, share or streams group. Compaction can leave its records in any order,
// so each part is kept on its own, and they are joined only for a report.
type epochGroup struct {
	protocol protocol
	exists   bool // the group's own record is there
	epoch    int32
	details  map[string]*memberDetails // by member id
	owned    map[string][]ownedTopic   // by member id
	regexes  map[string][]string       // the topics that each pattern matches
	topology Topology

	needsMetadata bool // the last report of who owns what may change with the metadata
}

type memberDetails struct {
	clientID         string
	host             string
	topics           []string
	regex            string
	rebalanceTimeout int32 // milliseconds
}

type ownedTopic struct {
	id          [16]byte
	subtopology string // in place of the id, in a streams group
	partitions  []int32
}

// readEpochRecord takes a key that has been read up to the group.
func (d *Decoder) readEpochRecord(meaning epochRecordType, group []byte, key *fields, r *record) error {
	var name string // a member id, or a pattern
	if meaning.part != partEpoch && meaning.part != partTopology {
		name = key.text()
	}
	if err := key.err(); err != nil {
		return err
	}
	isTombstone := r.value == nil
	value := readFields(r.value)
	if !isTombstone {
		const newest, firstFlexible = 0, 0
		if _, err := value.version(newest, firstFlexible); err != nil {
			return err
		}
	}

	g := d.group(group)
	eg := g.epochGroup(meaning.protocol)
	if isTombstone {
		eg.remove(meaning.part, name)
	} else {
		eg.set(meaning.part, name, &value)
	}
	if eg.isEmpty() {
		g.epochGroups = slices.DeleteFunc(g.epochGroups, func(other *epochGroup) bool { return other == eg })
	}

	if err := value.err(); err != nil {
		return err
	}
	d.touchMembers(g, r.unixMilli)
	return nil
}

// epochGroup finds or adds the group's records of one protocol.
func (g *groupState) epochGroup(p protocol) *epochGroup {
	for _, eg := range g.epochGroups {
		if eg.protocol == p {
			return eg
		}
	}
	eg := &epochGroup{
		protocol: p,
		details:  map[string]*memberDetails{},
		owned:    map[string][]ownedTopic{},
		regexes:  map[string][]string{},
	}
	g.epochGroups = append(g.epochGroups, eg)
	return eg
}

func (eg *epochGroup) isEmpty() bool {
	return !eg.exists && len(eg.details)+len(eg.owned)+len(eg.regexes)+len(eg.topology) == 0
}

// set changes nothing if the value is malformed.
func (eg *epochGroup) set(part part, name string, value *fields) {
	switch part {
	case partEpoch:
		epoch := value.Int32()
		if value.Ok() {
			eg.exists = true
			eg.epoch = epoch
		}
	case partMember:
		details := decodeMemberDetails(eg.protocol, value)
		if value.Ok() {
			eg.details[name] = details
		}
	case partAssignment:
		owned := decodeOwnedTopics(eg.protocol, value)
		if value.Ok() {
			eg.owned[name] = owned
		}
	case partRegex:
		topics := value.texts()
		if value.Ok() {
			eg.regexes[name] = topics
		}
	case partTopology:
		topology := decodeTopology(value)
		if value.Ok() {
			eg.topology = topology
		}
	}
}

func (eg *epochGroup) remove(part part, name string) {
	switch part {
	case partEpoch:
		eg.exists = false
	case partMember:
		delete(eg.details, name)
	case partAssignment:
		delete(eg.owned, name)
	case partRegex:
		delete(eg.regexes, name)
	case partTopology:
		eg.topology = nil
	}
}

func decodeMemberDetails(p protocol, value *fields) *memberDetails {
	m := &memberDetails{}
	if p != protocolShare {
		value.rawString() // instance id
	}
	value.rawString() // rack
	m.clientID = value.text()
	m.host = value.text()
	if p != protocolStreams {
		m.topics = value.texts()
	}
	if p == protocolConsumer {
		m.regex = value.text()
	}
	if p != protocolShare {
		m.rebalanceTimeout = value.Int32()
	}
	return m
}

func decodeOwnedTopics(p protocol, value *fields) []ownedTopic {
	value.Int32() // member epoch
	value.Int32() // previous epoch
	value.Int8()  // state
	if p == protocolStreams {
		return decodeActiveTasks(value)
	}

	owned := appendTopics(nil, value) // assigned
	if p == protocolConsumer {
		owned = appendTopics(owned, value) // pending revocation, so still owned
	}
	return owned
}

func appendTopics(owned []ownedTopic, value *fields) []ownedTopic {
	for range value.array {
		id := value.Uuid()
		partitions := value.partitions()
		value.skipTags()
		owned = append(owned, ownedTopic{id: id, partitions: partitions})
	}
	return owned
}

// appendMembers joins the group's records into members, sorted by id. Assignments hold only topic
// ids, so a topic that the index cannot name yet is left out.
func (eg *epochGroup) appendMembers(members []Member, index TopicIndex) []Member {
	// What a Streams task reads depends on how many partitions its topics have.
	eg.needsMetadata = eg.protocol == protocolStreams && len(eg.details) > 0

	for _, id := range slices.Sorted(maps.Keys(eg.details)) {
		details := eg.details[id]
		m := Member{
			ID:                id,
			ClientID:          details.clientID,
			Host:              details.host,
			Assigned:          map[string][]int32{},
			Subscribed:        slices.Concat(details.topics, eg.regexes[details.regex], eg.topology.Topics()),
			MaxPollIntervalMS: details.rebalanceTimeout,
		}
		for _, owned := range eg.owned[id] {
			eg.assign(&m, owned, index)
		}
		members = append(members, m)
	}
	return members
}

func (eg *epochGroup) assign(m *Member, owned ownedTopic, index TopicIndex) {
	if eg.protocol == protocolStreams {
		eg.topology.AssignTasks(m, owned.subtopology, owned.partitions, index)
		return
	}
	topic, known := index.TopicName(owned.id)
	if !known {
		eg.needsMetadata = true
		return
	}
	m.Assign(topic, owned.partitions...)
}

package offsets

import (
	"maps"
	"slices"
)

// consumerGroup is a group on the KIP-848 protocol, whose state is spread over several
// record types. Compaction can leave them in any order, so each part stands alone.
type consumerGroup struct {
	exists  bool // its own record is there
	epoch   int32
	details map[string]*memberDetails // by member id
	owned   map[string][]ownedTopic   // by member id
	regexes map[string][]string       // the topics that each pattern matches
	unnamed bool                      // an assigned topic's id is not in the metadata yet
}

type memberDetails struct {
	clientID, host   string
	topics           []string
	regex            string
	rebalanceTimeout int32
}

type ownedTopic struct {
	id         [16]byte
	partitions []int32
}

func (d *decoder) readConsumerRecord(recordType int16, group []byte, key *fields, r *record) error {
	var name string // a member id, or a pattern
	if recordType != typeConsumerGroup {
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
	if g.consumer == nil {
		g.consumer = &consumerGroup{
			details: map[string]*memberDetails{},
			owned:   map[string][]ownedTopic{},
			regexes: map[string][]string{},
		}
	}
	c := g.consumer
	var err error
	if r.value == nil {
		c.remove(recordType, name)
	} else {
		err = c.set(recordType, name, &value)
	}
	if !c.exists && len(c.details)+len(c.owned)+len(c.regexes) == 0 {
		g.consumer = nil
	}
	if err == nil {
		d.touchMembers(g, r.millis)
	}
	return err
}

func (c *consumerGroup) set(recordType int16, name string, value *fields) error {
	switch recordType {
	case typeConsumerGroup:
		if epoch := value.Int32(); value.Ok() {
			c.exists, c.epoch = true, epoch
		}
	case typeConsumerMember:
		if details := decodeMemberDetails(value); value.Ok() {
			c.details[name] = details
		}
	case typeAssignment:
		if owned := decodeOwnedTopics(value); value.Ok() {
			c.owned[name] = owned
		}
	case typeResolvedRegex:
		if topics := value.texts(); value.Ok() {
			c.regexes[name] = topics
		}
	}
	return value.err()
}

func (c *consumerGroup) remove(recordType int16, name string) {
	switch recordType {
	case typeConsumerGroup:
		c.exists = false
	case typeConsumerMember:
		delete(c.details, name)
	case typeAssignment:
		delete(c.owned, name)
	case typeResolvedRegex:
		delete(c.regexes, name)
	}
}

func decodeMemberDetails(value *fields) *memberDetails {
	value.raw() // instance id
	value.raw() // rack
	return &memberDetails{
		clientID:         value.text(),
		host:             value.text(),
		topics:           value.texts(),
		regex:            value.text(),
		rebalanceTimeout: value.Int32(),
	}
}

func decodeOwnedTopics(value *fields) []ownedTopic {
	value.Int32() // member epoch
	value.Int32() // previous epoch
	value.Int8()  // state
	var owned []ownedTopic
	for range 2 { // assigned, then pending revocation: the member still owns both
		for n := value.count(); n > 0 && value.Ok(); n-- {
			owned = append(owned, ownedTopic{value.Uuid(), value.partitions()})
			value.skipTags()
		}
	}
	return owned
}

// members joins the group's records. Assignments hold topic ids, which topics names.
func (c *consumerGroup) members(topics topicIndex) []Member {
	c.unnamed = false
	var members []Member
	for _, id := range slices.Sorted(maps.Keys(c.details)) {
		details := c.details[id]
		m := Member{
			ID: id, ClientID: details.clientID, Host: details.host,
			Assigned:          map[string][]int32{},
			Subscribed:        slices.Concat(details.topics, c.regexes[details.regex]),
			MaxPollIntervalMS: details.rebalanceTimeout,
		}
		for _, owned := range c.owned[id] {
			topic, known := topics.name(owned.id)
			c.unnamed = c.unnamed || !known
			if known && len(owned.partitions) > 0 {
				m.Assigned[topic] = append(m.Assigned[topic], owned.partitions...)
				slices.Sort(m.Assigned[topic])
			}
		}
		members = append(members, m)
	}
	return members
}

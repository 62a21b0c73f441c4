package groupslog

// ConsumerProtocol is the protocol type of a classic group of consumers. Only under this type do a
// member's subscription and assignment name topics. Others, such as Connect's, have their own formats.
const ConsumerProtocol = "consumer"

// classicGroup is a group on the classic protocol. Each record replaces it whole.
type classicGroup struct {
	exists     bool
	generation int32
	members    []Member
}

func (d *Decoder) readClassicGroup(group []byte, r *record) error {
	classic, err := decodeClassicGroup(r.value)
	if err != nil {
		return err
	}
	g := d.group(group)
	g.classic = classic
	d.touchMembers(g, r.unixMilli)
	return nil
}

func decodeClassicGroup(b []byte) (classicGroup, error) {
	if b == nil {
		return classicGroup{}, nil
	}
	const newest, firstFlexible = 4, 4
	value := readFields(b)
	version, err := value.version(newest, firstFlexible)
	if err != nil {
		return classicGroup{}, err
	}

	isConsumer := string(value.rawString()) == ConsumerProtocol
	group := classicGroup{exists: true, generation: value.Int32()}
	value.rawString() // protocol
	value.rawString() // leader
	if version >= 2 {
		value.Int64() // state time
	}
	for range value.array {
		group.members = append(group.members, decodeClassicMember(&value, version, isConsumer))
	}
	value.skipTags()
	return group, value.err()
}

func decodeClassicMember(value *fields, version int16, isConsumer bool) Member {
	m := Member{ID: value.text()}
	if version >= 3 {
		value.rawString() // instance id
	}
	m.ClientID = value.text()
	m.Host = value.text()
	if version >= 1 {
		m.MaxPollIntervalMS = value.Int32() // clients send it as their rebalance timeout
	}
	value.Int32() // session timeout
	subscription := value.blob()
	assignment := value.blob()
	value.skipTags()

	if isConsumer {
		m.DecodeConsumerProtocol(subscription, assignment)
	}
	return m
}

// DecodeConsumerProtocol sets a classic consumer's topics from the two blobs that Kafka keeps for it.
// Clients write those, so only the prefix that all versions share is read. A bad blob costs the member
// its topics, but does not cost the group its members.
func (m *Member) DecodeConsumerProtocol(subscription, assignment []byte) {
	m.Subscribed = decodeSubscription(subscription)
	m.Assigned = decodeAssignment(assignment)
}

func decodeSubscription(b []byte) []string {
	blob := readFields(b)
	blob.Int16() // version
	topics := blob.texts()
	if !blob.Ok() {
		return nil
	}
	return topics
}

func decodeAssignment(b []byte) map[string][]int32 {
	blob := readFields(b)
	blob.Int16() // version
	assigned := map[string][]int32{}
	for range blob.array {
		topic := blob.text()
		partitions := blob.partitions()
		if topic != "" && len(partitions) > 0 {
			assigned[topic] = append(assigned[topic], partitions...)
		}
	}
	if !blob.Ok() {
		return nil
	}
	return assigned
}

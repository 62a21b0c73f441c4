package offsets

// classicGroup is a group on the classic protocol. Each record replaces it whole.
type classicGroup struct {
	generation int32
	members    []Member
}

func (d *decoder) readClassicGroup(group []byte, r *record) error {
	var classic *classicGroup
	if r.value != nil {
		var err error
		classic, err = decodeClassicGroup(r.value)
		if err != nil {
			return err
		}
	}
	g := d.group(group)
	g.classic = classic
	d.touchMembers(g, r.millis)
	return nil
}

func decodeClassicGroup(b []byte) (*classicGroup, error) {
	value := readFields(b)
	version, err := value.open(4, 4)
	if err != nil {
		return nil, err
	}
	// Other protocols, such as Connect's, give the members' blobs their own meaning.
	consumers := string(value.raw()) == "consumer"
	group := &classicGroup{generation: value.Int32()}
	value.raw() // protocol
	value.raw() // leader
	if version >= 2 {
		value.Int64() // state time
	}
	for n := value.count(); n > 0 && value.Ok(); n-- {
		group.members = append(group.members, decodeClassicMember(&value, version, consumers))
	}
	value.skipTags()
	return group, value.err()
}

func decodeClassicMember(value *fields, version int16, consumer bool) Member {
	m := Member{ID: value.text()}
	if version >= 3 {
		value.raw() // instance id
	}
	m.ClientID, m.Host = value.text(), value.text()
	if version >= 1 {
		m.MaxPollIntervalMS = value.Int32() // clients send it as their rebalance timeout
	}
	value.Int32() // session timeout
	subscription, assignment := value.blob(), value.blob()
	value.skipTags()
	if consumer {
		m.Subscribed, m.Assigned = decodeSubscription(subscription), decodeAssignment(assignment)
	}
	return m
}

// Clients write the two blobs below, so only the prefix that all versions share is
// read, and a bad one costs the member its topics but not the group its members.

func decodeSubscription(b []byte) []string {
	blob := readFields(b)
	blob.Int16() // version
	if topics := blob.texts(); blob.Ok() {
		return topics
	}
	return nil
}

func decodeAssignment(b []byte) map[string][]int32 {
	blob := readFields(b)
	blob.Int16() // version
	assigned := map[string][]int32{}
	for n := blob.count(); n > 0 && blob.Ok(); n-- {
		if topic, partitions := blob.text(), blob.partitions(); topic != "" && len(partitions) > 0 {
			assigned[topic] = append(assigned[topic], partitions...)
		}
	}
	if !blob.Ok() {
		return nil
	}
	return assigned
}
